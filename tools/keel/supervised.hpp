// Running code that may hang, with its signals blocked or in a process that it started itself.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

namespace keel::cli {

/// A child's status as waitpid gives it, or none if it hung.
using WaitStatus = std::optional<int>;

/// Runs `body`, which must not return, in a child process for at most that long. Then it kills
/// whatever is left of that process and its descendants, as it does if this process dies.
WaitStatus run_supervised(const std::function<void()>& body, uint64_t seconds);

/// Waits for a child for at most that long, and then kills it.
WaitStatus wait_or_kill(pid_t child, uint64_t seconds);

/// "hung for 10 seconds", "crashed (Aborted)"; empty for success.
std::string wait_status_text(WaitStatus wait_status, uint64_t seconds);

}  // namespace keel::cli
