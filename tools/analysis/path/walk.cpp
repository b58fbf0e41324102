#include "path/walk.hpp"

#include "path/gpu_causes.hpp"
#include "path/process_order.hpp"

namespace keel::analysis {
namespace {

/// A launch, or waking from a wait, takes up to this. A longer delay with no known cause is a wait
/// for something that the trace does not show.
constexpr uint64_t longest_latency_ns = 500'000;

class Walk {
public:
    Walk(const RunTrails& run, RankLinks& links, Breakdown& breakdown, const PathListener& listener)
        : run_(run),
          links_(links),
          breakdown_(breakdown),
          listener_(listener),
          process_order_(run) {}

    void run() {
        const std::optional<ProcessOrder::Step> last = process_order_.before(UINT64_MAX, -1);
        const uint64_t end_ns = std::max(run_.recorded.back().end_ns, last ? last->ns : 0);
        enter({last ? last->process : 0}, end_ns);
        if (last) elder_ = process_order_.older_process_of(last->process);
        // Only a damaged trace's clocks can take the path forwards.
        for (uint64_t ns = end_ns;
             ns > run_.recorded.front().begin_ns && on_run_clock(now_ns_) <= ns;
             ns = std::min(ns, on_run_clock(now_ns_))) {
            if (now_ns_ <= floor_ns_)
                find_floor();
            else if ((at_.track & stream_bit) != 0)
                along_stream();
            else
                along_thread();
        }
    }

private:
    [[nodiscard]] uint64_t on_run_clock(uint64_t ns) const { return ns + trail_->shift_ns; }
    [[nodiscard]] uint64_t on_own_clock(uint64_t ns) const { return ns - trail_->shift_ns; }

    /// `ns` is on the run's clock.
    void enter(Position position, uint64_t ns) {
        if (trail_ != &run_[position.process]) {
            next_ = {};
            trail_ = &run_[position.process];
            const auto [entry, is_new] = follow_gpus_.try_emplace(trail_);
            if (is_new) entry->second = has_only_gpu_work(*trail_);
            follows_gpu_ = entry->second;
        }
        floor_ns_ = now_ns_ = on_own_clock(ns);
        at_ = position;
        launch_ns_ = 0;
        ++jumps_;
    }

    void change_track(uint32_t track) {
        at_.track = track;
        launch_ns_ = 0;
        ++jumps_;
    }
    /// Links that take no time could lead in a circle.
    [[nodiscard]] bool may_jump() const { return jumps_ < 8; }

    /// Moves back to `begin_ns`, and returns how much of that was recorded.
    uint64_t move_to(uint64_t begin_ns, const Where& where) {
        if (begin_ns >= now_ns_) return 0;
        const Stretch when{on_run_clock(begin_ns), on_run_clock(std::exchange(now_ns_, begin_ns))};
        const uint64_t ns = run_.recorded_ns(when.begin_ns, when.end_ns);
        if (ns != 0 && listener_) listener_(when, at_, where);
        jumps_ = 0;
        return ns;
    }
    void charge(uint64_t begin_ns, const Where& where) {
        if (const uint64_t ns = move_to(begin_ns, where)) breakdown_.add(where, ns);
    }

    /// Finds the start of the recorded stretch that the path is in, or gets it into one.
    void find_floor() {
        if (elder_ && on_run_clock(now_ns_) <= elder_->ns)
            return enter({std::exchange(elder_, {})->process}, on_run_clock(now_ns_));
        const std::vector<Stretch>& recorded = trail_->recorded;
        const auto after = std::ranges::lower_bound(recorded, now_ns_, {}, &Stretch::begin_ns);
        if (after == recorded.begin()) return leave_process();
        if (after[-1].end_ns < now_ns_) {
            charge(after[-1].end_ns, {PathState::not_recorded});
            at_.track = 0;
        }
        floor_ns_ = std::max(after[-1].begin_ns, elder_ ? on_own_clock(elder_->ns) : 0);
    }

    void leave_process() {
        const std::optional<ProcessOrder::Step> earlier =
            process_order_.before(on_run_clock(now_ns_), trail_->rank);
        const uint64_t ns = earlier ? earlier->ns : run_.recorded.front().begin_ns;
        const bool is_starting =
            earlier && earlier->is_other_rank && now_ns_ <= trail_->life.begin_ns;
        const Position next{earlier ? earlier->process : at_.process};
        // That process's clock has room for the earlier time.
        enter(next, on_run_clock(now_ns_));
        charge(on_own_clock(ns), is_starting ? Where{PathState::start_up, false, 0,
                                                     run_.store().intern("starting the ranks")}
                                             : Where{PathState::not_recorded});
    }

    /// The line and the name of a step; or else those of what follows it on the path.
    Where where_of(PathState state, uint64_t line, uint64_t name) {
        const Where own{state, false, trail_->text(line), trail_->text(name)};
        return next_ = {state, false,
                        own.line != 0    ? own.line
                        : at_.track != 0 ? next_.line
                                         : 0,
                        own.name != 0 ? own.name : next_.name};
    }

    /// Follows the rank that ended a wait, if there is one after `begin_ns`.
    bool follow_rank(uint64_t begin_ns, Where where) {
        const RankLink* found =
            links_.find_last(link_cursor_, on_run_clock(begin_ns), on_run_clock(now_ns_),
                             [this](const RankLink& link) { return link.waiter == at_; });
        if (found == nullptr || !may_jump()) return false;
        const RankLink link = *found;
        charge(on_own_clock(link.begin_ns), where);
        if (link.unknown_ns == 0) {
            enter(link.late, link.begin_ns);
        } else {
            where.state = PathState::waiting;
            charge(std::max(floor_ns_, now_ns_ - std::min(now_ns_, link.unknown_ns)), where);
        }
        return true;
    }

    /// Follows the thread or the stream that ended a wait, if there is one after `begin_ns`.
    bool follow_signal(uint64_t begin_ns, uint64_t key, const Where& where) {
        const Signal* signal = trail_->signals.find_last(
            signal_cursor(), begin_ns, now_ns_,
            [&](const Signal& each) { return each.key == key && each.track != at_.track; });
        if (signal == nullptr || !may_jump()) return false;
        const auto track = static_cast<uint32_t>(signal->track);
        charge(signal->begin_ns, where);
        change_track(track);
        return true;
    }

    LogCursor& signal_cursor() {
        if (std::exchange(signal_cursor_.first, trail_) != trail_) signal_cursor_.second = {};
        return signal_cursor_.second;
    }

    void along_stream() {
        const uint32_t index = at_.track & ~stream_bit;
        StreamTrail& stream = *trail_->streams.at(index);
        const StreamStep operation =
            stream.steps.seek<&StreamStep::begin_ns>(stream.by_begin, now_ns_ - 1);
        if (operation.begin_ns == 0) return change_track(0);
        next_ = {};
        Where where =
            where_of(static_cast<PathState>(operation.state), operation.line, operation.name);
        const uint64_t begin_ns = std::max(operation.begin_ns, floor_ns_);
        const Position here = at_;
        if (where.state == PathState::communicating && follow_rank(begin_ns, where) && at_ != here)
            return;
        charge(begin_ns, where);
        if (now_ns_ != operation.begin_ns) return;

        const PathPoint cause = cause_of_operation(*trail_, index);
        if (where.state != PathState::start_up)
            where.state = now_ns_ - cause.ns <= longest_latency_ns ? PathState::launching
                                                                   : PathState::waiting;
        charge(std::max(cause.ns, floor_ns_), where);
        change_track(cause.track);
        if ((cause.track & stream_bit) != 0) return;
        comes_from_gpu_ = true;
        launch_ns_ = now_ns_;
        launch_name_ = where.name;
    }

    void along_thread() {
        // The GPU leads where nothing shows the host's waits for it, and where a profile ends with
        // its work.
        const PathPoint work = follows_gpu_ || now_ns_ >= trail_->life.end_ns
                                   ? last_work_before(*trail_, now_ns_)
                                   : PathPoint();
        if (work.ns == now_ns_ && may_jump()) {
            comes_from_gpu_ = false;
            return change_track(work.track);
        }
        if (follows_gpu_) at_.track = 0;
        ThreadTrail& thread = *trail_->threads.at(at_.track);
        const Step step = thread.steps.seek<&Step::begin_ns>(thread.step_cursor, now_ns_ - 1);
        const uint64_t begin_ns =
            std::max({step.begin_ns, floor_ns_, follows_gpu_ && work.ns < now_ns_ ? work.ns : 0});
        const bool is_launch = std::exchange(comes_from_gpu_, false);
        switch (step.kind()) {
            case Step::unknown:
                return charge(begin_ns, {PathState::not_recorded});
            case Step::between_spans:
                if (hand_back_to_main(thread, step)) return;
                [[fallthrough]];
            case Step::computing:
                return along_own_code(thread, step, begin_ns);
            case Step::region:
                return charge(begin_ns, where_of(PathState::in_runtime, step.line, step.name()));
            case Step::system_wait:
                return charge(begin_ns, where_of(PathState::blocked, step.line, step.name()));
            case Step::thread_wait:
                return along_wait(step, begin_ns,
                                  step.has_key() ? std::optional(step.key) : std::nullopt);
            case Step::gpu_wait:
                return along_wait(
                    step, begin_ns,
                    is_launch ? std::nullopt : std::optional(Signal::gpu_key(at_.track)));
            default:
                return along_call(step, begin_ns, is_launch);
        }
    }

    void along_wait(const Step& step, uint64_t begin_ns, std::optional<uint64_t> key) {
        Where where = where_of(PathState::in_runtime, step.line, step.name());
        if (key && follow_signal(begin_ns, *key, where)) return;
        if (now_ns_ - begin_ns > longest_latency_ns) where.state = PathState::waiting;
        // A worker that was never seen to be set going leads nowhere.
        if (at_.track != 0 && step.begin_ns <= floor_ns_ && step.kind() == Step::thread_wait &&
            may_jump())
            return change_track(0);
        charge(begin_ns, where);
    }

    /// `is_launch` if the path has come from the operation that the call launched.
    void along_call(const Step& step, uint64_t begin_ns, bool is_launch) {
        const Step::Kind kind = step.kind();
        const PathState state = kind == Step::start_up              ? PathState::start_up
                                : kind == Step::communication       ? PathState::communicating
                                : kind == Step::copy                ? PathState::copying
                                : kind == Step::launch || is_launch ? PathState::launching
                                                                    : PathState::in_runtime;
        const Where where = where_of(state, step.line, step.name());
        if (kind >= Step::start_up && follow_rank(begin_ns, where)) return;
        if (kind != Step::launch && kind <= Step::start_up && !is_launch &&
            follow_signal(begin_ns, Signal::gpu_key(at_.track), where))
            return;
        charge(begin_ns, where);
        if (state == PathState::launching) launch_ns_ = now_ns_;
        if (state == PathState::launching || is_launch) launch_name_ = where.name;
    }

    /// A helper with no line of the user's, as that of PyTorch's backward pass, works for the main
    /// thread: it was idle wherever that was active. Any thread was idle before its first span.
    bool hand_back_to_main(ThreadTrail& helper, const Step& between_spans) {
        LogCursor cursor = helper.step_cursor;
        const Step* next = helper.steps.next(cursor);
        ThreadTrail& main = *trail_->threads[0];
        const bool is_first = between_spans.begin_ns <= trail_->life.begin_ns;
        const bool was_idle =
            is_first
                ? helper.samples.seek<&TrailSample::begin_ns>(helper.sample_cursor, now_ns_)
                              .begin_ns == 0 ||
                      next == nullptr || next->line == 0
                : (next == nullptr || next->line == 0) &&
                      main.steps.seek<&Step::begin_ns>(main.step_cursor, now_ns_ - 1).begin_ns >
                          between_spans.begin_ns;
        if (was_idle && at_.track != 0) at_.track = 0;
        return was_idle;
    }

    void along_own_code(ThreadTrail& thread, const Step& step, uint64_t begin_ns) {
        if (launch_ns_ != 0 && launch_ns_ - begin_ns <= longest_latency_ns)
            return charge(begin_ns, {PathState::launching, false, next_.line, launch_name_});
        if (at_.track == 0 && now_ns_ - begin_ns > longest_latency_ns && may_jump())
            if (const auto child = process_order_.awaited_by(
                    at_.process, {on_run_clock(begin_ns), on_run_clock(now_ns_)})) {
                charge_own_code(thread, step, on_own_clock(child->ns));
                return enter({child->process}, child->ns);
            }
        // A thread's samples begin when it does.
        if (step.kind() == Step::between_spans && step.begin_ns <= trail_->life.begin_ns) {
            LogCursor first{0};
            if (const TrailSample* sample = thread.samples.next(first))
                charge_own_code(thread, step,
                                std::max(begin_ns, sample->begin_ns - std::min(sample->begin_ns,
                                                                               sample->weight_ns)));
            return change_track(0);
        }
        charge_own_code(thread, step, begin_ns);
    }

    void charge_own_code(ThreadTrail& thread, const Step& step, uint64_t begin_ns) {
        // Without samples, nothing is known of a long time between a helper's spans.
        const bool is_known =
            step.kind() == Step::computing || now_ns_ - begin_ns <= longest_latency_ns;
        Where unsampled{is_known ? PathState::computing : PathState::not_recorded, false,
                        trail_->text(step.line), trail_->text(step.name())};
        if (unsampled.line == 0 && unsampled.name == 0)
            unsampled = {unsampled.state, next_.state != PathState::in_runtime || at_.track == 0,
                         next_.line, next_.name};
        const Stretch window{
            on_own_clock(std::max(on_run_clock(begin_ns), run_.recorded.front().begin_ns)),
            on_own_clock(std::min(on_run_clock(now_ns_), run_.recorded.back().end_ns))};
        SampledTime& time = breakdown_.own_code(unsampled, next_.line);
        // A sample stands for the time before it, and the last one also for what follows.
        std::optional<Where> later;
        uint64_t reach_ns = SampledTime::chance_ns;
        const auto move_back_to = [&](uint64_t ns) {
            if (later)
                time.ns += move_to(std::max(ns, now_ns_ - std::min(now_ns_, reach_ns)), *later);
            time.ns += move_to(ns, unsampled);
        };
        time.add_samples(*trail_, thread, window,
                         [&](const TrailSample& sample, const Where& where) {
                             const Where placed = SampledTime::placed(where, unsampled);
                             if (!later) later = placed;
                             move_back_to(std::max(sample.begin_ns, begin_ns));
                             later = placed;
                             reach_ns = sample.weight_ns + SampledTime::chance_ns;
                         });
        move_back_to(begin_ns);
    }

    const RunTrails& run_;
    RankLinks& links_;
    Breakdown& breakdown_;
    const PathListener& listener_;
    const ProcessOrder process_order_;
    std::optional<ProcessOrder::Step> elder_;
    LogCursor link_cursor_;
    std::pair<const Trail*, LogCursor> signal_cursor_{};

    std::unordered_map<const Trail*, bool> follow_gpus_;

    Trail* trail_ = nullptr;
    bool follows_gpu_ = false;
    Position at_;
    // These three are on the trail's clock.
    uint64_t now_ns_ = 0;
    uint64_t floor_ns_ = 0;   // all is recorded from here to now
    uint64_t launch_ns_ = 0;  // when this thread's next launch began, or 0
    uint32_t launch_name_ = 0;
    Where next_;  // the call or operation that follows
    bool comes_from_gpu_ = false;
    int jumps_ = 0;  // since time last moved
};

}  // namespace

void walk_path(const RunTrails& run, RankLinks& links, Breakdown& breakdown,
               const PathListener& listener) {
    if (!run.recorded.empty()) Walk(run, links, breakdown, listener).run();
}

}  // namespace keel::analysis
