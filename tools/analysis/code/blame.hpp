// Blame shifting: finds the code that is responsible for each sample of a main process's main
// thread.
//
// A main thread that runs, sleeps or reads a file is its own cause. One that waits at a lock, a
// pipe or a barrier, or in a library that polls, waits for whichever of its other threads and
// descendants were at work just then. If several were, the sample goes to one of them at random, so
// that each gets its share. A worker that is itself blocked counts only if it may have ended the
// wait.
#pragma once

#include <trace/samples.hpp>

#include "code/awake_times.hpp"
#include "code/lines.hpp"

namespace keel::analysis {

struct BlamedSample {
    uint64_t time_ns;
    uint64_t weight_ns;
    Culprit culprit;
    uint8_t activity;                   ///< the culprit's
    uint8_t state;                      ///< the main thread's, as in Sample
    std::vector<uint32_t> causes = {};  ///< that have claimed this moment
};

class BlameShifter {
public:
    BlameShifter(const trace::SampledProcess& main_process, const trace::Samples& samples);

    /// If not, no worker can have held the main process back.
    [[nodiscard]] bool has_waits() const { return !waits_.empty(); }
    /// For each descendant of the main process.
    void add_worker(const trace::SampledProcess& process, const trace::Samples& samples);
    /// In the order of time.
    std::vector<BlamedSample> take() { return std::move(blamed_samples_); }

private:
    struct Wait {
        const trace::Sample* sample;
        size_t blamed;
        uint64_t end_ns = 0;  ///< of the whole wait that the sample is a part of
        uint64_t best_score = 0;
    };

    void offer(const trace::SampledProcess& process, const trace::Sample& sample,
               const AwakeTimes& awake_times, bool is_other_process);

    std::vector<BlamedSample> blamed_samples_;
    std::vector<Wait> waits_;
};

/// Whether the thread's events show that it waits, although it may spin.
inline bool is_waiting(uint8_t state) {
    return state >= KEEL_STATE_WAITING_FOR_GPU && state <= KEEL_STATE_WAITING_FOR_RANK;
}

}  // namespace keel::analysis
