// Lines that wait for the GPU again and again. Each wait empties the GPU's queue, so the GPU idles
// until the host has woken up and launched the next operation.
#include "code/lines.hpp"
#include "parts/part.hpp"

namespace keel::parts::gpu_waits {
namespace {

using namespace column;

constexpr keel_column columns[] = {key("location", "line"), name("name", "call"),
                                   count("count", "waits"), time("idle_ns", "GPU idle")};
constexpr keel_table tables[] = {
    table({"gpu_waits", "Waits after which the GPU was briefly idle", columns, "idle_ns", 14})};

/// In a longer idle period the host has work of its own, which would remain without the wait.
constexpr uint64_t longest_idle_ns = 500'000;
/// A line must wait at least this often to get a finding.
constexpr uint64_t least_waits = 100;

class GpuWaits : public WithoutEvents, analysis::GpuObserver {
public:
    explicit GpuWaits(Analysis analysis) : analysis_(analysis), model_(model_of(analysis)) {
        model_.gpu_observers.push_back(this);
    }

    void end_process() const {
        for (const auto& [place, waits] : by_place_) {
            const keel_stack& stack = *place.first;
            model_.claims.blame(waits.cause, &stack, waits.idle_ns);
            analysis_.add_row("gpu_waits",
                              {analysis::subject_of(stack)->text, model_.labels[place.second].name,
                               waits.count, waits.idle_ns});
        }
    }

    static void conclude(Conclusion run) {
        std::map<std::string, std::pair<uint64_t, std::string>> by_line;  // a count and a call
        for (const Conclusion::Row& row : run.rows("gpu_waits"))
            by_line.try_emplace(row["location"].text(), 0, row["name"].text())
                .first->second.first += row["count"].integer();
        for (const auto& [line, waits] : by_line)
            if (waits.first >= least_waits)
                run.finding({.kind = "frequent_waits",
                             .cause = line,
                             .what = fmt::format("one line waits for the GPU {}, and each time the "
                                                 "GPU runs out of work",
                                                 run.count(waits.first, "time")),
                             .where = "in " + waits.second,
                             .advice = "wait only once, after the loop, and keep the values on the "
                                       "GPU until then; in PyTorch, .item(), .cpu() and printing a "
                                       "tensor each wait for the GPU",
                             .precedence = frequent_waits});
    }

private:
    struct Waits {
        uint32_t cause = 0;
        uint64_t count = 0;
        uint64_t idle_ns = 0;
    };

    void on_idle(const analysis::Gpu& gpu, const analysis::Operation& last,
                 const analysis::Operation& next) override {
        if (next.stack == nullptr || next.begin_ns - last.end_ns > longest_idle_ns) return;
        analysis::Activities& activities = *model_.activities;
        const keel_stack* stack = nullptr;
        uint32_t call = 0;
        activities.of_thread(next.tid).walk(
            last.end_ns, next.begin_ns,
            [&](uint64_t begin_ns, uint64_t /*end_ns*/, const analysis::Activity& activity) {
                if (call != 0 || model_.labels[activity.call].meaning != KEEL_MEANING_GPU_WAIT)
                    return;
                call = activity.call;
                stack = model_.launch_stacks.for_user(model_.launch_stacks.numbered(activity.stack),
                                                      next.tid, begin_ns, activities);
            });
        if (stack == nullptr || stack->count == 0) return;
        const uint64_t ns = model_.unrecorded.recorded_ns(last.end_ns, next.begin_ns);
        if (ns == 0) return;
        const auto [entry, is_new] = by_place_.try_emplace({stack, call});
        Waits& waits = entry->second;
        if (is_new) waits.cause = analysis_.cause(analysis::subject_of(*stack)->text);
        ++waits.count;
        waits.idle_ns += ns;
        model_.claims.add(waits.cause, last.end_ns, next.begin_ns, gpu.number);
    }

    Analysis analysis_;
    ProcessModel& model_;
    std::map<std::pair<const keel_stack*, uint32_t>, Waits> by_place_;  // a stack and its call
};

}  // namespace
}  // namespace keel::parts::gpu_waits

KEEL_PART_OF_REPORT(gpu_waits, GpuWaits, KEEL_ANALYSER_EVERY_PROCESS)
