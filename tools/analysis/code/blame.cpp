#include "code/blame.hpp"

#include <base/text.hpp>
#include <unordered_map>
#include <utility>

namespace keel::analysis {
namespace {

using trace::Sample;

bool may_wait_for_workers(const Sample& sample) {
    if (is_waiting(sample.state))
        return sample.state != KEEL_STATE_WAITING_FOR_GPU &&
               sample.state != KEEL_STATE_WAITING_FOR_RANK;
    return sample.activity == KEEL_WAITING_FOR_LOCK || sample.activity == KEEL_WAITING_FOR_CHILD ||
           sample.activity == KEEL_WAITING_FOR_MESSAGE;
}

/// When a library waits by polling, as joblib does: the thread takes one short sleep after another,
/// and not because the user's own line asked for a sleep.
std::vector<trace::Stretch> polling_of(const trace::Samples& samples, uint32_t tid) {
    constexpr uint64_t longest_sleep_ns = 70'000'000;
    std::vector<trace::Stretch> polling;
    std::unordered_map<const keel_stack*, bool> polls_by_stack;
    const Sample* last_woke = nullptr;
    for (const Sample& sample : samples) {
        if (sample.tid != tid || sample.activity != KEEL_SLEEPING || !sample.woke) continue;
        const Sample* before = std::exchange(last_woke, &sample);
        if (before == nullptr || before->stack != sample.stack ||
            sample.time_ns - before->time_ns > longest_sleep_ns)
            continue;
        const auto [polls, is_new] = polls_by_stack.try_emplace(sample.stack);
        if (is_new) {
            const std::string callee = callee_of(*sample.stack);
            polls->second = !callee.empty() && callee.find("sleep") == std::string::npos;
        }
        if (polls->second) polling.push_back({before->time_ns, sample.time_ns + 1});
    }
    return union_of(std::move(polling));
}

/// How well a worker's sample explains a wait. A higher one wins.
enum Fit : uint64_t {
    none,
    waits_itself,
    runs_unseen,
    library_runs,
    is_blocked,
    wakes_with_waiter,
    is_joined,
    runs
};

Fit fit_of(const Sample& wait, const Sample& worker, bool is_other_process) {
    if (is_waiting(worker.state) ||
        (wait.activity == KEEL_WAITING_FOR_CHILD && !is_other_process) ||
        (is_waiting(wait.state) && is_other_process))
        return none;
    const bool is_users = worker.stack->own >= 0;
    if (worker.is_runnable() && worker.stack->count == 0) return runs_unseen;
    if (worker.is_runnable())
        return is_users || is_other_process || wait.stack->own < 0 ? runs : library_runs;
    if (wait.activity == KEEL_SLEEPING && !is_waiting(wait.state)) return none;  // a poll
    // A thread that sleeps in the background has nothing to do with a wait for a socket.
    const bool may_be_awaited = is_other_process || wait.activity != KEEL_WAITING_FOR_MESSAGE;
    if (!is_other_process && wait.awaited_tid == worker.tid &&
        worker.activity != KEEL_WAITING_FOR_LOCK)
        return is_joined;
    if (worker.activity == KEEL_SLEEPING || worker.activity == KEEL_WAITING_FOR_FILE ||
        (worker.activity == KEEL_WAITING_FOR_MESSAGE && !is_other_process))
        return may_be_awaited &&
                       (is_users || (is_other_process && wait.activity == KEEL_WAITING_FOR_CHILD))
                   ? is_blocked
                   : none;
    // A wrapper script's wait is blamed on the program that it runs, even if that waits too.
    return is_other_process && is_users && wait.stack->own < 0 ? waits_itself : none;
}

bool is_bound_to_one_core(const trace::SampledProcess& process, uint32_t tid) {
    const auto thread = process.threads.find(tid);
    return thread != process.threads.end() && !thread->second.cores.empty() &&
           thread->second.cores.find_first_of(",-") == std::string::npos;
}

}  // namespace

BlameShifter::BlameShifter(const trace::SampledProcess& main_process,
                           const trace::Samples& samples) {
    const std::vector<trace::Stretch> polling = polling_of(samples, main_process.view.pid);
    size_t ended = 0;  // how many of the waits have their end
    const auto end_waits = [&] {
        for (; ended < waits_.size(); ++ended) waits_[ended].end_ns = waits_.back().sample->time_ns;
    };
    for (const Sample& sample : samples) {
        if (sample.tid != main_process.view.pid) continue;
        const bool is_wait = may_wait_for_workers(sample) ||
                             (sample.activity == KEEL_SLEEPING && !is_waiting(sample.state) &&
                              covers(polling, sample.time_ns));
        if (is_wait) waits_.push_back({&sample, blamed_samples_.size()});
        if (sample.woke || !is_wait) end_waits();
        blamed_samples_.push_back(
            {sample.time_ns,
             sample.weight_ns,
             {sample.stack, nullptr, false, base::base_name(main_process.program)},
             sample.activity,
             sample.state});
    }
    if (!has_waits()) return;
    end_waits();
    const AwakeTimes awake_times(samples);
    for (const Sample& sample : samples)
        if (sample.tid != main_process.view.pid) offer(main_process, sample, awake_times, false);
}

void BlameShifter::add_worker(const trace::SampledProcess& process, const trace::Samples& samples) {
    const AwakeTimes awake_times(samples);
    for (const Sample& sample : samples) offer(process, sample, awake_times, true);
}

void BlameShifter::offer(const trace::SampledProcess& process, const Sample& sample,
                         const AwakeTimes& awake_times, bool is_other_process) {
    // Threads are not sampled at the same moments. Their samples are widened, or some waits would
    // seem to have no worker.
    const uint64_t margin_ns = std::min<uint64_t>(sample.weight_ns / 2, 10'000'000) + 1'000'000;
    const uint64_t from_ns =
        sample.time_ns - std::min(sample.time_ns, sample.weight_ns + margin_ns);
    // A blocked thread's last look came up to a sample's length before its end.
    const bool is_last = !sample.is_runnable() && awake_times.is_last(sample);
    const uint64_t to_ns = sample.time_ns + (is_last ? sample.weight_ns : 0) + margin_ns;
    for (auto wait = std::ranges::lower_bound(
             waits_, from_ns, {}, [](const Wait& each) { return each.sample->time_ns; });
         wait != waits_.end() && wait->sample->time_ns <= to_ns; ++wait) {
        Fit fit = fit_of(*wait->sample, sample, is_other_process);
        // A child or a joined thread may itself wait for others, long before it ends.
        if (fit == is_blocked && wait->sample->activity != KEEL_WAITING_FOR_CHILD &&
            wait->sample->awaited_tid == 0)
            fit = !awake_times.may_run_at(sample.tid, wait->end_ns) ? none
                  : awake_times.is_mostly_awake(sample.tid)         ? is_blocked
                                                                    : wakes_with_waiter;
        const uint64_t now_ns = wait->sample->time_ns;
        // A blocked sample that does cover the moment outranks a running one that is only near it.
        const bool is_near = now_ns + sample.weight_ns < sample.time_ns || now_ns > sample.time_ns;
        uint64_t random =
            (now_ns ^ sample.time_ns * 3 ^ sample.tid ^ uint64_t{sample.activity} << 40) *
            0x9e3779b97f4a7c15;
        random = (random ^ random >> 29) * 0xbf58476d1ce4e5b9;
        const uint64_t score =
            uint64_t{fit >= is_blocked && !is_near} << 63 | fit << 60 | random >> 4;
        if (fit == none || score <= wait->best_score) continue;
        wait->best_score = score;
        BlamedSample& blamed = blamed_samples_[wait->blamed];
        // A library's own threads, as those of PyTorch's backward pass, work for the line that
        // waits.
        blamed.culprit = fit == library_runs
                             ? Culprit{wait->sample->stack}
                             : Culprit{sample.stack, wait->sample->stack, is_other_process,
                                       base::base_name(process.program)};
        // More workers than cores is no fault, as long as they may use them all.
        const bool is_queued =
            sample.activity == KEEL_WAITING_FOR_CORE && !is_bound_to_one_core(process, sample.tid);
        blamed.activity = is_queued ? uint8_t{KEEL_RUNNING} : sample.activity;
    }
}

}  // namespace keel::analysis
