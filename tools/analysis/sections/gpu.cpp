// Kernels, copies and how busy each GPU was, for any vendor's tracer.
#include <fmt/format.h>

#include <algorithm>
#include <analysis/coverage.hpp>
#include <analysis/durations.hpp>
#include <analysis/gpu_events.hpp>
#include <analysis/section.hpp>
#include <map>
#include <optional>
#include <string_view>

#include "by_name.hpp"
#include "pauses.hpp"

namespace keel::analysis {
namespace {

struct Route {
    Durations durations;
    uint64_t bytes = 0;
    uint64_t split = 0;
    /// Of the copies that were timed whole.
    uint64_t timed_bytes = 0;
    uint64_t timed_ns = 0;
};

struct Device {
    uint64_t kernels = 0;
    uint64_t copies = 0;
    Coverage computing;
    Coverage busy;
};

Cell ratio(uint64_t part, uint64_t whole) {
    return whole != 0 ? Cell(static_cast<double>(part) / static_cast<double>(whole)) : Cell();
}

class Gpu : public Section {
public:
    explicit Gpu(const keel_trace& trace) : trace_(trace), layouts_(trace.schema_count) {}

    bool wants(uint32_t type, const keel_schema& schema) override {
        if (Pauses::is_pause(schema)) {
            pause_type_ = type;
            return true;
        }
        const auto layout = gpu_layout(schema);
        if (layout) layouts_[type] = *layout;
        return layout.has_value();
    }

    void add(const keel_event& event) override {
        if (event.type == pause_type_) return pauses_.add(event);
        const GpuLayout& layout = layouts_[event.type];
        if ((event.flags & KEEL_EVENT_OPEN) != 0) return add_unfinished(event, layout);
        const uint64_t ns = event.end_ns - event.begin_ns;
        layout.is_copy ? add_copy(event, layout, ns) : kernels_[event.name].add(ns);
        if (const auto agent = number(event, layout.device)) {
            Device& device = devices_[*agent];
            ++(layout.is_copy ? device.copies : device.kernels);
            device.busy.add(event.begin_ns, event.end_ns);
            if (!layout.is_copy) device.computing.add(event.begin_ns, event.end_ns);
        }
    }

    void end_process(uint32_t index, uint64_t end_ns) override {
        const keel_process& process = *trace_.process(&trace_, index);
        const uint64_t life_ns = end_ns - std::min(process.begin_ns, end_ns);
        const uint64_t paused_ns = pauses_.paused_ns(end_ns - life_ns, end_ns);
        const std::string who = process.rank >= 0 ? fmt::format("rank {}", process.rank)
                                                  : fmt::format("pid {}", process.pid);
        for (auto& [agent, device] : devices_) {
            const std::string name = trace_.agent_name(&trace_, index, agent);
            if (device.kernels == 0 && name.starts_with("CPU")) continue;  // it copied by itself
            const uint64_t busy_ns = device.busy.total_ns();
            // Work that was launched while recording may run on into a pause.
            const uint64_t recorded_ns =
                paused_ns == 0 ? life_ns : std::max(life_ns - paused_ns, busy_ns);
            device_rows_.push_back({name, who, std::string(process.key), device.kernels,
                                    device.copies, device.computing.total_ns(), busy_ns,
                                    ratio(busy_ns, recorded_ns)});
        }
        devices_.clear();
        pauses_.clear();
    }

    void finish(Results& results) override {
        results.tables.push_back(kernel_table());
        results.tables.push_back(copy_table());
        results.tables.push_back(device_table());
        if (unfinished_ != 0)
            results.notices.push_back(fmt::format(
                "{} GPU operation{} had not finished when the trace ended; the oldest is {}",
                unfinished_, unfinished_ == 1 ? "" : "s", oldest_unfinished_));
    }

private:
    std::string_view agent_name(const keel_event& event, int index) const {
        const auto agent = number(event, index);
        return agent ? trace_.agent_name(&trace_, event.process, *agent) : "";
    }

    void add_copy(const keel_event& event, const GpuLayout& layout, uint64_t ns) {
        Route& route = routes_[event.name][{agent_name(event, layout.source),
                                            agent_name(event, layout.destination)}];
        const uint64_t bytes = number(event, layout.bytes).value_or(0);
        route.durations.add(ns);
        route.bytes += bytes;
        if (number(event, layout.split).value_or(0) != 0) {
            ++route.split;
        } else {
            route.timed_bytes += bytes;
            route.timed_ns += ns;
        }
    }

    void add_unfinished(const keel_event& event, const GpuLayout& layout) {
        if (unfinished_++ != 0 && event.begin_ns >= oldest_unfinished_ns_) return;
        oldest_unfinished_ns_ = event.begin_ns;
        const std::string_view device = agent_name(event, layout.device);
        oldest_unfinished_ = fmt::format("the {} {}{}{}", layout.is_copy ? "copy" : "kernel",
                                         event.name, device.empty() ? "" : " on ", device);
    }

    Table kernel_table() const {
        Table table{.key = "kernels",
                    .title = "GPU kernels",
                    .columns = {{"name", "kernel", Unit::name},
                                {"count", "count", Unit::count},
                                {"total_ns", "total", Unit::ns},
                                {"fraction", "share", Unit::fraction},
                                {"mean_ns", "mean", Unit::ns},
                                {"min_ns", "", Unit::ns},
                                {"p50_ns", "median", Unit::ns},
                                {"p99_ns", "", Unit::ns},
                                {"max_ns", "max", Unit::ns}},
                    .rank = 11,
                    .in_summary = true};
        uint64_t all_ns = 0;
        for (const auto& [name, times] : kernels_) all_ns += times.total();
        for (const auto& [name, times] : kernels_)
            table.rows.push_back({name, times.count(), times.total(), ratio(times.total(), all_ns),
                                  times.mean(), times.min(), times.percentile(0.5),
                                  times.percentile(0.99), times.max()});
        table.sort_by("total_ns");
        return table;
    }

    Table copy_table() const {
        Table table{.key = "copies",
                    .title = "GPU copies",
                    .columns = {{"name", "copy", Unit::name},
                                {"src_agent", "from"},
                                {"dst_agent", "to"},
                                {"count", "count", Unit::count},
                                {"bytes", "bytes", Unit::bytes},
                                {"total_ns", "total", Unit::ns},
                                {"mean_ns", "mean", Unit::ns},
                                {"gb_per_s", "GB/s", Unit::number},
                                {"split", "", Unit::count}},
                    .rank = 12,
                    .in_summary = true};
        const auto known = [](std::string_view name) {
            return name.empty() ? Cell() : std::string(name);
        };
        uint64_t split = 0;
        for (const auto& [name, routes] : routes_) {
            for (const auto& [ends, route] : routes) {
                // A rate from the few small copies that were not split would misstate the row.
                const bool representative = route.timed_bytes * 2 > route.bytes;
                table.rows.push_back(
                    {name, known(ends.first), known(ends.second), route.durations.count(),
                     route.bytes, route.durations.total(), route.durations.mean(),
                     representative ? ratio(route.timed_bytes, route.timed_ns) : Cell(),
                     route.split});
                split += route.split;
            }
        }
        if (split != 0)
            table.footer = fmt::format(
                "The runtime split {} of the copies and timed one share of each: GB/s leaves "
                "those out.",
                split);
        table.sort_by("total_ns");
        return table;
    }

    Table device_table() {
        Table table{.key = "gpu_time",
                    .title = "GPU time",
                    .columns = {{"agent", "device"},
                                {"process_label", "process"},
                                {"process", ""},
                                {"kernels", "kernels", Unit::count},
                                {"copies", "copies", Unit::count},
                                {"kernel_ns", "in kernels", Unit::ns},
                                {"busy_ns", "busy", Unit::ns},
                                {"busy_fraction", "of the run", Unit::fraction}},
                    .rows = std::move(device_rows_),
                    .rank = 10,
                    .in_summary = true};
        table.sort_by("busy_ns");
        return table;
    }

    const keel_trace& trace_;
    std::vector<GpuLayout> layouts_;
    ByName<Durations> kernels_;
    ByName<std::map<std::pair<std::string_view, std::string_view>, Route>>
        routes_;                          ///< then by ends
    std::map<uint64_t, Device> devices_;  ///< of the current process
    Pauses pauses_;                       ///< likewise
    uint32_t pause_type_ = UINT32_MAX;
    std::vector<std::vector<Cell>> device_rows_;
    uint64_t unfinished_ = 0;
    uint64_t oldest_unfinished_ns_ = 0;
    std::string oldest_unfinished_;
};

}  // namespace

std::unique_ptr<Section> make_gpu(const keel_trace& trace) { return std::make_unique<Gpu>(trace); }

}  // namespace keel::analysis
