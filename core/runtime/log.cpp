#include <spdlog/logger.h>
#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <atomic>
#include <base/printable.hpp>

#include "critical_section.hpp"

namespace keel::runtime {
namespace {
constinit std::atomic<keel_log_level> threshold = KEEL_LOG_WARNING;

/// A name in a message may hold escape codes. A plugin's message may have lines and columns.
std::string printable_lines(std::string_view message) {
    std::string text;
    for (size_t end = 0; (end = message.find_first_of("\n\t")) != std::string_view::npos;
         message.remove_prefix(end + 1))
        text += base::printable(message.substr(0, end)) + message[end];
    return text + base::printable(message);
}

// A logger for each message: they are rare, and a shared one has a lock that a fork could freeze.
void write_message(const std::string& message) {
    sigset_t pending;
    sigpending(&pending);
    try {
        spdlog::logger logger("keel", std::make_shared<spdlog::sinks::stderr_sink_st>());
        logger.set_pattern("%n: %v");
        logger.log(spdlog::level::critical, spdlog::string_view_t(printable_lines(message)));
    } catch (const std::exception&) {  // out of memory, and nowhere else to say so
    }
    // Standard error may be a broken pipe or past a size limit, which must not end the program.
    for (const int signal : {SIGPIPE, SIGXFSZ}) {
        sigset_t caused;
        sigemptyset(&caused);
        sigaddset(&caused, signal);
        if (const timespec now{}; sigismember(&pending, signal) == 0)
            sigtimedwait(&caused, nullptr, &now);
    }
}

}  // namespace

void set_log_level(keel_log_level level) { threshold = level; }

void log(keel_log_level level, const std::string& message) noexcept {
    if (level < threshold) return;
    const CriticalSection section;
    on_own_stack(Stack::core, [&] { write_message(message); });
}

}  // namespace keel::runtime
