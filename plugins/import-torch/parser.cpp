// torch.profiler's JSON, as every version of its library Kineto writes it.
#include <base/numbers.hpp>
#include <cmath>
#include <importing/json.hpp>
#include <set>
#include <utility>

#include "profile.hpp"

namespace keel::torch {
namespace {

/// KEEL_NONE if it is no time. Microseconds since 1970 with three decimals are more than a double
/// holds.
uint64_t ns_in(std::string_view us) {
    uint64_t ns = 0;
    const char* end = us.data() + us.size();
    auto [rest, error] = std::from_chars(us.data(), end, ns);
    if (error != std::errc() || ns >= latest_ns / 1000) return KEEL_NONE;
    ns *= 1000;
    if (rest != end && *rest == '.')
        for (uint64_t unit_ns = 100; ++rest != end && *rest >= '0' && *rest <= '9'; unit_ns /= 10)
            ns += unit_ns * static_cast<uint64_t>(*rest - '0');
    if (rest == end) return ns;
    const double with_exponent = base::parse_number<double>(us).value_or(HUGE_VAL) * 1000;
    return with_exponent < static_cast<double>(latest_ns)
               ? static_cast<uint64_t>(std::round(with_exponent))
               : KEEL_NONE;
}

/// ROCm names some threads by their addresses, and old files name some by words.
uint32_t id_in(std::string_view text) {
    const uint64_t number = number_in(text, UINT64_MAX);
    return static_cast<uint32_t>(
        number <= INT32_MAX ? number : std::hash<std::string_view>()(text) % INT32_MAX + 1);
}

uint64_t address_in(std::string_view text) {
    return text.starts_with("0x") ? number_in(text.substr(2), KEEL_NONE, 16) : KEEL_NONE;
}

Category category_of(std::string_view name) {
    static constexpr std::pair<std::string_view, Category> known[] = {
        {"python_function", python},
        {"cpu_op", operation},
        {"cuda_runtime", call},
        {"kernel", kernel},
        {"cuda_driver", call},
        {"user_annotation", annotation},
        {"gpu_memcpy", copy},
        {"gpu_memset", fill},
        {"cuda_sync", sync},
        {"cuda_event", event_record},
        // PyTorch 1 had these.
        {"Operator", operation},
        {"Runtime", call},
        {"Kernel", kernel},
        {"Memcpy", copy},
        {"Memset", fill}};
    for (const auto& [text, category] : known)
        if (text == name) return category;
    return other;
}

/// Values of an event's "ph" in Chrome's trace format.
constexpr char metadata_phase = 'M';
constexpr char complete_phase = 'X';  ///< a span with its duration

/// A copy is named like "Memcpy HtoD (Pageable -> Device)", where A is an array and P a peer. Older
/// versions for ROCm have "CopyHostToDevice".
void read_route(std::string_view name, Operation& copied) {
    const auto after = [name](std::string_view mark) {
        const size_t at = name.find(mark);
        return at != std::string_view::npos ? name.substr(at + mark.size()) : "";
    };
    const auto memory_in = [](std::string_view text) {
        return text.starts_with("Pageable") ? Memory::pageable
               : text.starts_with("Pinned") ? Memory::pinned
               : text.starts_with("Device") ? Memory::device
                                            : Memory::not_known;
    };
    const bool is_old = name.starts_with("Copy");
    const std::string_view from = after(is_old ? "Copy" : "Memcpy ");
    const std::string_view to = after(is_old ? "To" : "to");
    copied.memories = {memory_in(after("(")), memory_in(after("-> "))};
    const bool goes_to_peer = to.starts_with('P');
    copied.peer = goes_to_peer ? unknown : copied.gpu;
    if (from.empty() || to.empty()) return;
    const auto is_host = [](std::string_view end) { return end.starts_with('H'); };
    if (is_host(from))
        copied.direction = is_host(to) ? Direction::host_to_host : Direction::host_to_device;
    else
        copied.direction = is_host(to) ? Direction::device_to_host : Direction::device_to_device;
}

/// The profile's name for a Python call, without the object's address, with which it would be a new
/// name for each object: "<built-in method item of Tensor object at 0x7f3a>" is "Tensor.item", and
/// "<built-in function linear>" is "linear".
std::string_view name_of_python_call(std::string& name) {
    constexpr std::string_view function = "<built-in function ";
    constexpr std::string_view method = "<built-in method ";
    if (!name.ends_with('>')) return name;
    if (name.starts_with(function))
        return std::string_view(name).substr(function.size(), name.size() - function.size() - 1);
    const size_t of = name.find(" of ", method.size());
    const size_t object = name.rfind(" object at ");
    if (!name.starts_with(method) || of == name.npos || object == name.npos || object < of + 4)
        return name;
    const std::string type = name.substr(of + 4, object - of - 4);
    // These stand for a static function, whose class the profile does not give.
    const bool is_static = type == "type" || type == "PyCapsule" || type.starts_with("pybind11_");
    return name = (is_static ? "" : type + ".") + name.substr(method.size(), of - method.size());
}

/// The second form is that of old profiles.
bool is_backward_step(std::string_view name) {
    return name.starts_with("autograd::engine::") || name.ends_with("Backward");
}

class Reader {
public:
    explicit Reader(Profile& profile) : profile_(profile), process_(profile.process) {}

    /// PyTorch 1.8's file is only the array of events.
    Path open(Path at, size_t depth) {
        if (at == path(".deviceProperties")) device_ = {};
        if (at != path(".traceEvents") && (at != path("") || depth != 1)) return at;
        item_ = {};
        name_.clear();
        return path("event");
    }
    void close(Path at) {
        if (at == path("event")) add_event();
        if (at == path(".deviceProperties")) process_.gpus[device_.first] = device_.second;
    }
    void key(std::string_view /*text*/, size_t /*depth*/) {}

    void value(Path at, std::string_view text) {
        Operation& event = item_.event;
        const auto set = [text](auto& number) { number = number_in(text, number); };
        const auto add_to = [text](std::array<uint32_t, 3>& sizes, size_t& count) {
            if (count < sizes.size()) sizes[count++] = number_in(text, 0U);
        };
        // clang-format off
        switch (at) {
            case path("event.ph"): item_.phase = text.empty() ? '\0' : text[0]; break;
            case path("event.cat"): item_.category = category_of(text); break;
            case path("event.name"): name_ = text; break;
            case path("event.pid"): item_.pid = id_in(text); break;
            case path("event.tid"): event.tid = id_in(text); break;
            case path("event.ts"): item_.begin_ns = ns_in(text); break;
            case path("event.dur"): item_.length_ns = ns_in(text); break;
            case path("event.args.name"): argument_name_ = text; break;
            case path("event.args.correlation"): set(event.correlation); break;
            case path("event.args.device"): set(event.gpu); break;
            case path("event.args.stream"):
                event.stream = base::parse_number<uint32_t>(text).value_or(unknown); break;
            case path("event.args.grid"): add_to(event.grid, item_.grid_count); break;
            case path("event.args.block"): add_to(event.workgroup, item_.block_count); break;
            case path("event.args.shared memory"): set(event.lds_bytes); break;
            case path("event.args.bytes"):
            case path("event.args.size"): set(event.bytes); break;
            case path("event.args.src"): event.source = address_in(text); break;
            case path("event.args.dst"): event.destination = address_in(text); break;
            case path("event.args.kind"): set(item_.copy_kind); break;
            case path("event.args.wait_on_stream"): set(item_.awaited.stream); break;
            case path("event.args.wait_on_cuda_event_record_corr_id"): set(item_.awaited.event); break;
            case path(".baseTimeNanoseconds"): set(process_.shift_ns); break;
            case path(".host_name"): process_.host = text; break;
            case path(".distributedInfo.rank"): set(process_.rank); break;
            case path(".distributedInfo.world_size"): set(process_.rank_count); break;
            case path(".deviceProperties.id"): set(device_.first); break;
            case path(".deviceProperties.name"): device_.second.name = text; break;
            case path(".deviceProperties.totalGlobalMem"): set(device_.second.memory_bytes); break;
            case path(".deviceProperties.numSms"): set(device_.second.compute_units); break;
            case path(".WARNING"):
                is_full_ |= text.find("Exceeded max GPU buffer") != std::string_view::npos; break;
            default: break;
        }
        // clang-format on
    }

    void finish(const std::string& file) {
        // Kineto writes 0 for a time that it lacks, but a file's times may also count from there.
        constexpr uint64_t minute_ns = 60'000'000'000;
        if (process_.begin_ns < minute_ns || !process_.has_events())
            for (auto& [item, name] : at_zero_) add_timed(item, name);
        else
            untimed_ += at_zero_.size();
        if (untimed_ != 0)
            process_.losses.push_back(file + " gives no valid time for " +
                                      std::to_string(untimed_) + " of its events");
        if (is_full_)
            process_.losses.push_back(file + " says that the profiler's GPU buffers were full");

        process_.shift_ns = std::min(process_.shift_ns, latest_ns);
        process_.rank_count &= INT32_MAX;
        if (process_.rank < 0 || process_.rank_count == 1) {
            process_.rank = -1;
            process_.rank_count = 0;
        }
        process_.program = programs_[process_.pid].empty() ? "python" : programs_[process_.pid];
        for (const auto& [thread, name] : thread_names_)
            if (thread.first == process_.pid) process_.thread_names[thread.second] = name;
        name_unlisted_gpus();
    }

private:
    struct Item {
        Operation event;
        uint64_t begin_ns = KEEL_NONE;
        uint64_t length_ns = KEEL_NONE;
        uint32_t pid = 0;
        Category category = other;
        char phase = 0;
        size_t grid_count = 0;
        size_t block_count = 0;
        uint32_t copy_kind = unknown;  ///< a hipMemcpyKind
        Order awaited;  ///< the stream that its event was recorded on, and that event
    };

    void add_event() {
        constexpr size_t most_at_zero = 4096;
        if (item_.phase == metadata_phase && name_ == "thread_name")
            thread_names_[{item_.pid, item_.event.tid}] = argument_name_;
        if (item_.phase == metadata_phase && name_ == "process_name")
            programs_[item_.pid] = argument_name_;
        if (item_.phase != complete_phase || item_.category == other) return;
        if (item_.category >= sync) return add_order();
        // Python's other threads all have the number 0, so their calls cannot be told apart.
        if (item_.category == python && item_.event.tid == 0) return;
        if (item_.begin_ns == KEEL_NONE || item_.length_ns == KEEL_NONE ||
            (item_.begin_ns == 0 && at_zero_.size() == most_at_zero))
            ++untimed_;
        else if (item_.begin_ns == 0)
            at_zero_.emplace_back(item_, name_);
        else
            add_timed(item_, name_);
    }

    void add_timed(Item& item, std::string& name) {
        Operation& event = item.event;
        event.schema = item.category;
        event.begin_ns = item.begin_ns;
        event.end_ns = item.begin_ns + item.length_ns;
        event.grid_counts_workgroups = true;
        if (item.category > call) return add_work(item, name);
        if (process_.pid == 0) process_.pid = item.pid;
        if (event.tid == 0) event.tid = std::max(process_.pid, 1U);
        event.name =
            profile_.names.number_of(item.category == python ? name_of_python_call(name) : name);
        event.is_later_thread =
            is_later_.try_emplace(event.tid, event.tid != process_.pid).first->second;
        if (item.category != call) event.correlation = KEEL_NONE;
        profile_.add(Span{event});
        if (item.category == operation && event.is_later_thread && is_backward_step(name))
            profile_.backward_steps.push_back({event.begin_ns, event.end_ns, event.tid});
        if (item.category != call || (event.bytes == KEEL_NONE && item.grid_count == 0)) return;

        // On ROCm the call has the details. The first four hipMemcpyKinds are our directions.
        event.direction = static_cast<Direction>(
            std::min(item.copy_kind, static_cast<uint32_t>(Direction::not_known)));
        event.grid_counts_workgroups =
            name != "hipExtModuleLaunchKernel" && name != "hipHccModuleLaunchKernel";
        profile_.add(event);
    }

    /// Its process is its GPU, and its thread is its stream.
    void add_work(Item& item, const std::string& name) {
        Operation& work = item.event;
        if (work.gpu == unknown) work.gpu = item.pid;
        if (work.stream == unknown) work.stream = work.tid;
        work.tid = 0;
        used_gpus_.insert(work.gpu);
        if (item.category == kernel) work.name = profile_.names.number_of_kernel(name);
        if (item.category == copy) read_route(name, work);
        profile_.add(work);
    }

    void add_order() {
        const Operation& event = item_.event;
        const Order& awaited = item_.awaited;
        if (item_.category == event_record) {
            profile_.orders[event.correlation] = {event.stream,
                                                  static_cast<uint32_t>(event.correlation)};
            return;
        }
        profile_.orders[event.correlation] = {event.stream, awaited.event};
        if (awaited.event != unknown) profile_.orders[awaited.event] = awaited;
    }

    /// On ROCm an event has its GPU's node, which counts the CPUs too, while the list of devices
    /// counts from 0. So the list only says what a GPU is if all in it are alike.
    void name_unlisted_gpus() {
        if (process_.gpus.empty()) return;
        const Gpu first = process_.gpus.begin()->second;
        if (std::ranges::all_of(process_.gpus,
                                [&](const auto& gpu) { return gpu.second.name == first.name; }))
            for (const uint32_t number : used_gpus_) process_.gpus.try_emplace(number, first);
    }

    Profile& profile_;
    Process& process_;
    Item item_;
    std::string name_;
    std::string argument_name_;
    std::pair<uint32_t, Gpu> device_;
    std::set<uint32_t> used_gpus_;
    std::map<uint32_t, bool> is_later_;                                  // by thread
    std::map<std::pair<uint32_t, uint32_t>, std::string> thread_names_;  // by process and thread
    std::map<uint32_t, std::string> programs_;
    std::vector<std::pair<Item, std::string>> at_zero_;
    uint64_t untimed_ = 0;
    bool is_full_ = false;
};

/// Kineto begins each event on a line of its own.
bool find_next_event(Input& input) {
    for (bool starts_line = false; !input.is_at_end(); input.Take()) {
        const char next = input.Peek();
        if (starts_line && next == '{') return true;
        starts_line = next == '\n' || (starts_line && (next == ' ' || next == '\t'));
    }
    return false;
}

}  // namespace

// Some versions of Kineto do not escape the quotes in a name, and the GPU's events come last. So
// reading goes on after an event that is not valid.
void parse(const char* path, Profile& profile) {
    Input input(path);
    Reader reader(profile);
    uint64_t later_faults = 0;
    std::string fault = profile.damage = read_json(input, reader);
    while (!fault.empty() && find_next_event(input)) {
        input.put_back(R"({"traceEvents":[)");
        fault = read_json(input, reader);
        later_faults += fault.empty() ? 0 : 1;
    }
    if (later_faults != 0)
        profile.damage += ", and at " + std::to_string(later_faults) + " later " +
                          (later_faults == 1 ? "place" : "places");
    if (const std::string of_gzip = input.fault(); !of_gzip.empty()) profile.damage = of_gzip;
    const std::string file(base::base_name(path));
    if (!profile.damage.empty()) profile.process.losses.push_back(file + " " + profile.damage);
    reader.finish(file);
}

}  // namespace keel::torch
