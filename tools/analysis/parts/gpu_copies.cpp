// Copies by their routes, and the two ways in which they waste time: they move the same buffer
// again, or they run while no kernel does.
#include <keel/cpp/leaders.hpp>

#include "parts/part.hpp"

namespace keel::parts::gpu_copies {
namespace {

using namespace column;

constexpr keel_column route_columns[] = {
    name("name", nullptr), key("src_agent"), key("dst_agent"), count("count"),
    count("bytes"),        time("total_ns"), count("split"),   count("timed_bytes"),
    time("timed_ns"),      count("sized")};
constexpr keel_column copy_columns[] = {name("name", "copy"),
                                        key("src_agent", "from"),
                                        key("dst_agent", "to"),
                                        count("count", "count"),
                                        sum("bytes", "bytes", KEEL_UNIT_BYTES),
                                        time("total_ns", "total"),
                                        ratio("mean_ns", "mean", KEEL_UNIT_NS, "total_ns", "count"),
                                        most("gb_per_s", "GB/s", KEEL_UNIT_NUMBER),
                                        count("split")};
constexpr keel_column exposed_columns[] = {name("name", "copy"), time("total_ns", "time")};
constexpr keel_column repeated_columns[] = {name("name", "copy"), key("src", "from").limited(),
                                            key("size_bytes", "size", KEEL_UNIT_BYTES),
                                            count("count", "repeats"), time("total_ns", "time")};
constexpr keel_table tables[] = {
    table({.key = "copy_routes", .columns = route_columns, .flags = KEEL_TABLE_PRIVATE}),
    table({"copies", "GPU copies", copy_columns, "total_ns", 12, KEEL_TABLE_IN_SUMMARY}),
    table({"exposed_copies", "Copy time with no kernel running", exposed_columns, "total_ns", 15}),
    table({"repeated_copies", "Copies of the same buffer to the same place", repeated_columns,
           "total_ns", 16})};

class Copies : analysis::GpuObserver {
public:
    static uint32_t wants(const keel_schema& schema) {
        return analysis::may_mean(schema, KEEL_MEANING_COPY) ? KEEL_WANT_EVENTS : 0;
    }

    explicit Copies(Analysis analysis)
        : analysis_(analysis),
          model_(model_of(analysis)),
          exposed_cause_(analysis.cause("exposed")),
          repeated_cause_(analysis.cause("repeated")) {
        model_.gpu_observers.push_back(this);
    }

    void on_event(const keel_event& event, const keel_moment& moment) {
        if (moment.meaning != KEEL_MEANING_COPY || is_open(event)) return;
        const analysis::GpuFields& fields = model_.plan.types[event.type].gpu;
        const auto number = [&](int field) { return number_at(event, field, KEEL_NONE); };
        const uint64_t ns = event.end_ns - event.begin_ns;
        const uint64_t bytes = number_at(event, fields.bytes);
        const bool is_split = number_at(event, fields.split) != 0;
        Route& route =
            routes_[{name_of(event).number, number(fields.source), number(fields.destination)}];
        route = {route.count + 1,
                 route.bytes + bytes,
                 route.ns + ns,
                 route.split + is_split,
                 route.timed_bytes + (is_split ? 0 : bytes),
                 route.timed_ns + (is_split ? 0 : ns),
                 route.sized + (number(fields.bytes) != KEEL_NONE)};

        const Key buffer{number(fields.source_address), number(fields.destination_address), bytes};
        if (fields.is_transfer(event) && buffer[0] != KEEL_NONE && buffer[1] != KEEL_NONE)
            add_transfer(buffer,
                         {event.begin_ns, event.end_ns, model_.gpu_of(number(fields.gpu)).number,
                          event.parent, event.stack});
    }

    void end_process() {
        const auto agent = [this](uint64_t number) {
            return number != KEEL_NONE ? analysis_.agent_name(number) : nullptr;
        };
        for (const auto& [ends, route] : routes_)
            analysis_.add_row("copy_routes",
                              {model_.labels[ends[0]].name, agent(ends[1]), agent(ends[2]),
                               route.count, route.bytes, route.ns, route.split, route.timed_bytes,
                               route.timed_ns, route.sized});
        for (size_t label = 0; label < exposed_ns_.size(); ++label)
            if (exposed_ns_[label] != 0)
                analysis_.add_row("exposed_copies",
                                  {model_.labels[label].name, exposed_ns_[label]});
        retire_buffers();
        for (const auto& [copy, ns] : repeats_) {
            const uint32_t stack = copy.stack != 0 || !model_.activities
                                       ? copy.stack
                                       : model_.activities->ranges_of(copy.launcher).stack;
            model_.claims.blame(repeated_cause_, model_.launch_stacks.numbered(stack), ns);
        }
    }

    static void conclude(Conclusion run) {
        for (const Conclusion::Row& route : run.rows("copy_routes")) {
            // A rate from the few small copies that were not split would misstate the row.
            const bool has_rate = 2 * route["timed_bytes"].real() > route["bytes"].real() &&
                                  route["timed_ns"].real() > 0;
            run.add_row(
                "copies",
                {route["name"], route["src_agent"], route["dst_agent"], route["count"],
                 route["sized"].integer() != 0 ? Cell(route["bytes"]) : Cell(), route["total_ns"],
                 has_rate ? Cell(route["timed_bytes"].real() / route["timed_ns"].real()) : Cell(),
                 route["split"]});
        }
        if (const uint64_t split = run.sum("copies", "split"))
            run.footer("copies",
                       fmt::format("The runtime split {} of the copies into parts and timed only "
                                   "one part of each, so GB/s leaves those copies out.",
                                   split));
        if (run.rows("copies").empty()) return;
        if (!run.rows("untimed_operations").empty())
            run.footer("copies",
                       "Work without times is left out, so the real totals may be higher.");
        find_repeats(run);
        if (run.rows("kernels").empty()) return;
        run.checked("copies that overlap no kernel");
        const bool is_pageable =
            2 * run.sum("pageable_copies", "exposed_ns") > run.sum("exposed_copies", "total_ns");
        run.finding(
            {.kind = "exposed_copy",
             .cause = "exposed",
             .what = is_pageable ? "the GPU runs no kernel while it copies data, mostly to "
                                   "or from pageable memory"
                                 : "the GPU runs no kernel while it copies data",
             .where = leaders(run, "exposed_copies", "name", "total_ns"),
             .advice =
                 "overlap the copies with kernels: split the data into chunks, and copy each from "
                 "pinned memory on a separate stream while kernels work on the previous chunk",
             .precedence = exposed_copy});
    }

private:
    using Key = std::array<uint64_t, 3>;
    struct Route {
        uint64_t count = 0;
        uint64_t bytes = 0;
        uint64_t ns = 0;
        uint64_t split = 0;
        uint64_t timed_bytes = 0;  ///< of the copies that were timed whole
        uint64_t timed_ns = 0;
        uint64_t sized = 0;  ///< the copies whose size is known
    };
    struct Transfer {
        uint64_t begin_ns = 0;
        uint64_t end_ns = 0;
        uint32_t gpu = 0;
        keel_id launcher = 0;
        uint32_t stack = 0;
    };
    struct Buffer {
        uint32_t label = 0;
        uint64_t count = 0;
        uint64_t repeated_ns = 0;
        Transfer second;
        Transfer last;
    };

    /// A copy that a kernel makes is listed under its direction, like any other.
    const analysis::Label& name_of(const keel_event& copy) const {
        const char* direction =
            copy.schema->meaning == KEEL_MEANING_KERNEL ? enum_of(copy, "direction") : "";
        return *direction != '\0'
                   ? model_.labels.of(copy.type, model_.plan.types[copy.type], direction)
                   : *model_.label;
    }

    /// Two equal copies may be a coincidence. Once there is a third, all but the first count as
    /// repeats.
    void add_transfer(const Key& key, const Transfer& transfer) {
        constexpr size_t most_buffers = 20'000;
        if (buffers_.size() >= most_buffers) retire_buffers();
        Buffer& buffer = buffers_[key];
        buffer.label = model_.label->number;
        buffer.last = transfer;
        const auto add_repeat = [&](const Transfer& repeat) {
            buffer.repeated_ns += repeat.end_ns - repeat.begin_ns;
            model_.claims.add(repeated_cause_, repeat.begin_ns, repeat.end_ns, repeat.gpu);
        };
        if (++buffer.count == 2) buffer.second = transfer;
        if (buffer.count == 3) add_repeat(buffer.second);
        if (buffer.count >= 3) add_repeat(transfer);
    }

    void retire_buffers() {
        for (const auto& [key, buffer] : buffers_) {
            if (buffer.count < 3) continue;
            analysis_.add_row("repeated_copies",
                              {model_.labels[buffer.label].name, fmt::format("{:#x}", key[0]),
                               key[2], buffer.count - 1, buffer.repeated_ns});
            repeats_.emplace_back(buffer.last, buffer.repeated_ns);
        }
        buffers_.clear();
    }

    void on_exposed_copy(const analysis::Gpu& gpu, const analysis::Operation& copy,
                         trace::Stretch when) override {
        if (copy.meaning != KEEL_MEANING_COPY) return;
        if (copy.label >= exposed_ns_.size()) exposed_ns_.resize(copy.label + 1);
        const uint64_t ns = model_.unrecorded.recorded_ns(when.begin_ns, when.end_ns);
        exposed_ns_[copy.label] += ns;
        model_.claims.blame(exposed_cause_, copy.stack, ns);
        model_.claims.add(exposed_cause_, when.begin_ns, when.end_ns, gpu.number);
    }

    static void find_repeats(Conclusion run) {
        run.checked("repeated copies");
        const std::vector<Conclusion::Row> rows = run.rows("repeated_copies");
        if (rows.empty()) return;
        run.finding({.kind = "repeated_copy",
                     .cause = "repeated",
                     .what = "the program repeats a copy " +
                             run.count(run.sum("repeated_copies", "count"), "time") +
                             ", with the same source, destination and size",
                     .where = fmt::format(
                         "{} of {} at {}{}", rows[0]["name"].text(),
                         run.format(rows[0]["size_bytes"], KEEL_UNIT_BYTES), rows[0]["src"].text(),
                         rows.size() > 1 ? fmt::format(" and {} more", rows.size() - 1) : ""),
                     .advice = "if the data does not change between the copies, copy it once and "
                               "keep it on the GPU (in OpenMP, use a target data region)",
                     .precedence = repeated_copy});
    }

    Analysis analysis_;
    ProcessModel& model_;
    uint32_t exposed_cause_;
    uint32_t repeated_cause_;
    std::map<Key, Route> routes_;       // by label, source and destination
    std::map<Key, Buffer> buffers_;     // by both addresses and size
    std::vector<uint64_t> exposed_ns_;  // by label
    /// The last copy of each repeated buffer. Its launch can only be looked up after the pass.
    std::vector<std::pair<Transfer, uint64_t>> repeats_;
};

}  // namespace
}  // namespace keel::parts::gpu_copies

KEEL_PART_OF_REPORT(gpu_copies, Copies, 0)
