// How busy each GPU was, its kernels, and the operations that never finished or were not timed.
#include <set>

#include "parts/part.hpp"

namespace keel::parts::gpu_time {
namespace {

using namespace column;
using analysis::Gpu;
using analysis::Operation;

constexpr keel_column gpu_columns[] = {
    key("agent", "device"),
    key("process_label", "process"),
    key("process"),
    count("kernels", "kernels"),
    count("copies", "copies"),
    time("kernel_ns", "in kernels"),
    time("busy_ns", "busy"),
    ratio("busy_fraction", "of the recorded time", KEEL_UNIT_FRACTION, "busy_ns", "recorded_ns"),
    time("recorded_ns").unseen(),
    time("unrecorded_busy_ns").unseen()};
constexpr keel_column kernel_columns[] = {
    name("name", "kernel"),
    count("count", "count"),
    durations("total_ns", "total"),
    ratio("fraction", "share", KEEL_UNIT_FRACTION, "total_ns"),
    ratio("mean_ns", "mean", KEEL_UNIT_NS, "total_ns", "count"),
    percentile("min_ns", nullptr, 0),
    percentile("p50_ns", "median", 0.5),
    percentile("p99_ns", nullptr, 0.99),
    percentile("max_ns", "max", 1)};
constexpr keel_column unfinished_columns[] = {count("count"), most("age_ns", nullptr, KEEL_UNIT_NS),
                                              at_most("oldest", nullptr, KEEL_UNIT_TEXT, "age_ns")};
constexpr keel_column untimed_columns[] = {name("name", "name"), count("count", "count")};
constexpr keel_table tables[] = {
    table({"gpu_time", "GPU time", gpu_columns, "busy_ns", 10, KEEL_TABLE_IN_SUMMARY}),
    table({"kernels", "GPU kernels", kernel_columns, "total_ns", 11, KEEL_TABLE_IN_SUMMARY}),
    table({"untimed_operations", "GPU kernels and copies without times", untimed_columns, "count",
           13, KEEL_TABLE_IN_SUMMARY}),
    table({.key = "unfinished_operations",
           .columns = unfinished_columns,
           .flags = KEEL_TABLE_PRIVATE})};

class GpuTime : analysis::GpuObserver {
public:
    static uint32_t wants(const keel_schema& schema) {
        return analysis::may_run_on_gpu(schema) ? KEEL_WANT_OPEN : 0;
    }

    explicit GpuTime(Analysis analysis) : analysis_(analysis), model_(model_of(analysis)) {
        model_.gpu_observers.push_back(this);
    }

    void on_event(const keel_event& event, const keel_moment& /*moment*/) {
        if ((event.flags & KEEL_EVENT_UNTIMED) == 0) return;
        ++untimed_[model_.label->number];
        untimed_agents_.insert(number_at(event, model_.plan.types[event.type].gpu.gpu, KEEL_NONE));
    }

    void end_process() const {
        for (const Gpu& gpu : model_.gpus) {
            const bool is_unknown =
                gpu.kernels + gpu.copies == 0 && untimed_agents_.contains(gpu.agent);
            if (is_real_gpu(analysis_, gpu) && analysis_->begin_ns < analysis_->end_ns &&
                !is_unknown)
                add_gpu(gpu);
        }
        for (const auto& [label, count] : untimed_)
            analysis_.add_row("untimed_operations", {model_.labels[label].name, count});
        for (size_t number = 1; number < model_.labels.size(); ++number) {
            const analysis::Label& label = model_.labels[number];
            if (label.durations.count() != 0 &&
                analysis::runs_on_gpu(label.meaning, label.schema->shape) &&
                label.meaning != KEEL_MEANING_COPY && label.meaning != KEEL_MEANING_FILL)
                analysis::Session::of(analysis_.get())
                    .add_row_of("kernels",
                                {label.name, label.durations.count(), label.durations.total()},
                                label.durations);
        }
    }

    static void conclude(Conclusion run) {
        if (const uint64_t ns = run.sum("gpu_time", "unrecorded_busy_ns"))
            run.footer("gpu_time",
                       "GPU work that continued after recording was paused took another " +
                           run.time(ns) + ", which only the tables of kernels and copies count.");
        else
            note_overlap(run);
        if (const uint64_t count = run.sum("untimed_operations", "count")) {
            run.gap(run.count(count, "GPU operation") + " ran without usable times");
            for (const char* key : {"gpu_time", "kernels"})
                run.footer(key,
                           "Work without times is left out, so the real totals may be higher.");
        }
        for (const Conclusion::Row& row : run.rows("unfinished_operations"))
            run.notice(run.count(row["count"].integer(), "GPU operation") +
                       " had not finished when the trace ended; the oldest is " +
                       row["oldest"].text());
    }

private:
    static void note_overlap(Conclusion run) {
        const uint64_t total_ns = run.sum("kernels", "total_ns");
        const uint64_t running_ns = run.sum("gpu_time", "kernel_ns");
        if (running_ns != 0 && total_ns > running_ns + running_ns / 100)
            run.footer("kernels", "Some kernels ran at the same time, so their times add up to " +
                                      run.time(total_ns) +
                                      ", although the GPU ran kernels for only " +
                                      run.time(running_ns) + ".");
    }

    void add_gpu(const Gpu& gpu) const {
        const uint64_t kernel_ns =
            gpu.times[KEEL_STATE_GPU_KERNEL] + gpu.times[KEEL_STATE_GPU_COMMUNICATION];
        analysis_.add_row(
            "gpu_time",
            {analysis_.agent_name(gpu.agent), label_of(analysis_.process()),
             analysis_.process().key, gpu.kernels, gpu.copies, kernel_ns,
             kernel_ns + gpu.times[KEEL_STATE_GPU_COPY],
             analysis_.recorded_ns(analysis_->begin_ns, analysis_->end_ns), gpu.busy_in_holes_ns});
    }

    void on_operation(const Gpu& gpu, const Operation& operation,
                      const analysis::LaunchRanges& /*ranges*/) override {
        if (operation.is_open == 0 || !model_.is_in_window(operation.begin_ns, UINT64_MAX)) return;
        const uint64_t end_ns = model_.facts.life.end_ns;
        const std::string where =
            gpu.agent != KEEL_NONE ? std::string(" on ") + analysis_.agent_name(gpu.agent) : "";
        analysis_.add_row("unfinished_operations",
                          {1, end_ns - std::min(end_ns, operation.begin_ns),
                           fmt::format("the {} {}{}", operation.is_kernel() ? "kernel" : "copy",
                                       model_.labels[operation.label].name, where)});
    }

    Analysis analysis_;
    ProcessModel& model_;
    std::map<uint32_t, uint64_t> untimed_;  // by label
    std::set<uint64_t> untimed_agents_;
};

}  // namespace
}  // namespace keel::parts::gpu_time

KEEL_PART_OF_REPORT(gpu_time, GpuTime, KEEL_ANALYSER_EVERY_PROCESS)
