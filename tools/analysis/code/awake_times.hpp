// When each thread of a process may have run. Only a thread that runs can end another's wait, so
// this tells the worker that was waited for from one that sleeps in the background.
#pragma once

#include <map>
#include <trace/samples.hpp>
#include <trace/stretch.hpp>

namespace keel::analysis {

class AwakeTimes {
public:
    explicit AwakeTimes(const trace::Samples& samples) {
        // A thread that stays blocked is looked at only every eighth period.
        constexpr uint64_t unseen_ns = 100'000'000;
        for (const trace::Sample& sample : samples) {
            Thread& thread = threads_[sample.tid];
            thread.life = {std::min(thread.life.begin_ns, sample.time_ns), sample.time_ns};
            thread.last_weight_ns = sample.weight_ns;
            if (sample.is_runnable() || sample.woke)
                thread.awake.push_back(around(sample.time_ns, sample.weight_ns + slack_ns));
        }
        for (auto& [tid, thread] : threads_) {
            const uint64_t end_ns = thread.life.end_ns;
            thread.awake.push_back({around(end_ns, slack_ns).begin_ns,
                                    end_ns + std::max(unseen_ns, 2 * thread.last_weight_ns)});
            thread.awake = union_of(std::move(thread.awake));
            thread.is_mostly_awake = 4 * length_of(without({thread.life}, thread.awake)) <
                                     thread.life.end_ns - thread.life.begin_ns;
        }
    }

    [[nodiscard]] bool may_run_at(uint32_t tid, uint64_t ns) const {
        return covers(threads_.at(tid).awake, ns);
    }
    [[nodiscard]] bool is_last(const trace::Sample& sample) const {
        return threads_.at(sample.tid).life.end_ns == sample.time_ns;
    }
    /// Such a thread may have run at nearly any time, so it says little that it did.
    [[nodiscard]] bool is_mostly_awake(uint32_t tid) const {
        return threads_.at(tid).is_mostly_awake;
    }

private:
    /// The time of the wait's end is known no better than this.
    static constexpr uint64_t slack_ns = 15'000'000;

    struct Thread {
        trace::Stretch life{UINT64_MAX, 0};
        uint64_t last_weight_ns = 0;
        std::vector<trace::Stretch> awake;
        bool is_mostly_awake = false;
    };

    static trace::Stretch around(uint64_t ns, uint64_t margin_ns) {
        return {ns - std::min(ns, margin_ns), ns + margin_ns};
    }

    std::map<uint32_t, Thread> threads_;
};

}  // namespace keel::analysis
