// Running the profiled program as if the launcher were not there.
#pragma once

#include <sys/resource.h>

#include <csignal>
#include <map>
#include <string>
#include <vector>

#include "descriptors.hpp"

namespace keel::cli {

struct Outcome {
    int status = 0;       ///< as a shell has it
    int signal = 0;       ///< that ended the program, if one did
    int start_error = 0;  ///< an errno, if it never started
};

struct Invocation {
    std::string path;
    std::vector<std::string> arguments;
    std::map<std::string, std::string> variables;  ///< added to the environment
    bool is_last = true;         ///< no later program needs the inherited descriptors
    bool prints_summary = true;  ///< the launcher needs standard error afterwards
};

/// Is told when each run of the program begins and ends. Every signal is blocked meanwhile.
class ProgramObserver {
public:
    virtual void program_started(pid_t program) noexcept = 0;
    virtual void program_ended(const rusage& usage) noexcept = 0;

protected:
    ~ProgramObserver() = default;
};

/// From its making until `allow_interruption`, every signal is held back for the program.
class Launcher {
public:
    explicit Launcher(InheritedDescriptors descriptors);

    /// Runs the program to its end. A signal that is sent to the launcher alone is passed on; one
    /// that the program got too is not repeated. While the program is stopped, so is the launcher.
    Outcome run(const Invocation& invocation, ProgramObserver& observer);

    /// Lets Ctrl-C, SIGTERM and their like end the launcher again, after it has written
    /// `interruption_message` to standard error. Signals that only the program could have wanted
    /// stay blocked.
    void allow_interruption(const Outcome& outcome, const std::string& interruption_message) const;

private:
    InheritedDescriptors descriptors_;
    sigset_t inherited_mask_{};
    sighandler_t inherited_child_action_;
};

/// A shell ends a loop or a script on Ctrl-C only if the command dies of the signal.
[[noreturn]] void die_of(int signal);

}  // namespace keel::cli
