// Times copies through signals of our own.
//
// The runtime writes a copy's times into its completion signal, which the program may share among
// copies or reuse at once. So each copy borrows a signal, and a thread waits for those, records the
// times and then completes the program's signal. The thread is not the runtime's handler thread,
// where a handler of the program's that waits for a copy would wait for ever.
//
// The thread always waits on the first block of signals, lent or not. Submitting one of those takes
// no lock and wakes nobody.
#pragma once

#include <pthread.h>

#include <atomic>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "tracer.hpp"

namespace keel::hsa_tracer {

class CopyWatcher {
public:
    struct Block;
    struct Loan {
        hsa_signal_t signal{};  ///< ours, for the runtime
        hsa_signal_t theirs{};
        uint32_t count = 0;  ///< the decrements that the runtime will make
        bool keep_times = false;
        std::atomic<uint64_t> order{0};
        keel_id id = 0;
        hsa_amd_profiling_async_copy_time_t times{};
        /// The submitter and the thread each arrive once; the second records the END.
        std::atomic<uint32_t> arrivals{0};
        std::atomic<bool> watched{false};
        Block* block = nullptr;
    };

    /// Throws if the runtime has no signal or the system no thread to give.
    CopyWatcher();

    /// A signal to pass in place of `theirs`; null if there is none to be had. With `keep_times`,
    /// times_of(theirs) will answer once the copy is complete.
    Loan* lend(hsa_signal_t theirs, uint32_t count, bool keep_times);
    /// The runtime took the copy, whose BEGIN has this ID, or 0.
    void submitted(Loan& loan, keel_id id);
    void refused(Loan& loan);

    bool times_of(hsa_signal_t theirs, hsa_amd_profiling_async_copy_time_t& times);
    void forget_times(hsa_signal_t theirs);

    /// Waits a moment for the copies in flight, and returns how many remain.
    uint64_t settle() const;
    /// Ends the thread and destroys the signals.
    void close();

    struct Block {
        static constexpr uint32_t size = 32;
        Loan loans[size];
        std::atomic<uint32_t> lent{0};  ///< a bit for each
        std::atomic<Block*> next{nullptr};
    };

private:
    bool fill(Block& block) const;
    Block* after(Block& block);
    Loan* claim();
    void give_back(Loan& loan);
    void arrive(Loan& loan);
    void complete(Loan& loan);
    void complete_all();
    void wait();

    const CoreApiTable& core_;
    decltype(hsa_amd_signal_wait_any)* wait_any_;
    decltype(hsa_amd_profiling_get_async_copy_time)* copy_time_;

    Block first_;
    hsa_signal_t wake_{};
    pthread_t thread_{};
    std::atomic<bool> closing_{false};
    std::atomic<uint64_t> next_order_{0};
    std::mutex growth_mutex_;
    std::mutex times_mutex_;
    std::unordered_map<uint64_t, hsa_amd_profiling_async_copy_time_t> times_;

    // The thread's own.
    std::vector<std::pair<uint64_t, Loan*>> pending_;  ///< by order
    std::vector<hsa_signal_t> signals_;
    std::vector<hsa_signal_condition_t> conditions_;
    std::vector<hsa_signal_value_t> limits_;
};

}  // namespace keel::hsa_tracer
