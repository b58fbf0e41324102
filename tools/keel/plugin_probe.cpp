#include "plugin_probe.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <keel/ext/process.h>
#include <sched.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cfenv>
#include <chrono>
#include <clocale>
#include <csignal>
#include <filesystem>
#include <sstream>

#include "supervised.hpp"

namespace keel::cli {
namespace {

/// Each of the program's own lines is this, a key, a tab and a value.
constexpr std::string_view mark = "keel-probe\t";

void tell(const char* key, const std::string& value) {
    fmt::print("{}{}\t{}\n", mark, key, value);
    std::fflush(stdout);
}

template <class Test>
std::string signals_where(Test test) {
    std::string numbers;
    for (int signal = 1; signal <= SIGRTMAX; ++signal)
        if (test(signal)) numbers += (numbers.empty() ? "" : " ") + std::to_string(signal);
    return numbers.empty() ? "none" : numbers;
}

int first_free_descriptor() {
    const int descriptor = dup(STDOUT_FILENO);
    close(descriptor);
    return descriptor;
}

/// A file that a timer has open for a moment must not count. On a busy machine that moment can be
/// long, so this waits up to `patience` for the descriptor to be free again.
void tell_free_descriptor(std::chrono::milliseconds patience) {
    const auto deadline = std::chrono::steady_clock::now() + patience;
    int lowest = first_free_descriptor();
    while (lowest > probe_free_descriptor && std::chrono::steady_clock::now() < deadline) {
        usleep(200);
        lowest = std::min(lowest, first_free_descriptor());
    }
    tell("first free descriptor", std::to_string(lowest));
}

void tell_other_traits() {
    tell("signals handled or ignored", signals_where([](int signal) {
             struct sigaction action{};
             return sigaction(signal, nullptr, &action) == 0 && action.sa_handler != SIG_DFL;
         }));
    sigset_t blocked;
    sigprocmask(SIG_BLOCK, nullptr, &blocked);
    tell("blocked signals",
         signals_where([&](int signal) { return sigismember(&blocked, signal) == 1; }));
    std::error_code gone;
    tell("working directory", std::filesystem::current_path(gone));
    const mode_t mask = umask(0);
    umask(mask);
    tell("umask", fmt::format("{:03o}", mask));
    tell("locale", std::setlocale(LC_ALL, nullptr));
    tell("rounding mode", std::to_string(std::fegetround()));
    cpu_set_t cores{};
    sched_getaffinity(0, sizeof cores, &cores);
    tell("number of usable cores", std::to_string(CPU_COUNT(&cores)));
}

void open_trace() {
    if (auto* find = reinterpret_cast<decltype(&keel_find_service)>(
            dlsym(RTLD_DEFAULT, "keel_find_service")))
        static_cast<const keel_process_service*>(find(KEEL_PROCESS_SERVICE))->open_trace();
    usleep(20'000);  // for timers
}

}  // namespace

int run_probe(const std::string& mode, uint64_t seconds) {
    tell("step", "at its first event");
    tell_free_descriptor(std::chrono::milliseconds(std::chrono::seconds(seconds)) / 10);
    open_trace();
    tell_other_traits();
    if (mode == "fork") {
        tell("step", "in fork");
        tell("child step", "in fork");
        const pid_t child = fork();
        if (child < 0) throw std::system_error(errno, std::generic_category(), "fork");
        if (child == 0) {
            tell("child step", "at its first event");
            open_trace();
            tell("child step", "at exit");
            return 0;
        }
        tell("step", "after fork");
        tell("child fate", wait_status_text(wait_or_kill(child, seconds), seconds));
    }
    tell("step", "at exit");
    return 0;
}

ProbeOutput::ProbeOutput(const std::string& text) {
    std::istringstream lines(text);
    for (std::string line; std::getline(lines, line);) {
        const size_t start = line.find(mark);
        if (start != 0) foreign += (foreign.empty() ? "" : "\n") + line.substr(0, start);
        if (start == std::string::npos) continue;
        line.erase(0, start + mark.size());
        const size_t tab = line.find('\t');
        traits[line.substr(0, tab)] = line.substr(tab + 1);
    }
    const auto take = [this](const char* key) {
        auto entry = traits.extract(key);
        return entry ? entry.mapped() : "";
    };
    step = take("step");
    child_step = take("child step");
    child_fate = take("child fate");
}

}  // namespace keel::cli
