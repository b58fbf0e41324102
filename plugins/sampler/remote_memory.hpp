// Another process's memory, read while that runs on.
#pragma once

#include <sys/uio.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <stacks/memory.hpp>

namespace keel::sampler {

/// It remembers what it has read, so make a new one for each sample.
class RemoteMemory final : public stacks::Memory {
public:
    explicit RemoteMemory(uint32_t tid) : tid_(static_cast<pid_t>(tid)) {}

    bool read(uint64_t address, void* out, size_t bytes) const override {
        if (bytes > block_bytes) return fetch(address, out, bytes);
        for (auto* to = static_cast<char*>(out); bytes != 0;) {
            const uint64_t number = address / block_bytes;
            const size_t slot = number % numbers_.size();
            if (number == 0 || (numbers_[slot] != number &&
                                !fetch(number * block_bytes, blocks_[slot].data(), block_bytes)))
                return false;
            numbers_[slot] = number;
            const size_t count = std::min(bytes, block_bytes - address % block_bytes);
            to = std::copy_n(&blocks_[slot][address % block_bytes], count, to);
            address += count;
            bytes -= count;
        }
        return true;
    }

    void forget() { numbers_ = {}; }

    /// Whether the system forbids reading this process. Where it is allowed, a read of address 0
    /// fails with EFAULT, or with ESRCH once the process has ended.
    [[nodiscard]] bool is_refused() const {
        char byte = 0;
        return !fetch(0, &byte, 1) && errno != EFAULT && errno != ESRCH;
    }

private:
    static constexpr size_t block_bytes = 1024;
    static constexpr size_t block_count = 61;

    bool fetch(uint64_t address, void* out, size_t bytes) const {
        const iovec local{out, bytes};
        const iovec remote{reinterpret_cast<void*>(address), bytes};
        return process_vm_readv(tid_, &local, 1, &remote, 1, 0) == static_cast<ssize_t>(bytes);
    }

    pid_t tid_;
    mutable std::array<uint64_t, block_count> numbers_{};
    mutable std::array<std::array<char, block_bytes>, block_count> blocks_;
};

}  // namespace keel::sampler
