// Writes the steps of one thread, as its spans begin and end.
#pragma once

#include "path/trail_texts.hpp"

namespace keel::analysis {

class StepWriter {
public:
    /// What a thread does while one span is its innermost.
    struct Doing {
        uint32_t line = 0;
        uint32_t name = 0;
        uint32_t stack = 0;  ///< of a call
        Step::Kind kind = Step::unknown;

        [[nodiscard]] bool is_call() const { return kind >= Step::launch; }
        bool operator==(const Doing&) const = default;
    };

    StepWriter(ThreadTrail& thread, uint32_t thread_track, TrailTexts& texts)
        : track(thread_track), log_(thread.steps), texts_(texts) {}

    /// Turns what holds around a span into what holds inside it.
    void enter(Doing& doing, uint32_t meaning, const Label* label, uint32_t stack) {
        if (doing.is_call()) {
            if (meaning == KEEL_MEANING_CODE_LOAD && current_ == doing)
                log_.tail.back().set_kind(Step::start_up);
            return;
        }
        doing.kind = kind_of(meaning, label, doing.kind);
        if (label != nullptr) doing.name = texts_.of(*label);
        doing.stack = stack;
        if (stack == 0) return;
        const TrailTexts::Line& line = texts_.line(stack);
        // A library's own thread works for whichever line set it going.
        doing.line = line.is_users || track == 0 ? line.text : 0;
        if (line.is_start_up && doing.is_call() && doing.kind < Step::start_up)
            doing.kind = Step::start_up;
    }

    /// A runtime sets itself up in a thread's first call, and loads a kernel in its first launch.
    void leave(const Doing& inner, const Doing& outer, uint64_t ns) {
        constexpr uint64_t shortest_set_up_ns = 1'000'000;
        if (!inner.is_call() || outer.is_call() || inner.kind >= Step::gpu_wait) return;
        const bool is_first_of_line = !std::exchange(texts_.line(inner.stack).was_called, true);
        const bool is_first =
            !std::exchange(has_called_, true) || (is_first_of_line && inner.kind == Step::launch);
        if (is_first && current_ == inner && ns - log_.tail.back().begin_ns >= shortest_set_up_ns)
            log_.tail.back().set_kind(Step::start_up);
    }

    void change(uint64_t ns, const Doing& doing) {
        if (doing == current_) return;
        current_ = doing;
        const uint64_t key = log_.tail.back().key;
        ns = std::max(ns, log_.tail.back().begin_ns);
        (log_.tail.back().begin_ns == ns ? log_.tail.back() : log_.add()) =
            Step{ns, key, doing.line, Step::code_of(doing.kind, doing.name)};
    }

    /// As keel_analysis.waited. `now_ns` is the time of the thread's latest begin or end.
    void name_wait(uint64_t key, uint64_t since_ns, uint64_t now_ns) {
        is_in_team = true;
        std::vector<Step>& tail = log_.tail;
        if (tail.size() < 2 || tail.back().begin_ns != now_ns) return;
        if (since_ns < now_ns) {
            Step next = tail.back();
            while (tail.size() > 1 && tail.back().begin_ns >= since_ns) tail.pop_back();
            since_ns = std::max(since_ns, tail.back().begin_ns);
            log_.add() = {since_ns, key, 0, Step::code_of(Step::thread_wait, 0)};
            log_.add() = next;
        }
        Step& wait = tail[tail.size() - 2];
        if (wait.kind() != Step::thread_wait) return;
        tail.back().key = wait.key = key;
        wait.code |= Step::has_key_bit;
    }

    const uint32_t track;
    bool is_in_team = false;
    bool communicates = false;

private:
    Step::Kind kind_of(uint32_t meaning, const Label* label, Step::Kind outer) {
        switch (meaning) {
            case KEEL_MEANING_WORK:
                return Step::computing;
            case KEEL_MEANING_REGION:
                return Step::region;
            case KEEL_MEANING_THREAD_WAIT:
            case KEEL_MEANING_TASK_WAIT:
            case KEEL_MEANING_LOCK_WAIT:
                return Step::thread_wait;
            case KEEL_MEANING_SYSTEM_WAIT:
                return Step::system_wait;
            case KEEL_MEANING_CALL:
                return label == nullptr                    ? Step::other_call
                       : label->role == CallRole::launches ? Step::launch
                       : label->role == CallRole::copies   ? Step::copy
                                                           : Step::other_call;
            case KEEL_MEANING_GPU_WAIT:
                return Step::gpu_wait;
            case KEEL_MEANING_CODE_LOAD:
                return Step::start_up;
            case KEEL_MEANING_COMMUNICATION_SET_UP:
                return std::exchange(has_set_up_, true) || communicates ? Step::shut_down
                                                                        : Step::start_up;
            case KEEL_MEANING_COMMUNICATION:
                communicates = true;
                return Step::communication;
            default:
                return outer == Step::between_spans ? Step::computing : outer;
        }
    }

    PackedLog<Step>& log_;
    TrailTexts& texts_;
    Doing current_;
    bool has_called_ = false;
    bool has_set_up_ = false;
};

}  // namespace keel::analysis
