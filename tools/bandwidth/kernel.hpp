// Our read and write kernels, loaded on one GPU, with a queue to run them.
#pragma once

#include "pattern.h"
#include "runtime.hpp"

namespace keel::bandwidth {

class Kernels {
public:
    /// Throws Unmeasured if `folder` has no code object for this GPU.
    Kernels(const Runtime& runtime, size_t gpu, const std::string& folder);

    /// Reads or writes all of `data` once, and gives the time that took by the GPU's clock.
    double run_ns(Mode mode, const Buffer& data, uint64_t size_bytes, uint64_t seed);
    /// Of every word that the last read saw.
    [[nodiscard]] PatternWord last_sum() const;

private:
    struct Entry {
        uint64_t object = 0;
        uint32_t kernarg_bytes = 0;
        uint32_t group_bytes = 0;
        uint32_t private_bytes = 0;
    };
    struct Program {
        Program() = default;
        ~Program();
        Program(const Program&) = delete;
        Program& operator=(const Program&) = delete;

        std::vector<char> image;
        hsa_code_object_reader_t reader{};
        hsa_executable_t executable{};
    };

    void load(const std::string& folder);
    [[nodiscard]] Entry find(const char* symbol_name) const;
    void submit(hsa_kernel_dispatch_packet_t packet);

    const Runtime& runtime_;
    const Agent& gpu_;
    uint64_t max_groups_;
    uint64_t groups_ = 0;  // of the last run
    Program program_;
    Entry read_, write_;
    std::unique_ptr<Buffer> arguments_, sums_;
    Signal done_;
    std::unique_ptr<hsa_queue_t, decltype(&hsa_queue_destroy)> queue_{nullptr, hsa_queue_destroy};
};

}  // namespace keel::bandwidth
