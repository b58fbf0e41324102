// One thread of the program.
//
// The scheduler counts exactly how long a thread has run and how long it has waited for a core, and
// the rest of its time it was blocked. Each look adds those times to three accounts. A sample then
// takes time out of the account of its kind. So the totals are exact, however the looks fall, and
// only their division among stacks is statistical.
#pragma once

#include "context.hpp"
#include "perf_ring.hpp"
#include "proc_file.hpp"

namespace keel::sampler {

class Thread {
public:
    /// The program image that the thread runs.
    struct Owner {
        Context& context;
        uint32_t number;
        AddressSpace& space;
    };

    Thread(uint32_t pid, uint32_t tid);

    /// Whether a look is needed now. A thread that stays blocked is looked at less often.
    [[nodiscard]] bool is_due();
    /// Reads the scheduler's counts. Returns false once the thread is gone.
    bool measure(uint64_t now_ns);
    /// Whether it ran between the last two calls of `measure`.
    [[nodiscard]] bool has_run() const { return has_run_; }
    /// Turns the measured time into samples.
    void sample(const Owner& owner, uint64_t now_ns);
    /// Forgets the measured time, and stops perf.
    void stand_by();
    /// For a new program image.
    void start_over();

    void take_perf_samples(const Owner& owner);
    void add_running(const Owner& owner, const Snapshot& snapshot);
    /// Readable when a Python thread has a sample, whose Python frames must be read at once; or -1.
    [[nodiscard]] int urgent_descriptor() const;
    /// The processes that it has made, if it has run since the last call.
    std::vector<uint32_t> new_children();

private:
    void describe(const Owner& owner);
    void keep_ring(const Owner& owner, uint64_t now_ns);
    void sample_blocked(const Owner& owner, uint64_t now_ns);
    void sample_unseen_running(const Owner& owner, uint64_t now_ns);
    /// Takes up to `most_ns` out of the account.
    void pay(const Owner& owner, int64_t& account_ns, uint32_t activity, const Frames& frames,
             uint64_t time_ns, int64_t most_ns = INT64_MAX, bool woke = false) const;
    void add(const Owner& owner, uint32_t activity, const Frames& frames, uint64_t time_ns,
             uint64_t weight_ns, bool woke = false) const;
    Unwinder& unwinder(const Owner& owner);

    const uint32_t tid_;
    const bool is_main_;
    const std::string folder_;
    ProcFile schedule_;
    std::optional<ProcFile> system_call_;
    std::optional<Unwinder> unwinder_;
    std::optional<PerfRing> ring_;
    uint64_t ring_period_ns_ = 0;
    bool ring_wakes_ = false;
    uint64_t retry_ring_ns_ = 0;

    // As of the last `measure`.
    uint64_t measured_ns_ = 0;
    uint64_t ran_ns_ = 0;
    uint64_t queued_ns_ = 0;
    uint64_t turns_ = 0;
    int64_t interval_ns_ = 0;
    uint64_t last_run_ns_ = 0;
    bool has_run_ = false;
    bool may_have_forked_ = false;

    // The accounts. The scheduler's counts lag by up to one of its ticks, so they can be negative.
    int64_t running_ns_ = 0;
    int64_t waiting_ns_ = 0;
    int64_t blocked_ns_ = 0;

    Frames running_frames_;  // the latest of each kind
    Frames blocked_frames_;
    std::optional<keel_activity> blocked_on_;  // none if it was not blocked at the last look
    uint32_t joined_thread_ = 0;
    uint64_t looks_while_running_ = 0;
    uint32_t quiet_looks_ = 0;
    uint32_t skipped_looks_ = 0;
    bool is_keels_ = false;
};

}  // namespace keel::sampler
