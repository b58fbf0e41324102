// The memory of a process, which may be this one or another, and may hold anything.
#pragma once

#include <cstddef>
#include <cstdint>

namespace keel::stacks {

inline constexpr uint64_t page_bytes = 4096;

class Memory {
public:
    /// False if any of it cannot be read. It never faults.
    virtual bool read(uint64_t address, void* out, size_t bytes) const = 0;

    template <class T>
    bool get(uint64_t address, T& value) const {
        return read(address, &value, sizeof value);
    }
    /// 0 if it cannot be read.
    [[nodiscard]] uint64_t word(uint64_t address) const {
        uint64_t value = 0;
        return get(address, value) ? value : 0;
    }

protected:
    ~Memory() = default;
};

}  // namespace keel::stacks
