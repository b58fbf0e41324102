// Meeting keel as its users do: in a script, and at a terminal.
#pragma once

#include <poll.h>
#include <pty.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <testing/testing.hpp>
#include <thread>

namespace testing {

/// Has keel and the test programs on its PATH. $RUN is a launcher that says and exports nothing.
inline Environment shell_environment() {
    return {{"PATH", (build_dir() / "bin:").string() + built("").string() + ":" + getenv("PATH")},
            {"RUN", "keel run -q -f none --"}};
}

inline Result bash(const std::string& script, const Scratch& folder, Environment env = {}) {
    env.merge(shell_environment());
    return run({"bash", "-c", script}, env, folder.path());
}

/// False after a minute.
template <class Condition>
bool eventually(Condition condition) {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(1);
    while (!condition()) {
        if (std::chrono::steady_clock::now() > deadline) return false;
        std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
    return true;
}

/// An interactive bash on a pseudo-terminal that does not echo.
class Terminal {
public:
    Terminal() : shell_(forkpty(&master_, nullptr, nullptr, nullptr)) {
        if (shell_ == 0) {
            for (const auto& [name, value] : shell_environment())
                setenv(name.c_str(), value.c_str(), 1);
            setenv("HISTFILE", "/dev/null", 1);
            setenv("LC_ALL", "C", 1);
            // The test itself may be a background job, which ignores some of these.
            for (const int signal : {SIGINT, SIGQUIT, SIGTSTP, SIGTTIN, SIGTTOU})
                std::signal(signal, SIG_DFL);
            if (chdir(folder_.path().c_str()) == 0)
                execlp("bash", "bash", "--norc", "--noediting", "-i", nullptr);
            _exit(127);
        }
        REQUIRE(shell_ > 0);
        type("stty -echo; set -b; PS1=PROMPT'>'\n");
        read_until("PROMPT>");
    }
    ~Terminal() {
        close(master_);  // hangs up on the shell and its jobs
        kill(shell_, SIGKILL);
        waitpid(shell_, nullptr, 0);
    }
    Terminal(const Terminal&) = delete;
    Terminal& operator=(const Terminal&) = delete;

    void type(const std::string& keys) const {
        REQUIRE(write(master_, keys.data(), keys.size()) == std::ssize(keys));
    }
    /// What the terminal shows from the end of the last call up to the end of `text`.
    std::string read_until(const std::string& text) {
        const bool found = eventually([&] {
            char bytes[4096];
            pollfd output{master_, POLLIN, 0};
            const ssize_t count = poll(&output, 1, 0) > 0 ? read(master_, bytes, sizeof bytes) : 0;
            if (count > 0) unread_.append(bytes, static_cast<size_t>(count));
            return contains(unread_, text);
        });
        REQUIRE_MESSAGE(found, "no \"", text, "\" in:\n", unread_);
        const std::string shown = unread_.substr(0, unread_.find(text) + text.size());
        unread_.erase(0, shown.size());
        return shown;
    }

private:
    Scratch folder_;
    int master_ = -1;
    pid_t shell_;
    std::string unread_;
};

}  // namespace testing
