// Lines that allocate or free memory again and again, while the GPU has nothing to do. To free
// memory also waits for all of the GPU's work, so the GPU then idles until the next launch.
#include <keel/cpp/leaders.hpp>

#include "code/lines.hpp"
#include "parts/part.hpp"

namespace keel::parts::gpu_allocations {
namespace {

using namespace column;
using analysis::CallRole;

constexpr keel_column columns[] = {key("location", "line"), name("name", "call"),
                                   count("count", "calls"), time("idle_ns", "GPU idle")};
constexpr keel_table tables[] = {
    table({"gpu_allocations", "Allocating and freeing in a loop, while the GPU was idle", columns,
           "idle_ns", 14})};

/// A line must make at least this many calls to count as a loop.
constexpr uint64_t least_calls = 10;

class GpuAllocations : public WithoutEvents, analysis::GpuObserver {
public:
    explicit GpuAllocations(Analysis analysis)
        : analysis_(analysis), model_(model_of(analysis)), cause_(analysis.cause("in a loop")) {
        model_.gpu_observers.push_back(this);
    }

    void end_process() const {
        for (const auto& [place, calls] : by_place_) {
            if (calls.count < least_calls) continue;
            const keel_stack* stack = model_.launch_stacks.numbered(place.first);
            model_.claims.blame(cause_, stack, calls.idle_ns);
            analysis_.add_row("gpu_allocations",
                              {stack != nullptr ? Cell(analysis::subject_of(*stack)->text) : Cell(),
                               model_.labels[place.second].name, calls.count, calls.idle_ns});
        }
    }

    static void conclude(Conclusion run) {
        if (run.rows("gpu_allocations").empty()) return;
        run.finding(
            {.kind = "frequent_allocation",
             .cause = "in a loop",
             .what = "the GPU is idle while a loop makes " +
                     run.count(run.sum("gpu_allocations", "count"), "call") +
                     " to allocate and free memory",
             .where = "in " + leaders(run, "gpu_allocations", "name", "idle_ns"),
             .advice = "allocate once before the loop and reuse the memory, or use a memory pool",
             .precedence = frequent_allocation});
    }

private:
    struct Calls {
        uint64_t count = 0;
        uint64_t idle_ns = 0;
        uint64_t last_begin_ns = 0;
        std::vector<std::pair<trace::Stretch, uint32_t>> unclaimed;  ///< each with its GPU
    };

    void on_idle(const analysis::Gpu& gpu, const analysis::Operation& last,
                 const analysis::Operation& next) override {
        model_.activities->of_thread(next.tid).walk(
            last.end_ns, next.begin_ns,
            [&](uint64_t begin_ns, uint64_t end_ns, const analysis::Activity& activity) {
                const CallRole role = model_.labels[activity.call].role;
                if (role == CallRole::allocates || role == CallRole::frees)
                    add(activity, {begin_ns, end_ns}, gpu.number);
            });
    }

    void add(const analysis::Activity& call, trace::Stretch when, uint32_t gpu) {
        const uint64_t ns = model_.unrecorded.recorded_ns(when.begin_ns, when.end_ns);
        if (ns == 0) return;
        Calls& calls = by_place_[{call.stack, call.call}];
        calls.count += std::exchange(calls.last_begin_ns, call.begin_ns) != call.begin_ns;
        calls.idle_ns += ns;
        calls.unclaimed.emplace_back(when, gpu);
        if (calls.count < least_calls) return;
        for (const auto& [stretch, number] : calls.unclaimed)
            model_.claims.add(cause_, stretch.begin_ns, stretch.end_ns, number);
        calls.unclaimed.clear();
    }

    Analysis analysis_;
    ProcessModel& model_;
    uint32_t cause_;
    std::map<std::pair<uint32_t, uint32_t>, Calls> by_place_;  // by the stack and the call's label
};

}  // namespace
}  // namespace keel::parts::gpu_allocations

KEEL_PART_OF_REPORT(gpu_allocations, GpuAllocations, KEEL_ANALYSER_EVERY_PROCESS)
