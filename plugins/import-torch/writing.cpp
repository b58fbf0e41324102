// From a profile to Keel's events.
#include <algorithm>
#include <set>

#include "events.hpp"
#include "python_calls.hpp"

namespace keel::torch {
namespace {

uint64_t if_known(uint32_t number) { return number != unknown ? number : KEEL_NONE; }

/// As in `memories`, from "Pageable" or the like at the start of the text.
uint64_t memory_in(std::string_view text) {
    return text.starts_with("Pageable") ? 1
           : text.starts_with("Pinned") ? 2
           : text.starts_with("Device") ? 3
                                        : 0;
}

class Writer {
public:
    Writer(Profile& profile, const keel_import& out)
        : profile_(profile),
          out_(out),
          strings_(profile.names.size()),
          python_(profile.names, out) {}

    void write() {
        std::sort(profile_.spans.begin(), profile_.spans.end(), [](const Span& a, const Span& b) {
            return std::tie(a.tid, a.begin_ns, b.end_ns, a.category) <
                   std::tie(b.tid, b.begin_ns, a.end_ns, b.category);
        });
        begin_process();
        // In the order of Category.
        for (const Schema* schema : {&python_event, &annotation_event, &operator_event, &api_event,
                                     &kernel_event, &copy_event, &memset_event, &device_event})
            schemas_.push_back(out_.declare(&out_, schema));
        name_library_code(out_);
        for (const Span& span : profile_.spans) add(span);
        end_spans(UINT64_MAX);
        std::ranges::stable_sort(launches_, {}, &Launch::correlation);
        std::set<uint32_t> devices;
        for (const Operation& operation : profile_.operations) {
            if (devices.insert(operation.device).second) describe(operation.device);
            add(operation);
        }
    }

private:
    struct Launch {
        uint32_t correlation;
        uint32_t tid;
        keel_id id;
    };

    void begin_process() {
        uint64_t begin_ns = UINT64_MAX;
        uint64_t end_ns = 0;
        std::map<uint32_t, size_t> counts;  // by thread
        const auto widen = [&](const Span& span) {
            begin_ns = std::min(begin_ns, span.begin_ns);
            end_ns = std::max(end_ns, span.end_ns);
        };
        std::ranges::for_each(profile_.operations, widen);
        for (const Span& span : profile_.spans) {
            widen(span);
            ++counts[span.tid];
        }
        // The thread that was profiled need not be the process's first.
        const uint32_t main =
            counts.empty() || counts.contains(profile_.pid)
                ? std::max(profile_.pid, 1U)
                : std::ranges::max_element(counts, {}, &decltype(counts)::value_type::second)
                      ->first;
        const std::string& program = profile_.process_names[profile_.pid];
        const keel_imported_process process{
            sizeof(keel_imported_process),
            main,
            profile_.rank && profile_.rank_count != 1 ? static_cast<int32_t>(*profile_.rank) : -1,
            profile_.rank_count,
            profile_.host.empty() ? "unknown" : profile_.host.c_str(),
            program.empty() ? "python" : program.c_str(),
            profile_.base_ns + begin_ns,
            profile_.base_ns + end_ns};
        out_.begin_process(&out_, &process);
        for (const auto& [tid, count] : counts)
            out_.name_thread(&out_, tid, profile_.thread_names[{profile_.pid, tid}].c_str());
    }

    uint64_t string_of(uint32_t name) {
        if (strings_[name] == 0) strings_[name] = out_.intern(&out_, profile_.names[name].c_str());
        return strings_[name];
    }
    [[nodiscard]] uint32_t schema_of(Category category) const {
        return schemas_[static_cast<size_t>(category)];
    }

    void end_innermost(uint64_t ns) {
        out_.end(&out_, open_.back().tid, profile_.base_ns + ns);
        open_.pop_back();
    }
    void end_spans(uint64_t until_ns) {
        while (!open_.empty() && open_.back().end_ns <= until_ns)
            end_innermost(open_.back().end_ns);
    }

    void add(Span span) {
        const uint32_t stack = python_.stack_of(span);
        end_spans(!open_.empty() && open_.back().tid != span.tid ? UINT64_MAX : span.begin_ns);
        // An annotation begins inside Python's call of __enter__, and ends inside that of __exit__.
        while (!open_.empty() && open_.back().end_ns < span.end_ns &&
               open_.back().category == Category::python && span.category != Category::python)
            end_innermost(span.begin_ns);
        if (!open_.empty()) span.end_ns = std::min(span.end_ns, open_.back().end_ns);
        const auto found = span.category == Category::call ? profile_.orders.find(span.correlation)
                                                           : profile_.orders.end();
        const Order order = found != profile_.orders.end() ? found->second : Order();
        const keel_value values[] = {
            {string_of(span.name)}, {if_known(order.stream)}, {if_known(order.event)}};
        const keel_id id = out_.begin(&out_, schema_of(span.category), span.tid,
                                      profile_.base_ns + span.begin_ns, values, stack);
        open_.push_back(span);
        if (span.category == Category::call && span.correlation != unknown)
            launches_.push_back({span.correlation, span.tid, id});
    }

    void describe(uint32_t number) {
        const Device& device = profile_.devices[number];
        const keel_value values[] = {
            {first_agent + number},
            {out_.intern(&out_, ("GPU " + std::to_string(number)).c_str())},
            {out_.intern(&out_, device.name.c_str())},
            {device.multiprocessors},
            {device.memory_bytes}};
        const keel_occurrence when{.size = sizeof(keel_occurrence),
                                   .begin_ns = profile_.base_ns + profile_.operations[0].begin_ns};
        out_.emit(&out_, schemas_.back(), &when, values);
    }

    /// A copy is named like "Memcpy HtoD (Pageable -> Device)".
    [[nodiscard]] std::vector<uint64_t> values_of_copy(const Operation& copy,
                                                       uint64_t bytes) const {
        const std::string_view name = profile_.names[copy.name];
        const size_t to = name.find("to");
        const bool has_route = to != 0 && to < name.size() - std::min<size_t>(name.size(), 2);
        const bool is_from_gpu = !has_route || name[to - 1] != 'H';
        const bool is_to_gpu = !has_route || name[to + 2] != 'H';
        const bool is_to_peer = has_route && name[to + 2] == 'P';
        const auto after = [name](std::string_view mark) {
            const size_t at = name.find(mark);
            return at != std::string_view::npos ? name.substr(at + mark.size()) : "";
        };
        const uint64_t gpu = first_agent + copy.device;
        return {(is_from_gpu ? 2U : 0U) + is_to_gpu,
                gpu,
                copy.stream,
                bytes,
                is_from_gpu ? gpu : KEEL_NONE,
                is_to_gpu && !is_to_peer ? gpu : KEEL_NONE,
                memory_in(after("(")),
                memory_in(after("-> "))};
    }

    void add(const Operation& operation) {
        const uint64_t gpu = first_agent + operation.device;
        const auto of_call = profile_.copied_bytes.find(operation.correlation);
        const uint64_t bytes =
            operation.bytes == KEEL_NONE && of_call != profile_.copied_bytes.end()
                ? of_call->second
                : operation.bytes;
        std::vector<uint64_t> values{gpu, operation.stream, bytes};
        if (operation.category == Category::copy) values = values_of_copy(operation, bytes);
        if (operation.category == Category::kernel) {
            values = {string_of(operation.name), gpu, operation.stream};
            for (const bool is_grid : {true, false})
                for (size_t axis = 0; axis < operation.grid.size(); ++axis) {
                    const uint64_t threads =
                        uint64_t{operation.block[axis]} * (is_grid ? operation.grid[axis] : 1);
                    values.push_back(threads != 0 ? threads : KEEL_NONE);
                }
        }
        const auto launch =
            std::ranges::lower_bound(launches_, operation.correlation, {}, &Launch::correlation);
        const bool has_launch =
            launch != launches_.end() && launch->correlation == operation.correlation;
        const keel_occurrence when{.size = sizeof(keel_occurrence),
                                   .parent = has_launch ? launch->id : 0,
                                   .begin_ns = profile_.base_ns + operation.begin_ns,
                                   .end_ns = profile_.base_ns + operation.end_ns,
                                   .tid = has_launch ? launch->tid : 0};
        out_.emit(&out_, schema_of(operation.category), &when,
                  reinterpret_cast<const keel_value*>(values.data()));
    }

    Profile& profile_;
    const keel_import& out_;
    std::vector<uint32_t> schemas_;
    std::vector<keel_string> strings_;  // by name; 0 until it is needed
    PythonStacks python_;
    std::vector<Span> open_;
    std::vector<Launch> launches_;
};

}  // namespace

void write(Profile& profile, const keel_import& out) { Writer(profile, out).write(); }

}  // namespace keel::torch
