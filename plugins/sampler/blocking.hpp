// Where a thread is blocked, and on what, from /proc/PID/task/TID/syscall.
#pragma once

#include <keel/stack.h>

#include <stacks/x86_64.hpp>
#include <string>

namespace keel::sampler {

struct Blocking {
    /// Nothing if the thread is running, could run, or has ended.
    static std::optional<Blocking> from(std::string_view line);

    /// `folder` is the thread's, in /proc.
    [[nodiscard]] keel_activity activity(const std::string& folder) const;

    /// The thread that pthread_join waits for, or 0.
    [[nodiscard]] uint32_t joined_thread() const;

    std::optional<uint64_t> call;  ///< none in a page fault, or if the thread is stopped
    uint64_t first_argument = 0;
    uint64_t second_argument = 0;
    uint64_t third_argument = 0;
    stacks::Registers registers{.is_exact = true};
};

}  // namespace keel::sampler
