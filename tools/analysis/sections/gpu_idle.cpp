// What lies between a GPU's kernels: gaps, split by what the launching thread was doing, and
// copies that nothing overlaps or that repeat.
#include <fmt/format.h>

#include <analysis/gpu_events.hpp>
#include <analysis/section.hpp>
#include <array>
#include <map>
#include <span>
#include <trace/nearly_sorted.hpp>
#include <unordered_map>
#include <utility>

#include "by_name.hpp"
#include "host_activity.hpp"

namespace keel::analysis {
namespace {

/// A gap of up to this after a kernel of up to that is the cost of launching the next one.
constexpr uint64_t longest_launch_ns = 500'000;
constexpr uint64_t longest_short_kernel_ns = 50'000;

// Past these, the older half is settled or forgotten, so that memory stays bounded.
constexpr size_t most_operations = 1 << 19;
constexpr size_t most_stretches = 1 << 20;
constexpr size_t most_names = 20'000;

enum class Role : uint8_t { none, operation, call, mpi, region, range, pause, start };

struct Operation {
    uint64_t begin_ns;
    uint64_t end_ns;
    uint32_t name;
    uint32_t tid;
    bool is_copy;
    bool is_transfer;  ///< a copy that leaves its device; one within it is launched like a kernel
};

struct Device {
    std::vector<Operation> waiting;
    Operation last{};             ///< the one that ended last
    uint64_t kernels_end_ns = 0;  ///< or, if later, the time up to which copies are counted
    uint64_t exposed_end_ns = 0;
    uint32_t exposed_name = 0;
    bool has_computed = false;
};

struct Thread {
    Layer calls;   ///< the outermost call or parallel region
    Layer ranges;  ///< the innermost range
};

struct Tally {
    uint64_t count = 0;
    uint64_t total_ns = 0;
    uint64_t other_ns = 0;  ///< the longest, or for short kernels the gaps
    uint32_t name = 0;
};

class GpuIdle : public Section {
public:
    explicit GpuIdle(const keel_trace& trace) : trace_(trace), types_(trace.schema_count) {
        for (uint32_t type = 0; type < trace.schema_count; ++type)
            has_gpu_schemas_ |= gpu_layout(*trace.schema(&trace, type)).has_value();
    }

    bool wants(uint32_t type, const keel_schema& schema) override {
        const std::string_view kind = schema.kind;
        Type& known = types_[type];
        if (const auto layout = gpu_layout(schema)) known = {Role::operation, *layout};
        if (kind == "recording.paused") known.role = Role::pause;
        if (schema.shape == KEEL_SHAPE_SPAN)
            known.role = kind == "mpi.api"         ? Role::mpi
                         : kind.ends_with(".api")  ? Role::call
                         : kind == "ompt.parallel" ? Role::region
                         : kind == "marker.range"  ? Role::range
                                                   : Role::none;
        return has_gpu_schemas_ && known.role != Role::none;
    }

    void add(const keel_event& event) override {
        if ((event.flags & KEEL_EVENT_OPEN) != 0) return;
        const Type& type = types_[event.type];
        if (main_tid_ == 0) main_tid_ = trace_.process(&trace_, event.process)->pid;
        if (type.role == Role::operation) return add_operation(event, type.layout);
        if (type.role == Role::pause) return pauses_.cover(event.begin_ns, event.end_ns, 1);

        Thread& thread = threads_[event.tid];
        Layer& layer = type.role == Role::range ? thread.ranges : thread.calls;
        const uint32_t label = label_of(event.name, type.role);
        type.role == Role::range ? layer.fill(event.begin_ns, event.end_ns, label)
                                 : layer.cover(event.begin_ns, event.end_ns, label);
        if (layer.size() > most_stretches / threads_.size() + 1024) layer.forget_older_half();
    }

    void end_process(uint32_t /*process*/, uint64_t /*end_ns*/) override {
        for (auto& [agent, device] : devices_) {
            settle(device, device.waiting.size());
            expose(device, UINT64_MAX);
        }
        retire_copies();
        devices_.clear();
        threads_.clear();
        main_tid_ = 0;
        pauses_ = {};
    }

    void finish(Results& results) override {
        Table idle{.key = "gpu_idle",
                   .title = "GPU idle time, by what the launching thread was doing",
                   .columns = {{"activity", "activity"},
                               {"name", "name", Unit::name},
                               {"count", "gaps", Unit::count},
                               {"total_ns", "idle", Unit::ns},
                               {"max_ns", "longest", Unit::ns},
                               {"next", "longest before", Unit::name}},
                   .rank = 13};
        for (const auto& [label, tally] : idle_)
            idle.rows.push_back({activity_of(labels_[label].role), labels_[label].name, tally.count,
                                 tally.total_ns, tally.other_ns, labels_[tally.name].name});
        Table short_kernels{.key = "short_kernels",
                            .title = "Short kernels after which the GPU waited for a launch",
                            .columns = {{"name", "kernel", Unit::name},
                                        {"range", "in range", Unit::name},
                                        {"count", "count", Unit::count},
                                        {"total_ns", "ran", Unit::ns},
                                        {"gap_ns", "waited", Unit::ns}},
                            .rank = 14};
        for (const auto& [key, tally] : short_kernels_)
            short_kernels.rows.push_back({labels_[key.first].name, labels_[key.second].name,
                                          tally.count, tally.total_ns, tally.other_ns});
        Table exposed{.key = "exposed_copies",
                      .title = "Copy time with no kernel running",
                      .columns = {{"name", "copy", Unit::name}, {"total_ns", "time", Unit::ns}},
                      .rank = 15};
        for (const auto& [name, ns] : exposed_) exposed.rows.push_back({labels_[name].name, ns});

        idle.sort_by("total_ns");
        short_kernels.sort_by("gap_ns");
        exposed.sort_by("total_ns");
        for (Table* table : {&idle, &short_kernels, &exposed, &repeated_})
            results.tables.push_back(std::move(*table));
    }

private:
    struct Type {
        Role role = Role::none;
        GpuLayout layout;
    };
    struct Label {
        Role role;
        std::string name;
    };
    static constexpr uint32_t launching_label = 1;
    static constexpr uint32_t starting_label = 2;

    static const char* activity_of(Role role) {
        switch (role) {
            case Role::call:
                return "call";
            case Role::mpi:
                return "MPI";
            case Role::region:
                return "OpenMP region";
            case Role::operation:
                return "launching short kernels";
            case Role::start:
                return "before the first kernel";
            default:
                return "own code";
        }
    }

    uint32_t label_of(const char* name, Role role) {
        auto& known = label_numbers_[static_cast<size_t>(role)];
        if (const uint32_t* label = known.find(name)) return *label;
        if (labels_.size() >= most_names && std::strcmp(name, other_names) != 0)
            return label_of(other_names, role);
        labels_.push_back({role, name});
        return known[name] = static_cast<uint32_t>(labels_.size() - 1);
    }

    void add_operation(const keel_event& event, const GpuLayout& layout) {
        const uint32_t name = label_of(event.name, Role::operation);
        const auto source = number(event, layout.source_address);
        const auto destination = number(event, layout.destination_address);
        const auto from = number(event, layout.source);
        const bool is_transfer =
            layout.is_copy && (!from || from != number(event, layout.destination));
        if (is_transfer && source && destination) {
            if (copies_.size() >= most_names) retire_copies();
            Tally& tally =
                copies_[{*source, *destination, number(event, layout.bytes).value_or(0)}];
            tally = {tally.count + 1, tally.total_ns + (event.end_ns - event.begin_ns), 0, name};
        }
        const auto agent = number(event, layout.device);
        if (!agent) return;
        Device& device = devices_[*agent];
        device.waiting.push_back(
            {event.begin_ns, event.end_ns, name, event.tid, layout.is_copy, is_transfer});
        if (device.waiting.size() * devices_.size() >= most_operations)
            settle(device, device.waiting.size() / 2);
    }

    void retire_copies() {
        for (const auto& [copy, tally] : copies_) {
            const auto& [address, destination, bytes] = copy;
            if (tally.count > 2)  // all but the first, at their average length
                repeated_.rows.push_back({labels_[tally.name].name, fmt::format("{:#x}", address),
                                          bytes, tally.count - 1,
                                          tally.total_ns - tally.total_ns / tally.count});
        }
        repeated_.sort_by("total_ns");
        repeated_.rows.resize(std::min(repeated_.rows.size(), most_names));
        copies_.clear();
    }

    /// Goes through the oldest `count` operations in the order in which they began.
    void settle(Device& device, size_t count) {
        trace::sort_nearly_sorted(device.waiting, [](const Operation& a, const Operation& b) {
            return a.begin_ns < b.begin_ns;
        });
        for (const Operation& next : std::span(device.waiting).first(count)) {
            if (device.last.end_ns != 0 && next.begin_ns > device.last.end_ns)
                add_gap(device, next);
            device.has_computed |= !next.is_copy;
            if (next.end_ns > device.last.end_ns) device.last = next;
            expose(device, next.begin_ns);
            if (!next.is_copy) {
                device.kernels_end_ns = std::max(device.kernels_end_ns, next.end_ns);
            } else if (next.end_ns > device.exposed_end_ns) {
                device.exposed_end_ns = next.end_ns;
                device.exposed_name = next.name;
            }
        }
        device.waiting.erase(device.waiting.begin(),
                             device.waiting.begin() + static_cast<ptrdiff_t>(count));
    }

    /// Counts the time up to `now_ns` in which only copies ran, and moves past it.
    void expose(Device& device, uint64_t now_ns) {
        const uint64_t until_ns = std::min(now_ns, device.exposed_end_ns);
        if (until_ns > device.kernels_end_ns)
            exposed_[device.exposed_name] += until_ns - device.kernels_end_ns;
        device.kernels_end_ns = std::max(device.kernels_end_ns, now_ns);
    }

    /// A thread with no ranges of its own works for the main one, as PyTorch's backward pass does.
    const Layer& ranges_of(uint32_t tid) {
        const Layer& own = threads_[tid].ranges;
        return own.size() != 0 ? own : threads_[main_tid_].ranges;
    }

    void add_gap(const Device& device, const Operation& next) {
        const Operation& last = device.last;
        const uint64_t gap_ns = next.begin_ns - last.end_ns;
        bool paused = false;
        pauses_.walk(last.end_ns, next.begin_ns,
                     [&](uint64_t, uint64_t, uint32_t label) { paused |= label != 0; });
        if (paused) return;

        const Layer& ranges = ranges_of(next.tid);
        ++gap_number_;
        if (!device.has_computed) return add_idle(starting_label, gap_ns, next);
        if (!last.is_transfer && !next.is_transfer && gap_ns <= longest_launch_ns &&
            last.end_ns - last.begin_ns <= longest_short_kernel_ns) {
            Tally& tally = short_kernels_[{last.name, ranges.at(last.end_ns + gap_ns / 2)}];
            tally = {tally.count + 1, tally.total_ns + (last.end_ns - last.begin_ns),
                     tally.other_ns + gap_ns};
            return add_idle(launching_label, gap_ns, next);
        }
        threads_[next.tid].calls.walk(
            last.end_ns, next.begin_ns, [&](uint64_t from_ns, uint64_t to_ns, uint32_t call) {
                if (call != 0) return add_idle(call, to_ns - from_ns, next);
                ranges.walk(from_ns, to_ns,
                            [&](uint64_t begin_ns, uint64_t end_ns, uint32_t range) {
                                add_idle(range, end_ns - begin_ns, next);
                            });
            });
    }

    void add_idle(uint32_t label, uint64_t ns, const Operation& next) {
        Tally& tally = idle_[label];
        tally.count += std::exchange(last_gap_of_[label], gap_number_) != gap_number_;
        tally.total_ns += ns;
        if (ns > tally.other_ns) tally.name = next.name;
        tally.other_ns = std::max(tally.other_ns, ns);
    }

    const keel_trace& trace_;
    std::vector<Type> types_;
    bool has_gpu_schemas_ = false;
    std::vector<Label> labels_{{Role::none, ""}, {Role::operation, ""}, {Role::start, ""}};
    std::array<base::NameMap<uint32_t>, static_cast<size_t>(Role::start)> label_numbers_;

    std::map<uint32_t, Tally> idle_;
    std::unordered_map<uint32_t, uint64_t> last_gap_of_;
    uint64_t gap_number_ = 0;
    std::map<std::pair<uint32_t, uint32_t>, Tally> short_kernels_;  // by kernel and range
    std::map<uint32_t, uint64_t> exposed_;
    Table repeated_{.key = "repeated_copies",
                    .title = "Copies of the same buffer to the same place",
                    .columns = {{"name", "copy", Unit::name},
                                {"src", "from"},
                                {"size_bytes", "size", Unit::bytes},
                                {"count", "repeats", Unit::count},
                                {"total_ns", "time", Unit::ns}},
                    .rank = 16};

    // Of the current process.
    uint32_t main_tid_ = 0;
    std::map<uint64_t, Device> devices_;
    std::unordered_map<uint32_t, Thread> threads_;
    std::map<std::tuple<uint64_t, uint64_t, uint64_t>, Tally>
        copies_;  // by both addresses and size
    Layer pauses_;
};

}  // namespace

std::unique_ptr<Section> make_gpu_idle(const keel_trace& trace) {
    return std::make_unique<GpuIdle>(trace);
}

}  // namespace keel::analysis
