// Times copies through signals of our own.
//
// The runtime writes a copy's times into its completion signal, which the program may share among
// copies or reuse at once. So each copy gets a proxy signal of ours. When that fires, we record the
// times and then complete the program's signal.
//
// The runtime's handler thread does this. The first block of signals never removes its handlers,
// so acquiring one of those takes no lock and wakes nobody. A thread of ours polls as well, since a
// handler of the program's may hold up the runtime's thread until a copy is complete. It cannot
// sleep on the signals instead: hsa_amd_signal_wait_any overruns a buffer in ROCm 6.4 and 7.0.
#pragma once

#include <atomic>
#include <base/threads.hpp>
#include <mutex>
#include <support/gpu_times.hpp>
#include <support/shared_map.hpp>
#include <vector>

#include "tracer.hpp"

namespace keel::hsa_tracer {

/// Never destroyed: the runtime may call a handler until it stops.
class CopyWatcher {
public:
    struct Block;
    struct ProxySignal {
        hsa_signal_t signal{};  ///< ours, for the runtime
        hsa_signal_t program_signal{};
        uint32_t count = 0;  ///< the decrements that the runtime will make
        bool keep_times = false;
        uint64_t order = 0;
        keel_id id = 0;
        uint64_t submit_ns = 0;
        bool is_on_gpu = false;
        hsa_amd_profiling_async_copy_time_t times{};
        /// The submission and the completion each count one. Whichever is second records the END.
        std::atomic<uint32_t> finished_steps{0};
        std::atomic<bool> watched{false};  ///< publishes the members above
        std::atomic<bool> has_handler{false};
        Block* block = nullptr;
    };
    struct Block {
        static constexpr uint32_t size = 32;
        ProxySignal proxies[size];
        std::atomic<uint32_t> in_use{0};  ///< a bit for each
        std::atomic<Block*> next{nullptr};
        CopyWatcher* watcher = nullptr;
    };

    /// Throws if the runtime has no signal or the system no thread to give.
    explicit CopyWatcher(bool has_earlier_tool);

    /// A signal to pass in place of `program_signal`; null if none is left. With `keep_times`,
    /// times_of(program_signal) will answer once the copy is complete.
    ProxySignal* acquire(hsa_signal_t program_signal, uint32_t count, bool keep_times);
    /// The runtime took the copy, whose BEGIN has this ID, or 0.
    static void submitted(ProxySignal& proxy, keel_id id, uint64_t submit_ns, bool is_on_gpu);
    void refused(ProxySignal& proxy) const;

    [[nodiscard]] const hsa_amd_profiling_async_copy_time_t* times_of(
        hsa_signal_t program_signal) const {
        return times_.find(program_signal.handle);
    }
    void forget_times(hsa_signal_t program_signal) { times_.take(program_signal.handle); }

    /// Waits a moment for the copies in flight, and returns how many remain.
    uint64_t wait_for_copies() const;
    /// Ends the thread and the handlers, and destroys the signals.
    void close();

private:
    static bool on_signal(hsa_signal_value_t value, void* proxy);
    static void release(ProxySignal& proxy);
    static void finish_step(ProxySignal& proxy);
    /// The END of a complete copy.
    keel_occurrence end_of(const ProxySignal& proxy);
    bool fill(Block& block);
    Block* after(Block& block);
    ProxySignal* claim();
    uint64_t in_flight() const;
    void complete(ProxySignal& proxy);
    void complete_all();
    void poll();

    const CoreApiTable& core_;
    decltype(hsa_amd_signal_async_handler)* add_handler_;
    decltype(hsa_amd_profiling_get_async_copy_time)* copy_time_;
    const bool has_earlier_tool_;  ///< that wraps copies, and may give them signals of its own
    std::atomic<bool> told_of_tool_{false};
    support::TimeRepairs repairs_{host, "copies"};

    Block first_;
    std::atomic<bool> closed_{false};
    std::atomic<uint64_t> next_order_{0};
    std::mutex growth_mutex_;
    std::mutex completion_mutex_;
    std::vector<ProxySignal*> fired_;  ///< under completion_mutex_
    support::SharedMap<hsa_amd_profiling_async_copy_time_t> times_;
    base::Thread poller_;
};

}  // namespace keel::hsa_tracer
