// The stack of one thread of another process.
#pragma once

#include <stacks/x86_64.hpp>

#include "address_space.hpp"
#include "remote_memory.hpp"

namespace keel::sampler {

/// How much of a running thread's stack is copied. The rest is read later, from the thread itself.
inline constexpr uint32_t copied_stack_bytes = 16 << 10;

/// A thread at one moment.
struct Snapshot {
    stacks::Registers registers{.is_exact = true};
    /// From the stack pointer up. It is empty for a thread that is blocked, and so stays as it is.
    std::string_view stack = {};
    uint64_t time_ns = 0;
    uint64_t weight_ns = 0;
};

using Frames = std::vector<keel_frame>;

class Unwinder {
public:
    Unwinder(AddressSpace& space, uint32_t tid) : space_(space), tid_(tid) {}

    /// Its native frames at that moment, if there is a snapshot, and its Python frames now.
    Frames stack(const Snapshot* snapshot);

private:
    struct Native {
        std::vector<stacks::NativeFrame> frames;
        bool is_whole = false;
    };
    class Walk;

    bool read_python(RemoteMemory& memory, std::vector<stacks::SourceFrame>& frames);

    AddressSpace& space_;
    uint32_t tid_;
    uint64_t python_state_ = 0;
};

}  // namespace keel::sampler
