// The HSA runtime's agents, pools, buffers and signals, as objects that clean up after themselves.
#pragma once

#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>

#include <memory>
#include <stdexcept>

#include "report.hpp"

namespace keel::bandwidth {

/// Throws, naming `action` and the runtime's reason, unless all went well.
void check(hsa_status_t status, const std::string& action);

/// Ends one measurement and lets the others go on.
struct Unmeasured : std::runtime_error {
    Unmeasured(Outcome why, const std::string& cause) : std::runtime_error(cause), outcome(why) {}
    Outcome outcome;
};

struct Agent : AgentInfo {
    hsa_agent_t handle{};
};

struct Pool : PoolInfo {
    hsa_amd_memory_pool_t handle{};
};

template <class T, class Attribute>
T agent_info(hsa_agent_t agent, Attribute attribute) {
    T value{};
    check(hsa_agent_get_info(agent, static_cast<hsa_agent_info_t>(attribute), &value),
          "ask about an agent");
    return value;
}

class Runtime {
public:
    Runtime();

    [[nodiscard]] const std::vector<Agent>& agents() const { return agents_; }
    /// The global pools that a program can allocate from.
    [[nodiscard]] const std::vector<Pool>& pools() const { return pools_; }
    [[nodiscard]] const Agent& owner(size_t pool) const { return agents_[pools_[pool].agent]; }
    /// "pool 3 (GPU 0)"
    [[nodiscard]] std::string pool_name(size_t pool) const;
    [[nodiscard]] double to_ns(uint64_t ticks) const {
        return static_cast<double>(ticks) * tick_ns_;
    }
    /// Whether a copy between GPUs may run on several engines, of which only one is timed.
    [[nodiscard]] bool splits_peer_copies() const { return splits_peer_copies_; }

private:
    struct Started {
        Started();
        ~Started() { hsa_shut_down(); }
        Started(const Started&) = delete;
        Started& operator=(const Started&) = delete;
    };

    void add_pool(size_t agent, hsa_amd_memory_pool_t handle);

    bool splits_peer_copies_;  // decided before the runtime starts
    Started started_;
    std::vector<Agent> agents_;
    std::vector<Pool> pools_;
    double tick_ns_ = 0;
};

class Buffer {
public:
    /// Open to the pool's owner and to the agent `guest`. Throws Unmeasured if there is no room.
    Buffer(const Runtime& runtime, size_t pool, uint64_t size_bytes, size_t guest);

    [[nodiscard]] void* data() const { return data_.get(); }
    void fill(uint64_t seed);
    /// Throws Unmeasured unless it holds what fill(seed) writes.
    void verify(uint64_t seed) const;

private:
    std::unique_ptr<void, decltype(&hsa_amd_memory_pool_free)> data_;
    uint64_t size_bytes_;
    std::string pool_name_;
};

class Signal {
public:
    Signal() { check(hsa_signal_create(1, 0, nullptr, &handle_), "create a signal"); }
    ~Signal() { hsa_signal_destroy(handle_); }
    Signal(const Signal&) = delete;
    Signal& operator=(const Signal&) = delete;

    [[nodiscard]] hsa_signal_t handle() const { return handle_; }
    void set(hsa_signal_value_t value) { hsa_signal_store_screlease(handle_, value); }
    /// Until it drops below 1. Throws if the work failed or hangs.
    void wait(hsa_wait_state_t how) const;

private:
    hsa_signal_t handle_{};
};

}  // namespace keel::bandwidth
