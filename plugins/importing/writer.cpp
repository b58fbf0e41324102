#include <bit>
#include <importing/writer.hpp>
#include <limits>
#include <optional>
#include <set>
#include <stdexcept>
#include <utility>

namespace keel::importing {
namespace {

/// What a field can hold.
// clang-format off
enum Slot : uint8_t {
    name, function, kernel, counter, value, operator_name, caller, agent, queue, stream, event,
    for_thread,    dispatch_id, kernel_id, grid_x, grid_y, grid_z, workgroup_x, workgroup_y, workgroup_z,
    lds_bytes, scratch_bytes, vgpr_count, agpr_count, sgpr_count,
    direction, bytes, src_agent, dst_agent, src, dst, src_memory, dst_memory, slot_count
};
constexpr std::array<std::string_view, slot_count> field_names{
    "name", "function", "kernel", "counter", "value", "operator", "caller", "agent", "queue",
    "stream", "event", "for_thread",
    "dispatch_id", "kernel_id", "grid_x", "grid_y", "grid_z", "workgroup_x",
    "workgroup_y", "workgroup_z", "lds_bytes", "scratch_bytes", "vgpr_count", "agpr_count",
    "sgpr_count", "direction", "bytes", "src_agent", "dst_agent", "src", "dst", "src_memory",
    "dst_memory"
};
// clang-format on

constexpr keel_field device_fields[] = {keel::agent("agent"),
                                        string("label").label(),
                                        string("type"),
                                        string("product_name"),
                                        u64("cu_count").optional(),
                                        u64("local_mem_size").in("bytes").optional(),
                                        u64("node_id").optional(),
                                        u64("domain").optional(),
                                        u64("location_id").optional()};
constexpr Schema device_event =
    description("device", device_fields, "A GPU").means(KEEL_MEANING_GPU);

template <class Number>
uint64_t if_known(Number number) {
    return number != std::numeric_limits<Number>::max() ? number : KEEL_NONE;
}

/// Fills in what only the call knows. ROCm calls any copy to or from pinned memory one from device
/// to device, so the program's own word for its direction holds.
void complete(Operation& work, const Operation& call) {
    if (work.bytes == KEEL_NONE) work.bytes = call.bytes;
    if (call.direction != Direction::not_known && work.direction >= Direction::device_to_device) {
        if (work.direction != call.direction) work.memories = {};
        work.direction = call.direction;
    }
    work.source = call.source;
    work.destination = call.destination;
    if (call.grid[0] == 0) return;
    work.grid = call.grid;
    work.workgroup = call.workgroup;
    work.grid_counts_workgroups = call.grid_counts_workgroups;
}

class ProcessWriter {
public:
    ProcessWriter(Recording& recording, uint32_t index, Format& format, const keel_import& out)
        : recording_(recording),
          index_(index),
          process_(recording.processes[index]),
          format_(format),
          out_(out),
          launches_(out.scratch_directory) {}

    void write() {
        begin_process();
        has_operations_ = recording_.operations.first() != nullptr;
        take(recording_.spans);
        add_implied_spans(nullptr);
        end_spans(UINT64_MAX);
        take(recording_.operations);
        for (const std::string& note : process_.notes) out_.note(&out_, note.c_str());
        for (const std::string& cause : process_.losses) out_.lost(&out_, cause.c_str());
    }

private:
    struct Declared {
        uint32_t number;
        std::vector<uint8_t> slots;
    };
    struct Launch {
        uint64_t correlation = KEEL_NONE;
        keel_id id = 0;
        uint64_t begin_ns = 0;
        uint32_t tid = 0;
        Place place;

        bool operator<(const Launch& other) const {
            return std::tie(correlation, id) < std::tie(other.correlation, other.id);
        }
    };

    template <class Item>
    void take(Sorted<Item>& items) {
        for (const Item* item = nullptr; (item = items.first()) && item->process <= index_;
             items.pop())
            if (item->process == index_) add(*item);
    }

    void begin_process() {
        // The thread that was profiled need not be the process's first.
        const auto& counts = process_.spans_by_thread;
        const uint32_t main = counts.empty() || counts.contains(process_.pid)
                                  ? std::max(process_.pid, 1U)
                                  : std::ranges::max_element(counts, {}, [](auto& entry) {
                                        return entry.second;
                                    })->first;
        const keel_imported_process process{
            sizeof(keel_imported_process),
            main,
            process_.rank,
            process_.rank_count,
            process_.host.empty() ? "unknown" : process_.host.c_str(),
            process_.program.c_str(),
            process_.shift_ns + process_.begin_ns,
            process_.shift_ns + process_.end_ns};
        out_.begin_process(&out_, &process);
        for (const auto& [tid, count] : counts)
            out_.name_thread(&out_, tid, process_.thread_names[tid].c_str());
        declared_.resize(format_.schemas.size());
    }

    /// A schema is declared at its first use, so that the report sees only what the files had.
    const Declared& declared(uint8_t schema) {
        std::optional<Declared>& known = declared_[schema];
        if (known) return *known;
        const Schema& described = format_.schemas[schema];
        known = {out_.declare(&out_, &described), {}};
        for (const keel_field& field : std::span(described.fields, described.field_count)) {
            const auto* slot = std::ranges::find(field_names, field.name);
            if (slot == field_names.end()) throw std::logic_error("a field has no value");
            known->slots.push_back(static_cast<uint8_t>(slot - field_names.begin()));
        }
        return *known;
    }

    const keel_value* values_of(const Declared& schema) {
        for (size_t index = 0; index < schema.slots.size(); ++index)
            values_[index].u64 = slots_[schema.slots[index]];
        return values_.data();
    }

    keel_id emit(uint8_t schema, const Timed& when, keel_id parent) {
        const keel_occurrence occurrence{.size = sizeof(keel_occurrence),
                                         .parent = parent,
                                         .begin_ns = process_.shift_ns + when.begin_ns,
                                         .end_ns = process_.shift_ns + when.end_ns,
                                         .tid = when.tid};
        const Declared& type = declared(schema);
        return out_.emit(&out_, type.number, &occurrence, values_of(type));
    }

    uint64_t string_of(uint32_t number) {
        if (number >= strings_.size()) strings_.resize(number + 1);
        if (number != 0 && strings_[number] == 0)
            strings_[number] = out_.intern(&out_, recording_.names[number].c_str());
        return strings_[number];
    }

    void end_innermost(uint64_t ns) {
        out_.end(&out_, open_.back().tid, process_.shift_ns + ns);
        open_.pop_back();
    }
    void end_spans(uint64_t until_ns) {
        while (!open_.empty() && open_.back().end_ns <= until_ns)
            end_innermost(open_.back().end_ns);
    }

    /// Spans of one thread cross if they were timed by different clocks, or if a range begins in
    /// one function and ends in another. Cuts the one that loses less. False for a range that
    /// really crosses another.
    bool make_nest(Span& span) {
        constexpr uint64_t rounding_ns = 2000;
        while (!open_.empty() && open_.back().end_ns < span.end_ns) {
            const Span& outer = open_.back();
            const uint64_t inside_ns = outer.end_ns - span.begin_ns;
            const uint64_t outside_ns = span.end_ns - outer.end_ns;
            if (outer.schema == format_.range && span.schema == format_.range &&
                std::min(inside_ns, outside_ns) > rounding_ns)
                return false;
            if (span.schema != format_.yielding &&
                (outer.schema == format_.yielding || inside_ns < outside_ns))
                end_innermost(span.begin_ns);
            else
                span.end_ns = outer.end_ns;
        }
        return true;
    }

    void add_implied_spans(const Span* next) {
        while (const std::optional<Span> span = format_.span_before(next)) write_span(*span);
    }

    void add(const Span& span) {
        add_implied_spans(&span);
        write_span(span);
    }

    void write_span(Span span) {
        const Place place = format_.place_of(span);
        slots_[name] = slots_[function] = string_of(span.name);
        slots_[stream] = if_known(span.stream);
        slots_[event] = slots_[for_thread] = if_known(span.event);
        end_spans(!open_.empty() && open_.back().tid != span.tid ? UINT64_MAX : span.begin_ns);
        if (format_.schemas[span.schema].shape != KEEL_SHAPE_SPAN)
            return static_cast<void>(emit(span.schema, span, 0));
        if (!make_nest(span)) return static_cast<void>(emit(format_.free_range, span, 0));
        const Declared& type = declared(span.schema);
        const keel_id id =
            out_.begin(&out_, type.number, span.tid, process_.shift_ns + span.begin_ns,
                       values_of(type), place.stack);
        open_.push_back(span);
        if (has_operations_ && span.correlation != KEEL_NONE)
            launches_.add({span.correlation, id, span.begin_ns, span.tid, place});
    }

    /// A number may also match by chance, in files that are not of one run.
    Launch launch_of(const Operation& work) {
        constexpr uint64_t most_skew_ns = 1'000'000'000;
        const Launch* launch = nullptr;
        while ((launch = launches_.first()) && launch->correlation < work.correlation)
            launches_.pop();
        const bool fits = launch != nullptr && launch->correlation == work.correlation &&
                          launch->begin_ns <= work.end_ns + most_skew_ns;
        return fits ? *launch : Launch{.tid = work.tid};
    }

    void describe(uint32_t number) {
        if (number == unknown || !described_.insert(number).second) return;
        if (described_.size() == 1) device_schema_ = out_.declare(&out_, &device_event);
        const Gpu& gpu = process_.gpus[number];
        const std::string label = gpu.label.empty() ? "GPU " + std::to_string(number) : gpu.label;
        const keel_value values[] = {{number},
                                     {out_.intern(&out_, label.c_str())},
                                     {out_.intern(&out_, "GPU")},
                                     {out_.intern(&out_, gpu.name.c_str())},
                                     {gpu.compute_units},
                                     {gpu.memory_bytes},
                                     {gpu.node},
                                     {gpu.pci_domain},
                                     {gpu.pci_location}};
        const keel_occurrence when{.size = sizeof(keel_occurrence),
                                   .begin_ns = process_.shift_ns + process_.begin_ns};
        out_.emit(&out_, device_schema_, &when, values);
    }

    void fill_kernel_slots(const Operation& work) {
        slots_[kernel] = string_of(work.name);
        slots_[queue] = if_known(work.queue);
        slots_[dispatch_id] = if_known(work.dispatch_id);
        slots_[kernel_id] = if_known(work.kernel_id);
        slots_[lds_bytes] = if_known(work.lds_bytes);
        slots_[scratch_bytes] = if_known(work.scratch_bytes);
        for (size_t axis = 0; axis < work.grid.size(); ++axis) {
            const uint64_t size = work.workgroup[axis];
            const uint64_t items = work.grid[axis] * (work.grid_counts_workgroups ? size : 1);
            slots_[grid_x + axis] = items != 0 ? items : KEEL_NONE;
            slots_[workgroup_x + axis] = size != 0 ? size : KEEL_NONE;
        }
        for (size_t kind = 0; kind < work.registers.size(); ++kind)
            slots_[vgpr_count + kind] = if_known(work.registers[kind]);
    }

    void fill_copy_slots(const Operation& work) {
        const bool is_between_gpus = work.direction == Direction::device_to_device;
        if (is_between_gpus) describe(work.peer);
        slots_[direction] = static_cast<uint64_t>(work.direction);
        slots_[src_agent] = is_between_gpus || work.direction == Direction::device_to_host
                                ? slots_[agent]
                                : KEEL_NONE;
        slots_[dst_agent] = is_between_gpus                               ? if_known(work.peer)
                            : work.direction == Direction::host_to_device ? slots_[agent]
                                                                          : KEEL_NONE;
        slots_[src] = work.source;
        slots_[dst] = work.destination;
        slots_[src_memory] = static_cast<uint64_t>(work.memories[0]);
        slots_[dst_memory] = static_cast<uint64_t>(work.memories[1]);
    }

    void add(Operation work) {
        const Schema& schema = format_.schemas[work.schema];
        if (schema.shape == KEEL_SHAPE_SPAN) return static_cast<void>(call_ = work);
        if (call_.correlation == work.correlation && work.correlation != KEEL_NONE)
            complete(work, call_);
        const Launch launch = launch_of(work);
        work.tid = launch.tid;
        describe(work.gpu);
        slots_[agent] = if_known(work.gpu);
        slots_[stream] = if_known(work.stream);
        slots_[bytes] = work.bytes;
        slots_[operator_name] = string_of(launch.place.operator_name);
        slots_[caller] = string_of(launch.place.caller);
        if (schema.meaning == KEEL_MEANING_COPY)
            fill_copy_slots(work);
        else
            fill_kernel_slots(work);
        if (schema.shape == KEEL_SHAPE_COUNTER) return add_reading(work, launch.id);
        const keel_id id = emit(work.schema, work, launch.id);
        if (work.schema == format_.kernel) kernel_ = {work, id};
    }

    /// Old files give a reading no times, and a kernel no dispatch ID.
    void add_reading(const Operation& reading, keel_id launch) {
        const Operation& last = kernel_.first;
        if (kernel_.second == 0 || last.correlation != reading.correlation ||
            (last.dispatch_id != reading.dispatch_id && last.dispatch_id != unknown)) {
            if (reading.end_ns == 0) {
                if (!std::exchange(has_lone_readings_, true))
                    process_.losses.emplace_back(
                        "some counters have no times, and their kernels were not traced");
                return;
            }
            kernel_ = {reading, emit(format_.kernel, reading, launch)};
        }
        slots_[counter] = string_of(reading.counter);
        slots_[value] = std::bit_cast<uint64_t>(reading.reading);
        emit(reading.schema, {.begin_ns = last.end_ns, .end_ns = last.end_ns, .tid = last.tid},
             kernel_.second);
    }

    Recording& recording_;
    const uint32_t index_;
    Process& process_;
    Format& format_;
    const keel_import& out_;
    std::vector<std::optional<Declared>> declared_;
    std::vector<keel_string> strings_;  // by name; 0 until it is needed
    std::array<uint64_t, slot_count> slots_{};
    std::array<keel_value, slot_count> values_{};
    std::vector<Span> open_;
    bool has_operations_ = false;
    Sorted<Launch> launches_;
    std::set<uint32_t> described_;
    uint32_t device_schema_ = 0;
    Operation call_;                          // the latest that told of its work
    std::pair<Operation, keel_id> kernel_{};  // the latest
    bool has_lone_readings_ = false;
};

}  // namespace

void write(Recording& recording, Format& format, const keel_import& out) {
    for (uint32_t index = 0; index < recording.processes.size(); ++index)
        if (recording.processes[index].has_events())
            ProcessWriter(recording, index, format, out).write();
}

}  // namespace keel::importing
