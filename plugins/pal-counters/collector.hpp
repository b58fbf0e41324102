// Wraps the chosen kernels in counter packets, and records what they counted.
#pragma once

#include <atomic>
#include <support/own_stack.hpp>
#include <unordered_map>

#include "aqlprofile.hpp"
#include "counter_arbiter.hpp"
#include "settings.hpp"

namespace keel::pal {

class Collector {
public:
    explicit Collector(Host host);
    void stop();

private:
    struct PassInUse {
        Profile profile;
        std::vector<keel_string> names;  // of its measurements
    };

    using Count = std::atomic<uint64_t>;

    struct Gpu {
        CounterArbiter* arbiter = nullptr;
        std::vector<std::unique_ptr<PassInUse>> passes;           // empty if it cannot count
        std::unordered_map<keel_string, Count> counted_launches;  // by kernel
    };

    struct Kernel {
        bool chosen;
        Count* launches;          // in the process
        Count* counted_launches;  // on the queue's GPU
    };

    /// What a queue has looked up before, so that only a kernel's first launch there takes the
    /// lock or allocates. Submissions to one queue never overlap. It is never destroyed.
    struct Queue {
        const uint32_t number;
        Queue* const older;
        Gpu& gpu;  // goes when the runtime stops, as does the queue
        CounterArbiter::QueueState* arbiter_queue = nullptr;
        std::unordered_map<keel_string, Kernel> kernels = {};
    };

    /// Goes with a kernel from its submission to its end.
    struct DispatchState {
        CounterArbiter::QueueState* arbiter_queue;
        PassInUse* counted;  // null for a kernel that only takes its turn
        uint64_t launch;
        uint64_t pass;
    };

    bool submit(const keel_hsa_dispatch& dispatch, DispatchState& state,
                const keel_hsa_inserter& inserter);
    void complete(const keel_hsa_dispatch& dispatch, const DispatchState& state,
                  const keel_hsa_completion& completion);
    void record(const keel_hsa_dispatch& dispatch, const DispatchState& state,
                uint64_t time_ns) const;
    void runtime_stops();

    Queue& queue_of(const keel_hsa_queue& queue);
    const Kernel& kernel_of(Queue& queue, const keel_hsa_kernel& kernel);
    Gpu& gpu_of(const keel_hsa_agent& agent);
    void set_up(Gpu& gpu, const keel_hsa_agent& agent);
    void describe(const Gpu& gpu, const keel_hsa_agent& agent) const;

    const Host host_;
    const keel_process_service& process_;
    const Settings settings_;
    const keel_hsa_queues& queues_;
    std::optional<uint64_t> fixed_pass_;  // of a program that is rerun for each

    std::mutex mutex_;  // guards what follows; taken before that of a CounterArbiter
    std::atomic<Queue*> newest_queue_ = nullptr;  // read without it
    std::optional<Catalogue> catalogue_;
    std::optional<Aqlprofile> library_;
    bool library_is_stale_ = false;
    bool packets_left_ = false;
    bool told_of_standstill_ = false;  // only completions use it, and they never overlap
    std::map<uint64_t, Gpu> gpus_;     // by hsa_agent_t
    std::unordered_map<keel_string, Count> launches_;  // by kernel
};

}  // namespace keel::pal
