#include "generated_run.hpp"

#include <random>

namespace script {
namespace {

using Tick = size_t;

struct Pause {
    Tick begin;
    Tick end;
    PauseEnd ended_by;
};

struct PlannedSpan {
    Tick begin;
    Tick end;
    std::optional<keel_state> state;
};

class Generator {
public:
    Generator(Process& process, std::mt19937& random)
        : process_(process), random_(random), first_(process.begin_ns / tick_ns), now_(first_) {
        for (Tick at = first_, left = chance(2) ? below(3) : 0; left > 0; --left) {
            const Tick begin = at + 1 + below(300);
            pauses_.push_back(
                {begin, at = begin + 1 + below(200), chance(2) ? by_window : by_program});
        }
        for (uint32_t number = 0; number < 3; ++number)
            process_.thread(number).records_per_chunk = 1 + below(30);
    }

    ExpectedStates generate() {
        for (const uint32_t worker : {1, 2}) open(worker, now_, omp_thread, {2}, {});
        for (size_t steps = 5 + below(25); steps > 0; --steps) step(0);
        now_ =
            std::max({now_, gpu_free_, pauses_.empty() ? 0 : pauses_.back().end}) + 1 + below(20);
        for (const uint32_t worker : {1, 2}) close(worker, now_);
        for (const Pause& pause : pauses_)
            process_.thread(below(3)).emit(pause.begin * tick_ns, pause.end * tick_ns, paused,
                                           {pause.ended_by, pause.ended_by});
        process_.end_ns = now_ * tick_ns;
        return paint();
    }

private:
    size_t below(size_t limit) { return random_() % limit; }
    bool chance(size_t one_in) { return below(one_in) == 0; }
    [[nodiscard]] bool is_paused(Tick tick) const {
        return std::ranges::any_of(
            pauses_, [&](const Pause& pause) { return pause.begin <= tick && tick < pause.end; });
    }

    /// As in a real run, a span that begins in a pause is not recorded, and any other gets its end.
    keel_id open(uint32_t thread, Tick tick, Type type, const Values& values,
                 std::optional<keel_state> state, keel_id cause = 0) {
        const bool is_recorded = !is_paused(tick);
        stacks_[thread].push_back({is_recorded, spans_.size()});
        if (!is_recorded) return 0;
        if (thread == 0) spans_.push_back({tick, tick, state});
        return process_.thread(thread).begin(tick * tick_ns, type, values, cause);
    }
    void close(uint32_t thread, Tick tick) {
        const auto [is_recorded, index] = stacks_[thread].back();
        stacks_[thread].pop_back();
        if (!is_recorded) return;
        if (thread == 0) spans_[index].end = tick;
        process_.thread(thread).end(tick * tick_ns);
    }
    keel_id span(uint32_t thread, Tick& tick, Tick length, Type type, const Values& values,
                 keel_state state) {
        const keel_id id = open(thread, tick, type, values, state);
        close(thread, tick += length);
        return id;
    }

    void step(int depth) {
        now_ += below(15);
        switch (below(depth < 3 ? 7 : 5)) {
            case 0:
                return communicate();
            case 1:
                return static_cast<void>(span(0, now_, below(30), call, {process_.name("wait")},
                                              KEEL_STATE_WAITING_FOR_GPU));
            case 2:
            case 3:
                return launch();
            case 4:
                return parallel_region();
            default:
                open(0, now_, chance(3) ? plain : range,
                     {process_.name("step " + std::to_string(below(3)))}, {});
                for (size_t steps = below(4); steps > 0; --steps) step(depth + 1);
                return close(0, now_ += below(5));
        }
    }

    /// The ranks do not agree on these calls, so some match and some do not.
    void communicate() {
        constexpr std::array calls{"MPI_Send", "MPI_Recv", "MPI_Allreduce"};
        const size_t which = below(calls.size());
        span(0, now_, below(60), exchange,
             {process_.name(calls[which]), 2, below(2), 0, 8, 1, which == 2 ? collectives_++ : 0},
             KEEL_STATE_WAITING_FOR_RANK);
    }

    void launch() {
        const keel_id id = open(0, now_, call, {process_.name("launch")}, KEEL_STATE_OVERHEAD);
        if (chance(8)) span(0, now_, below(40), call, {process_.name("load")}, KEEL_STATE_OVERHEAD);
        close(0, now_ += below(3));
        if (id == 0) return;
        const uint64_t gpu = chance(4) ? 2 : 1;
        const Tick begin = now_ + below(30);
        const Tick end = begin + 1 + below(50);
        gpu_free_ = std::max(gpu_free_, end);
        const size_t choice = below(6);
        const keel_state state = choice < 3    ? KEEL_STATE_GPU_KERNEL
                                 : choice == 3 ? KEEL_STATE_GPU_COMMUNICATION
                                               : KEEL_STATE_GPU_COPY;
        operations_[gpu].push_back({begin, end, state});
        const auto emit = [&](Type type, const Values& values) {
            process_.thread().emit(begin * tick_ns, end * tick_ns, type, values, id);
        };
        if (choice < 4)
            emit(kernel,
                 {process_.name(choice == 3 ? "ncclAllReduce" : "solve " + std::to_string(choice)),
                  gpu});
        if (choice == 4) emit(copy, {process_.name("upload"), gpu, 0, gpu, 0x1000, 0x2000, 64});
        if (choice == 5) emit(fill, {gpu});
    }

    void parallel_region() {
        const uint64_t code = 0x10 * (1 + below(2));
        const uint32_t team = 2 + below(2);
        const keel_id id = open(0, now_, region, {code}, KEEL_STATE_OVERHEAD);
        now_ += below(3);
        std::vector<Tick> ticks(team);
        for (uint32_t thread = 0; thread < team; ++thread)
            open(thread, ticks[thread] = now_ + (thread != 0 ? below(3) : 0), share,
                 {team, thread, code}, KEEL_STATE_COMPUTING, thread != 0 ? id : 0);
        for (size_t phases = 1 + below(3); phases > 0; --phases) {
            const bool has_tasks = chance(4);
            for (uint32_t thread = 0; thread < team; ++thread)
                work_until_barrier(thread, ticks[thread], has_tasks, phases == 1);
            now_ = std::ranges::max(ticks) + below(3);
            for (uint32_t thread = 0; thread < team; ++thread) close(thread, ticks[thread] = now_);
        }
        for (uint32_t thread = 0; thread < team; ++thread) close(thread, now_);
        close(0, now_ += below(3));
    }

    void work_until_barrier(uint32_t thread, Tick& tick, bool has_tasks, bool is_last) {
        open(thread, tick, loop, {0x100}, {});
        tick += below(40);
        if (chance(4)) span(thread, tick, below(30), acquire, {0x200}, KEEL_STATE_WAITING_FOR_LOCK);
        if (chance(6))
            span(thread, tick, below(30), mpi, {process_.name("MPI_Recv")},
                 KEEL_STATE_WAITING_FOR_RANK);
        close(thread, tick);
        open(thread, tick, omp_wait, {is_last ? last_barrier : barrier, 0x100},
             KEEL_STATE_WAITING_FOR_THREAD);
        if (!has_tasks || chance(2)) return;
        open(thread, tick += below(5), task, {1 + below(4), 0x300}, KEEL_STATE_COMPUTING);
        tick += below(20);
        if (chance(2))
            span(thread, tick, below(10), omp_wait, {taskwait, 0x300}, KEEL_STATE_WAITING_FOR_TASK);
        close(thread, tick);
    }

    /// After a pause, `states` are unknown until the first of `spans` that begins later.
    void blank_after(const Pause& pause, const std::vector<PlannedSpan>& spans,
                     std::vector<keel_state>& states, keel_state only) const {
        Tick next = now_;
        for (const PlannedSpan& span : spans)
            if (span.begin >= pause.end) next = std::min(next, span.begin);
        for (const Pause& later : pauses_)  // a program that resumes is known to be in its own code
            if (only == KEEL_STATE_COUNT && later.ended_by == by_program && later.end > pause.end)
                next = std::min(next, later.end);
        for (Tick tick = pause.end; tick < next; ++tick)
            if (only == KEEL_STATE_COUNT || states[tick] == only)
                states[tick] = KEEL_STATE_NOT_RECORDED;
    }

    [[nodiscard]] ExpectedStates paint() const {
        ExpectedStates painted{
            std::vector(now_, spans_.empty() ? KEEL_STATE_NOT_RECORDED : KEEL_STATE_COMPUTING)};
        for (const PlannedSpan& span : spans_)  // outer spans come first
            for (Tick tick = span.begin; span.state && tick < span.end; ++tick)
                painted.main_thread[tick] = *span.state;
        for (const Pause& pause : pauses_)
            if (pause.ended_by == by_window)
                blank_after(pause, spans_, painted.main_thread, KEEL_STATE_COUNT);
        for (const auto& [gpu, operations] : operations_) {
            std::vector<keel_state>& states = painted.gpus[gpu] =
                std::vector(now_, KEEL_STATE_GPU_IDLE);
            for (const PlannedSpan& operation : operations)
                for (Tick tick = operation.begin; tick < operation.end; ++tick)
                    states[tick] = std::min(states[tick], *operation.state);
            // Work that runs on out of a pause shows that nothing unrecorded is ahead of it.
            for (const Pause& pause : pauses_)
                if (std::ranges::none_of(operations, [&](const PlannedSpan& it) {
                        return it.begin <= pause.end && pause.end <= it.end;
                    }))
                    blank_after(pause, operations, states, KEEL_STATE_GPU_IDLE);
        }
        for (Tick tick = 0; tick < now_; ++tick) {
            painted.is_recorded.push_back(tick >= first_ && !is_paused(tick));
            if (painted.is_recorded.back()) continue;
            painted.main_thread[tick] = KEEL_STATE_NOT_RECORDED;
            for (auto& [gpu, states] : painted.gpus) states[tick] = KEEL_STATE_NOT_RECORDED;
        }
        return painted;
    }

    Process& process_;
    std::mt19937& random_;
    const Tick first_;
    Tick now_;
    Tick gpu_free_ = 0;
    uint64_t collectives_ = 0;
    std::vector<Pause> pauses_;
    std::array<std::vector<std::pair<bool, size_t>>, 3>
        stacks_;                      // by thread: whether recorded, and where in `spans_`
    std::vector<PlannedSpan> spans_;  // of the main thread
    std::map<uint64_t, std::vector<PlannedSpan>> operations_;
};

}  // namespace

GeneratedRun::GeneratedRun(unsigned seed) {
    std::mt19937 random(seed);
    run.seed = seed;
    for (int64_t rank = 0, ranks = 1 + random() % 3; rank < ranks; ++rank)
        painted.push_back(
            Generator(run.process(0, rank, rank == 0 ? 0 : random() % 50 * tick_ns), random)
                .generate());
}

}  // namespace script
