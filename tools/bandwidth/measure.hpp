// Timing one transfer at one size, and checking the data that it moved.
#pragma once

#include <map>
#include <random>

#include "kernel.hpp"

namespace keel::bandwidth {

class Measurer {
public:
    Measurer(const Runtime& runtime, const Request& request)
        : runtime_(runtime), request_(request) {}

    /// The transfer must be allowed.
    Result measure(const Transfer& transfer, uint64_t size_bytes);

private:
    void copy(Result& result);
    void run_kernel(Result& result);
    void require_room(size_t pool, uint64_t buffers, uint64_t size_bytes) const;
    /// Runs `once_ns` once to warm up, and then as often as asked.
    template <class Once>
    void repeat(Result& result, Once once_ns) const;

    const Runtime& runtime_;
    const Request& request_;
    std::map<size_t, Kernels> kernels_;  // by agent
    // Fresh memory may hold an earlier run's data, so no seed may come twice.
    std::mt19937_64 seeds_{std::random_device{}()};
};

}  // namespace keel::bandwidth
