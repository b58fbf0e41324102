// The states of one thread or GPU, as time moves on.
#pragma once

#include <keel/ext/analysis.h>

#include <array>
#include <functional>

namespace keel::analysis {

using StateTimes = std::array<uint64_t, KEEL_STATE_COUNT>;

/// Who is told of a process's stretches, and which states cannot be believed in it.
struct StateSink {
    uint32_t wanted = 0;  ///< KEEL_STATE_BIT of each
    uint32_t distrusted = 0;
    std::function<void(const keel_stretch&)> tell;
};

class Timeline {
public:
    Timeline(const StateSink& state_sink, uint32_t tid, uint64_t agent, uint64_t begin_ns)
        : state_sink_(&state_sink),
          stretch_{sizeof(keel_stretch), 0, begin_ns, begin_ns, agent, tid} {}

    /// It has been in `state` from now until `end_ns`, which may be no later.
    void spend(uint32_t state, uint64_t end_ns) {
        if (end_ns <= stretch_.end_ns) return;
        if ((state_sink_->distrusted & KEEL_STATE_BIT(state)) != 0) state = KEEL_STATE_NOT_RECORDED;
        if (state != stretch_.state) end_stretch();
        stretch_.state = state;
        times_[state] += end_ns - stretch_.end_ns;
        stretch_.end_ns = end_ns;
    }
    /// Tells of the stretch so far, unless it goes on in `next_state`.
    void change_to(uint32_t next_state) {
        if (next_state != stretch_.state) end_stretch();
    }
    void end_stretch() {
        if ((state_sink_->wanted & KEEL_STATE_BIT(stretch_.state)) != 0 &&
            stretch_.end_ns > stretch_.begin_ns)
            state_sink_->tell(stretch_);
        stretch_.begin_ns = stretch_.end_ns;
    }

    [[nodiscard]] uint64_t now_ns() const { return stretch_.end_ns; }
    [[nodiscard]] const StateTimes& times() const { return times_; }

private:
    const StateSink* state_sink_;
    keel_stretch stretch_;
    StateTimes times_{};
};

}  // namespace keel::analysis
