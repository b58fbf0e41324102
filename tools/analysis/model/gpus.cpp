#include "model/gpus.hpp"

#include <utility>

namespace keel::analysis {
namespace {

class Sweeper {
public:
    Sweeper(Gpu& gpu, const GpuSweep& context)
        : gpu_(gpu),
          context_(context),
          timeline_(context.state_sink, 0, gpu.agent, context.life.begin_ns) {}

    void add(Operation next) {
        const LaunchRanges ranges = context_.activities.ranges_of(next.launcher);
        next.range = context_.activities.tree.nodes()[ranges.nodes[0]].label;
        next.stack = context_.stacks.for_user(
            next.stack != nullptr ? next.stack : context_.stacks.numbered(ranges.stack), next.tid,
            ranges.launched_ns, context_.activities);
        if (gpu_.agent != KEEL_NONE && next.is_open == 0) {
            run_until(next.begin_ns);
            if (now_ns_ < next.begin_ns) idle_until(next.begin_ns, &next);
            start(next);
        }
        for (GpuObserver* observer : context_.observers) observer->on_operation(gpu_, next, ranges);
    }

    void finish() {
        if (gpu_.agent == KEEL_NONE) return;
        run_until(UINT64_MAX);
        if (!context_.is_idle_at_the_end) spend(KEEL_STATE_NOT_RECORDED, context_.life.end_ns);
        idle_until(context_.life.end_ns, nullptr);
        timeline_.end_stretch();
        gpu_.times = timeline_.times();
    }

private:
    void start(const Operation& next) {
        if (next.meaning == KEEL_MEANING_KERNEL) {
            kernels_end_ns_ = std::max(kernels_end_ns_, next.end_ns);
        } else if (next.meaning == KEEL_MEANING_COMMUNICATION) {
            communication_end_ns_ = std::max(communication_end_ns_, next.end_ns);
        } else if (next.end_ns > copy_.end_ns) {
            copy_ = next;
        }
        if (next.end_ns >= last_.end_ns) last_ = next;
    }

    /// Moves through the work that has begun, up to `ns` or until there is none.
    void run_until(uint64_t ns) {
        spend(KEEL_STATE_GPU_KERNEL, std::min(ns, kernels_end_ns_));
        spend(KEEL_STATE_GPU_COMMUNICATION, std::min(ns, communication_end_ns_));
        const Stretch alone{now_ns_, std::min(ns, copy_.end_ns)};
        if (alone.end_ns <= alone.begin_ns) return;
        for (GpuObserver* observer : context_.observers)
            observer->on_exposed_copy(gpu_, copy_, alone);
        spend(KEEL_STATE_GPU_COPY, alone.end_ns);
    }

    /// Work that was launched in a hole is not recorded. So after one, the GPU is not known to be
    /// idle until it has run something that is.
    void idle_until(uint64_t ns, const Operation* next) {
        const uint64_t known_ns =
            std::min({ns, context_.unrecorded.recorded_until(now_ns_), gpu_.stuck_since_ns});
        const bool is_trusted =
            (context_.state_sink.distrusted & KEEL_STATE_BIT(KEEL_STATE_GPU_IDLE)) == 0;
        if (known_ns == ns && is_trusted && next != nullptr && last_.end_ns != 0)
            for (GpuObserver* observer : context_.observers) observer->on_idle(gpu_, last_, *next);
        spend(KEEL_STATE_GPU_IDLE, known_ns);
        spend(KEEL_STATE_NOT_RECORDED, ns);
    }

    void spend(uint32_t state, uint64_t end_ns) {
        if (end_ns <= now_ns_) return;
        const uint64_t begin_ns = std::max(std::exchange(now_ns_, end_ns), context_.life.begin_ns);
        end_ns = std::min(end_ns, context_.life.end_ns);
        if (context_.unrecorded.holes().empty()) return timeline_.spend(state, end_ns);
        context_.unrecorded.split(
            begin_ns, end_ns, [&](uint64_t from_ns, uint64_t to_ns, bool is_recorded) {
                timeline_.spend(is_recorded ? state : uint32_t{KEEL_STATE_NOT_RECORDED}, to_ns);
                if (!is_recorded && state != KEEL_STATE_NOT_RECORDED)
                    gpu_.busy_in_holes_ns += to_ns - from_ns;
            });
    }

    Gpu& gpu_;
    const GpuSweep& context_;
    Timeline timeline_;
    uint64_t now_ns_ = 0;
    uint64_t kernels_end_ns_ = 0;
    uint64_t communication_end_ns_ = 0;
    Operation copy_{};  // the copy, and the operation of any kind, that ends last so far
    Operation last_{};
};

}  // namespace

void sweep(Gpu& gpu, const GpuSweep& context) {
    Sweeper sweeper(gpu, context);
    gpu.operations.drain([&](const Operation& next) { sweeper.add(next); });
    sweeper.finish();
}

}  // namespace keel::analysis
