#include "gate.hpp"

namespace keel::recording {

void Gate::set(control::Reason reason, bool holds) {
    const bool is_resume = reason == control::program || reason == control::command;
    const uint32_t lifted = is_resume ? reason | control::start : reason;
    const uint32_t next = holds ? held_ | reason : held_ & ~lifted;
    if (next == held_) return;

    // In this order, no event begins inside a pause but one that another thread was just making.
    if (held_ == 0) run(false);
    const bool open = is_open();
    const uint64_t now_ns = host_->now_ns();
    if (open) end_pause(now_ns, reason);
    held_ = next;
    if (open) begin_pause(now_ns);
    if (held_ == 0) run(true);
}

bool Gate::take_over(void (*set_recording)(void*, int), void* user) {
    if (set_recording_ != nullptr) return false;
    run(false);
    set_recording_ = set_recording;
    user_ = user;
    run(held_ == 0);
    return true;
}

void Gate::trace_opened() {
    pid_ = getpid();
    pause_ = 0;
    begin_pause(host_->now_ns());
}

void Gate::close() {
    if (is_open()) end_pause(host_->now_ns(), KEEL_NONE);
    pid_ = 0;
}

void Gate::run(bool recording) const {
    if (set_recording_ != nullptr)
        set_recording_(user_, recording ? 1 : 0);
    else if (keel_context* main = contexts_->main())
        (recording ? contexts_->start : contexts_->stop)(main);
}

void Gate::begin_pause(uint64_t now_ns) {
    if (held_ == 0) return;
    if (pauses_ == nullptr && set_recording_ == nullptr) {
        static constexpr const char* own[] = {"recording.paused", nullptr};
        const keel_context_config config{
            .size = sizeof(keel_context_config), .sink = KEEL_SINK_TRACE, .include = own};
        pauses_ = contexts_->create(host_.get(), &config);
        if (pauses_ != nullptr) contexts_->start(pauses_);
    }
    pause_ = Event<pause_event>::emit({.phase = KEEL_PHASE_BEGIN,
                                       .parent = KEEL_PARENT_NONE,
                                       .begin_ns = now_ns,
                                       .tid = static_cast<uint32_t>(pid_)},
                                      held_, none);
}

void Gate::end_pause(uint64_t now_ns, uint64_t ended_by) {
    if (pause_ == 0) return;
    Event<pause_event>::emit({.phase = KEEL_PHASE_END, .id = pause_, .end_ns = now_ns}, held_,
                             ended_by);
    pause_ = 0;
}

}  // namespace keel::recording
