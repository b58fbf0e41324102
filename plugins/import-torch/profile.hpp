// One of torch.profiler's files, which holds one process.
#pragma once

#include <unordered_map>

#include "events.hpp"

namespace keel::torch {

/// What CUPTI says a call waits for, or records.
struct Order {
    uint32_t stream = unknown;
    uint32_t event = unknown;  ///< the correlation of the call that recorded it
};

/// An operator of the backward pass, on one of the threads that PyTorch has for that.
struct BackwardStep {
    uint64_t begin_ns;
    uint64_t end_ns;
    uint32_t tid;
};

struct Profile : Recording {
    explicit Profile(const char* directory)
        : Recording(directory), process(processes.emplace_back()) {}

    Process& process;
    std::unordered_map<uint64_t, Order> orders;  ///< by correlation
    std::deque<BackwardStep> backward_steps;
    std::string damage;  ///< as "is cut short"; empty if it has none
};

/// Throws std::runtime_error.
void parse(const char* path, Profile& profile);

}  // namespace keel::torch
