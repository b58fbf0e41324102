// Switches CUPTI's timing of GPU work off during a long pause, since that is most of its cost.
#pragma once

#include <atomic>
#include <mutex>

#include "cupti.hpp"

namespace keel::cuda_tracer {

/// Keel's thread switches timing off, and the first launch that is to be recorded switches it on
/// again. Each of the two writes its own flag before it reads the other's, so one of them always
/// sees the other, and such a launch is never left untimed.
class Timing {
public:
    explicit Timing(const Cupti& cupti) : cupti_(cupti) {}

    /// Call it before each launch that is to be recorded. If it returns false, call switch_on.
    [[nodiscard]] bool keep_on() {
        if (!is_in_use_) is_in_use_ = true;
        return is_on_;
    }

    /// Throws if CUPTI refuses.
    void switch_on() {
        const std::lock_guard lock(switching_);
        if (is_on_) return;
        for (const auto kind : kinds)
            cupti_.check(cupti_.cuptiActivityEnable(kind), "record the GPU's work");
        is_on_ = true;
    }

    /// Call it regularly during a pause. It does nothing if keep_on was called since the last time.
    /// Work that is already queued still gets its times.
    void switch_off_if_unused() {
        const std::lock_guard lock(switching_);
        if (!is_on_.exchange(false)) return;
        if (is_in_use_.exchange(false))
            is_on_ = true;
        else
            for (const auto kind : kinds) cupti_.cuptiActivityDisable(kind);
    }

private:
    static constexpr CUpti_ActivityKind kinds[] = {
        CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
        CUPTI_ACTIVITY_KIND_MEMCPY2, CUPTI_ACTIVITY_KIND_MEMSET};

    const Cupti& cupti_;
    std::mutex switching_;
    std::atomic<bool> is_on_ = false;
    std::atomic<bool> is_in_use_ = false;
};

}  // namespace keel::cuda_tracer
