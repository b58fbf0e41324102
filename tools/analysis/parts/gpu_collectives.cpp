// NCCL's and RCCL's kernels in a trace that has no ranks to compare, such as one rank's profile.
// With ranks, their own analyser tells the waits from the transfers.
#include "parts/part.hpp"

namespace keel::parts::gpu_collectives {
namespace {

constexpr std::span<const keel_table> tables;
/// That of the ranks' own finding of this kind.
constexpr int32_t collectives = 20;
constexpr const char* cause_name = "communicating";

class GpuCollectives : public WithoutEvents {
public:
    static constexpr uint32_t states = KEEL_STATE_BIT(KEEL_STATE_GPU_COMMUNICATION);

    explicit GpuCollectives(Analysis analysis) : analysis_(analysis), model_(model_of(analysis)) {}

    void on_state(const keel_stretch& stretch) {
        const auto gpu = std::ranges::find(model_.gpus, stretch.agent, &analysis::Gpu::agent);
        if (gpu == model_.gpus.end()) return;
        if (!cause_) cause_ = analysis_.cause(cause_name);
        model_.claims.add(*cause_, stretch.begin_ns, stretch.end_ns, gpu->number);
    }

    static void conclude(Conclusion run) {
        if (run.rows("ranks").size() >= 2 || run.sum("states", "communication_ns") == 0) return;
        run.finding(
            {.kind = "communication",
             .cause = cause_name,
             .what = "the GPU runs only communication kernels during this time; the trace lacks "
                     "the other ranks, so it cannot show how much of that is waiting for them",
             .where = "NCCL's or RCCL's kernels",
             .advice = "overlap the communication with computation, or send less data; to find a "
                       "late rank, "
                       "import all ranks' torch.profiler files, or record them with keel run",
             .precedence = collectives});
    }

private:
    Analysis analysis_;
    ProcessModel& model_;
    std::optional<uint32_t> cause_;
};

}  // namespace
}  // namespace keel::parts::gpu_collectives

KEEL_PART_OF_REPORT(gpu_collectives, GpuCollectives, KEEL_ANALYSER_EVERY_PROCESS)
