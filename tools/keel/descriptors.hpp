// The descriptors that the keel command inherits. Under `keel run` they are the program's: a pipe
// must close, and a lock be released, when the program closes them.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <vector>

namespace keel::cli {

/// If standard input, output or error is closed, keeps Keel's own files from taking its number.
/// Using it still fails, and a program that Keel starts finds it closed.
void reserve_closed_streams();

class InheritedDescriptors {
public:
    static constexpr std::chrono::milliseconds look_interval{100};

    /// Those that are open now and that a program would inherit.
    InheritedDescriptors();

    /// For the launcher, once the program has them. It keeps standard error.
    void release();
    /// For another process of Keel's.
    void close_all() const;

    /// Whether a reader may be waiting for the end of standard error.
    [[nodiscard]] bool holds_error_pipe() const;
    /// Closes standard error if `program` has, and still runs. Call every `look_interval`.
    void release_error_pipe_after(pid_t program);

private:
    std::vector<int> descriptors_;
    std::chrono::steady_clock::time_point next_look_;
    bool program_had_closed_ = false;  // at the last look
};

}  // namespace keel::cli
