// keel pause and keel resume; base/recording_control.hpp describes the protocol.
#include <fmt/format.h>

#include <analysis/table.hpp>
#include <base/recording_control.hpp>
#include <chrono>
#include <config/options.hpp>
#include <format/files.hpp>
#include <thread>
#include <trace/reader.hpp>

#include "command.hpp"

namespace keel::cli {
namespace {

namespace control = base::control;
using Clock = std::chrono::steady_clock;

struct PauseOptions {
    std::string directory;
    std::string wait = "5s";
};

/// A process that has not been seen to end.
struct Listener {
    std::string name;
    bool surely_running;
    std::optional<uint32_t> held = {};  ///< its reply
};
/// By the name of the reply's file.
using Listeners = std::map<std::string, Listener>;

std::string processes(size_t count) {
    return fmt::format("{} running process{}", count, count == 1 ? "" : "es");
}

void check_owner(const std::string& directory) {
    struct stat status{};
    if (stat((directory + "/" + format::run_file).c_str(), &status) != 0)
        throw UsageError(directory +
                         " is not a Keel trace, or its program has recorded nothing yet");
    if (status.st_uid != geteuid())
        throw std::runtime_error(
            fmt::format("{} belongs to user {}; only its owner can pause or resume it", directory,
                        status.st_uid));
}

uint64_t send_request(const std::string& directory, bool pause) {
    // The clock keeps the numbers rising even if the last request was deleted.
    const std::chrono::nanoseconds now = std::chrono::system_clock::now().time_since_epoch();
    const auto last = control::receive(directory, control::request_file, geteuid());
    const uint64_t serial = std::max<uint64_t>(now.count(), last ? last->serial + 1 : 0);
    control::send(directory, control::request_file, {serial, pause ? control::command : 0U});
    return serial;
}

Listeners listeners_of(const std::string& directory) {
    const trace::Reader reader(directory);
    const keel_trace& trace = reader.view();
    Listeners listeners;
    for (uint32_t i = 0; i < trace.process_count; ++i) {
        const keel_process& process = *trace.process(&trace, i);
        if (process.ending == KEEL_ENDING_RUNNING || process.ending == KEEL_ENDING_UNKNOWN)
            listeners[control::reply_file(process.host, process.pid)] = {
                analysis::printable(fmt::format("pid {} on {}", process.pid, process.host)),
                process.ending == KEEL_ENDING_RUNNING};
    }
    return listeners;
}

/// A process that opens its trace after the request was sent reads it first, and needs no wait.
Listeners await_replies(const PauseOptions& options, std::chrono::nanoseconds wait,
                        uint64_t serial) {
    const auto deadline = Clock::now() + std::chrono::duration<double>(wait);
    auto next_census = Clock::now() + std::chrono::seconds(1);
    Listeners listeners = listeners_of(options.directory);
    for (;;) {
        if (Clock::now() >= next_census) {
            const Listeners alive = listeners_of(options.directory);
            std::erase_if(listeners, [&](const auto& entry) {
                return !entry.second.held && !alive.contains(entry.first);
            });
            next_census = Clock::now() + std::chrono::seconds(1);
        }
        bool all = true;
        for (auto& [file, listener] : listeners) {
            if (listener.held) continue;
            const auto reply = control::receive(options.directory, file, geteuid());
            if (reply && reply->serial >= serial) listener.held = reply->held;
            all &= listener.held.has_value();
        }
        if (all || Clock::now() >= deadline) return listeners;
        std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
}

int switch_recording(const PauseOptions& options, bool pause) {
    const std::chrono::nanoseconds wait(config::parse_duration(options.wait, "--wait"));
    check_owner(options.directory);
    const Listeners listeners =
        await_replies(options, wait, send_request(options.directory, pause));

    size_t reached = 0;
    std::map<uint32_t, size_t> still_paused;
    std::vector<const Listener*> silent;
    for (const auto& [file, listener] : listeners) {
        if (!listener.held) {
            silent.push_back(&listener);
            continue;
        }
        ++reached;
        if (!pause && *listener.held != 0) ++still_paused[*listener.held];
    }
    fmt::print("{} {}{}\n", pause ? "paused" : "resumed", processes(reached),
               listeners.empty() ? "; any that starts later will follow" : "");
    for (const auto& [held, count] : still_paused)
        fmt::print("{} of them still paused by: {}\n", count, control::names_of(held));
    if (silent.empty()) return 0;
    std::fflush(stdout);
    fmt::print(stderr,
               "keel: no answer within {} from {}{}: it may be {}stopped, or running without the "
               "recording plugin or its polling. The request stays in force.\n",
               options.wait, silent[0]->name,
               silent.size() > 1 ? fmt::format(" and {} more", silent.size() - 1) : "",
               silent[0]->surely_running ? "" : "dead, behind a slow file system, ");
    return 1;
}

}  // namespace

void add_pause(Command& keel) {
    static PauseOptions options;
    for (const bool pause : {true, false}) {
        Command command =
            pause ? keel.subcommand("pause", "Stop recording a running program and its workers")
                  : keel.subcommand("resume", "Record a paused program and its workers again");
        command.positional("DIR", options.directory, "the trace");
        command.option("--wait", "TIME", options.wait,
                       "how long to wait for the processes to answer: 5s by default");
        command.action([pause] { return switch_recording(options, pause); });
    }
}

}  // namespace keel::cli
