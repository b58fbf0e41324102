// One thread's spans become its states: the innermost span that has a state decides.
#pragma once

#include "model/activities.hpp"
#include "model/timeline.hpp"
#include "model/unrecorded.hpp"
#include "path/step_writer.hpp"

namespace keel::analysis {

inline constexpr uint32_t no_state = KEEL_STATE_COUNT;

constexpr uint32_t state_of(uint32_t meaning) {
    switch (meaning) {
        case KEEL_MEANING_WORK:
            return KEEL_STATE_COMPUTING;
        case KEEL_MEANING_CALL:
        case KEEL_MEANING_CODE_LOAD:
        case KEEL_MEANING_COMMUNICATION_SET_UP:
        case KEEL_MEANING_REGION:
            return KEEL_STATE_OVERHEAD;
        case KEEL_MEANING_GPU_WAIT:
            return KEEL_STATE_WAITING_FOR_GPU;
        case KEEL_MEANING_THREAD_WAIT:
            return KEEL_STATE_WAITING_FOR_THREAD;
        case KEEL_MEANING_TASK_WAIT:
            return KEEL_STATE_WAITING_FOR_TASK;
        case KEEL_MEANING_LOCK_WAIT:
            return KEEL_STATE_WAITING_FOR_LOCK;
        case KEEL_MEANING_COMMUNICATION:
            return KEEL_STATE_WAITING_FOR_RANK;
        case KEEL_MEANING_SYSTEM_WAIT:
            return KEEL_STATE_WAITING_FOR_SYSTEM;
        default:
            return no_state;
    }
}

constexpr bool is_gpu_call(uint32_t meaning) {
    return meaning == KEEL_MEANING_CALL || meaning == KEEL_MEANING_CODE_LOAD ||
           meaning == KEEL_MEANING_GPU_WAIT;
}

/// Whether such a span is what a thread "is in" while a GPU waits for it.
constexpr bool is_activity(uint32_t meaning) {
    return is_gpu_call(meaning) || meaning == KEEL_MEANING_REGION ||
           meaning == KEEL_MEANING_COMMUNICATION || meaning == KEEL_MEANING_COMMUNICATION_SET_UP ||
           meaning == KEEL_MEANING_SYSTEM_WAIT;
}

/// Outside its spans the main thread runs the program's own code. Of another thread nothing is
/// known there, since it may as well be asleep.
class Thread {
public:
    /// A span that has begun, and what holds while it is the innermost.
    struct Frame {
        keel_id id = 0;
        uint64_t begin_ns = 0;
        keel_id cause = 0;  ///< these four as in Activity
        uint32_t call = 0;
        uint32_t range = 0;
        uint32_t stack = 0;
        uint32_t label = 0;  ///< 0 unless it is an activity or a range
        uint8_t meaning = KEEL_MEANING_PLAIN;
        uint8_t state = KEEL_STATE_NOT_RECORDED;
        uint16_t regions = 0;  ///< around it on this thread, itself included
        StepWriter::Doing doing = {};
    };

    /// `activities` and `step_writer` are null if nobody will ask for them.
    Thread(uint32_t thread_id, uint32_t thread_number, bool main, uint64_t begin_ns,
           const Unrecorded& unrecorded, const StateSink& state_sink, Activities* activities,
           StepWriter* step_writer)
        : tid(thread_id),
          number(thread_number),
          is_main(main),
          timeline(state_sink, thread_id, KEEL_NONE, unrecorded.clip(begin_ns)),
          steps(step_writer),
          unrecorded_(unrecorded),
          next_hole_(unrecorded.first_after(begin_ns)),
          is_known_(next_hole_ == 0 || (main && unrecorded.holes()[next_hole_ - 1].ends_cleanly)),
          activities_(activities),
          log_(activities != nullptr ? &activities->of_thread(thread_id) : nullptr) {
        frames_.push_back(
            {.state = static_cast<uint8_t>(main ? KEEL_STATE_COMPUTING : KEEL_STATE_NOT_RECORDED)});
        frames_[0].doing = {.kind = main ? Step::computing : Step::between_spans};
        find_next_hole();
        note_step(next_hole_ != 0 ? unrecorded.holes()[next_hole_ - 1].end_ns : 0);
    }

    /// `label` is null unless the span is an activity or a range.
    void begin(const keel_event& event, uint32_t meaning, const Label* label) {
        advance(event.begin_ns);
        Frame& frame = frames_.emplace_back(frames_.back());
        const bool is_outermost = frames_.size() == 2;
        frame.id = event.id;
        frame.begin_ns = event.begin_ns;
        frame.label = label != nullptr ? label->number : 0;
        if (event.stack != 0) last_stack_ = frame.stack = event.stack;
        frame.meaning = static_cast<uint8_t>(meaning);
        if (meaning == KEEL_MEANING_REGION && frame.regions++ == 0) count_regions(std::minus());
        if ((event.flags & KEEL_EVENT_CAUSED) != 0) frame.cause = event.parent;
        if (const uint32_t state = state_of(meaning); state != no_state)
            frame.state = static_cast<uint8_t>(state);
        else if (is_outermost)
            frame.state = KEEL_STATE_COMPUTING;
        // After a hole, a worker may be inside a region that it was not seen to enter.
        is_known_ |= is_main || meaning == KEEL_MEANING_WORK || is_outermost;
        if (log_ != nullptr) log_begin(frame);
        if (steps != nullptr) steps->enter(frame.doing, meaning, label, event.stack);
        note_step(unclipped_ns_);
        timeline.change_to(state());
    }

    /// For a span that has ended, and whose begin was not announced.
    void add_unannounced(const keel_event& event) {
        if (is_main || frames_.size() != 1) return;
        if (log_ != nullptr || next_hole_ns_ != UINT64_MAX || !is_known_) {
            begin(event, KEEL_MEANING_PLAIN, nullptr);
            return end_innermost(event.end_ns);
        }
        advance(event.begin_ns);
        // As steps, such spans would cost more than all else that is done with them.
        unclipped_ns_ = std::max(unclipped_ns_, event.end_ns);
        timeline.spend(KEEL_STATE_COMPUTING, unrecorded_.clip(unclipped_ns_));
    }

    /// Null if that span's begin was not announced.
    [[nodiscard]] const Frame* innermost_if(keel_id id) const {
        return frames_.back().id == id && frames_.size() > 1 ? &frames_.back() : nullptr;
    }

    void end_innermost(uint64_t ns) {
        advance(ns);
        const Frame& outer = frames_[frames_.size() - 2];
        if (frames_.back().regions != 0 && outer.regions == 0) {
            count_regions(std::plus());
            has_regions_ = true;
        }
        if (log_ != nullptr && !is_same_activity(outer, frames_.back())) log(outer, last_id_ + 1);
        if (steps != nullptr) steps->leave(frames_.back().doing, outer.doing, unclipped_ns_);
        frames_.pop_back();
        note_step(unclipped_ns_);
        timeline.change_to(state());
    }

    void advance(uint64_t ns) {
        unclipped_ns_ = std::max(unclipped_ns_, ns);
        if (unclipped_ns_ >= next_hole_ns_) [[unlikely]]
            cross_holes();
        timeline.spend(state(), unrecorded_.clip(unclipped_ns_));
    }

    /// The outermost first, after one that stands for no span.
    [[nodiscard]] const std::vector<Frame>& frames() const { return frames_; }
    /// The time of its latest begin or end, which may be outside the window.
    [[nodiscard]] uint64_t latest_ns() const { return unclipped_ns_; }

    /// Its computing outside parallel regions, if it began any. All of those must have ended.
    [[nodiscard]] std::optional<uint64_t> serial_ns() const {
        return has_regions_ ? std::optional(outside_regions_ns(KEEL_STATE_COMPUTING))
                            : std::nullopt;
    }
    /// For one of `serial_states`, while it is in no region.
    [[nodiscard]] uint64_t outside_regions_ns(uint32_t state) const {
        return timeline.times()[state] - std::min(timeline.times()[state], in_regions_ns_[state]);
    }
    static constexpr std::array serial_states{KEEL_STATE_COMPUTING, KEEL_STATE_OVERHEAD,
                                              KEEL_STATE_WAITING_FOR_GPU,
                                              KEEL_STATE_WAITING_FOR_RANK};

    const uint32_t tid;
    const uint32_t number;
    const bool is_main;
    Timeline timeline;
    StepWriter* const steps;
    trace::SampleCursor samples;

private:
    [[nodiscard]] uint32_t state() const {
        return is_known_ ? frames_.back().state : uint32_t{KEEL_STATE_NOT_RECORDED};
    }

    template <class Operation>
    void count_regions(Operation operation) {
        for (const uint32_t each : serial_states)
            in_regions_ns_[each] = operation(in_regions_ns_[each], timeline.times()[each]);
    }

    void note_step(uint64_t ns) {
        if (steps != nullptr)
            steps->change(ns, is_known_ ? frames_.back().doing : StepWriter::Doing());
    }

    void find_next_hole() {
        const auto& holes = unrecorded_.holes();
        next_hole_ns_ = next_hole_ < holes.size() ? holes[next_hole_].begin_ns : UINT64_MAX;
    }

    void cross_holes() {
        for (; next_hole_ < unrecorded_.holes().size() && unclipped_ns_ >= next_hole_ns_;
             find_next_hole()) {
            const Unrecorded::Hole& hole = unrecorded_.holes()[next_hole_];
            timeline.spend(state(), unrecorded_.clip(hole.begin_ns));
            timeline.spend(KEEL_STATE_NOT_RECORDED,
                           unrecorded_.clip(std::min(hole.end_ns, unclipped_ns_)));
            if (unclipped_ns_ < hole.end_ns) return;
            is_known_ = is_main && hole.ends_cleanly;
            note_step(hole.end_ns);
            ++next_hole_;
        }
    }

    static bool is_same_activity(const Frame& a, const Frame& b) {
        return a.call == b.call && a.range == b.range && a.cause == b.cause && a.stack == b.stack;
    }

    void log_begin(Frame& frame) {
        if (trace::id_block_of(frame.id) != trace::id_block_of(last_id_))
            activities_->note_owner(frame.id, *log_);
        last_id_ = std::max(last_id_, frame.id);
        if (frame.call == 0 && is_activity(frame.meaning)) frame.call = frame.label;
        if (frame.meaning == KEEL_MEANING_RANGE) {
            frame.range = activities_->tree.inside(frame.range, frame.label);
            log_->has_ranges = true;
        }
        // An outermost span is logged for its time, which places it in another thread's ranges.
        if (frames_.size() == 2 || !is_same_activity(frame, frames_[frames_.size() - 2]))
            log(frame, last_id_);
    }

    void log(const Frame& frame, keel_id first_id) {
        logged_id_ = std::max(logged_id_, first_id);
        log_->add() = {unclipped_ns_, logged_id_,  frame.cause, frame.call,
                       frame.range,   frame.stack, last_stack_};
    }

    std::vector<Frame> frames_;
    uint64_t unclipped_ns_ = 0;
    const Unrecorded& unrecorded_;
    size_t next_hole_;
    uint64_t next_hole_ns_ = 0;
    bool is_known_;
    bool has_regions_ = false;
    StateTimes in_regions_ns_{};
    Activities* activities_;
    ActivityLog* log_;
    keel_id last_id_ = 0;
    keel_id logged_id_ = 0;
    uint32_t last_stack_ = 0;
};

}  // namespace keel::analysis
