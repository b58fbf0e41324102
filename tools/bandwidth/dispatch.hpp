// Loading GPU code and launching its kernels, through the HSA runtime alone.
#pragma once

#include "runtime.hpp"

namespace keel::bandwidth {

/// A code object, loaded on one GPU.
class Executable {
public:
    struct Kernel {
        uint64_t object = 0;
        uint32_t kernarg_bytes = 0;
        uint32_t group_bytes = 0;
        uint32_t private_bytes = 0;
    };

    Executable(const Agent& gpu, std::vector<char> image);

    [[nodiscard]] Kernel find(const std::string& name) const;

private:
    struct Handles {
        Handles() = default;
        ~Handles();
        Handles(const Handles&) = delete;
        Handles& operator=(const Handles&) = delete;

        hsa_code_object_reader_t reader{};
        hsa_executable_t executable{};
    };

    hsa_agent_t gpu_;
    std::vector<char> image_;
    Handles handles_;
};

/// The smallest queue that the GPU offers, with timing on. The caller must await its kernels before
/// they fill the ring.
class Queue {
public:
    explicit Queue(const Agent& gpu);

    [[nodiscard]] uint32_t slots() const { return queue_->size; }
    /// Sets the packet's header, so that the kernel begins after those before it have ended.
    void write(hsa_kernel_dispatch_packet_t packet);
    /// Submits all that was written.
    void ring_doorbell();

private:
    std::unique_ptr<hsa_queue_t, decltype(&hsa_queue_destroy)> queue_{nullptr, hsa_queue_destroy};
    uint64_t last_index_ = 0;
};

}  // namespace keel::bandwidth
