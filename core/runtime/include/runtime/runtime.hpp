// The runtime as the rest of the core sees it. Nothing here has a static constructor, since a
// program's libraries may call in before ours has run, and nothing is ever destroyed.
#pragma once

#include <keel/ext/contexts.h>
#include <keel/ext/process.h>

#include <exception>
#include <functional>
#include <mutex>
#include <string>
#include <vector>

namespace keel::runtime {

enum class WhenFull { wait, drop, overwrite };

inline constexpr uint64_t usual_keep_free_bytes = 256 << 20;

struct TraceOptions {
    std::string directory;  ///< absolute; empty for no trace, only subscribers
    std::string run;
    size_t buffer_bytes = 32 << 20;
    WhenFull when_full = WhenFull::wait;
    std::string buffer_directory;  ///< empty: the trace's, if local; else node-local memory
    /// What Keel leaves free on each disk. The usual amount shrinks to a quarter of a small disk.
    uint64_t keep_free_bytes = usual_keep_free_bytes;
    std::vector<std::string> include;
    std::vector<std::string> exclude;
    int64_t rank = -1;
    uint64_t rank_count = 0;
    bool records_stacks = false;   ///< for the schemas that ask
    bool expects_samples = false;  ///< a companion is on, so a reader tells the user if none came
    /// Runs before the trace is opened, and may change `directory` and `run`. It may throw.
    void (*settle_run)(TraceOptions&) = nullptr;
    /// Runs when this process, or a forked child, has opened its trace.
    std::function<void()> on_opened;
};

/// Notes what the program may change later, such as its root folder and the cores that it may use.
/// `start_trace` does so too, so this is only needed where that comes after the program's main.
void prepare_process();
/// Starts the main context. No file or thread is made until the first event.
void start_trace(TraceOptions options);
/// From now on a thread's signals wait while it forks, or a handler that calls exit would meet the
/// locks that fork handlers and the C library hold. Call it after all of Keel's own fork
/// handlers are registered.
void defer_signals_in_fork();
bool trace_is_open();
/// Writes what is left and removes the pool. Later events are not recorded.
void finish_trace();
/// Tells the run's report that this process records nothing, and why.
void report_unrecorded(const TraceOptions& options, const std::string& cause);
/// For system calls that only a process with one thread may make. Calls `body` while none of the
/// core's threads exists. Returns false, without the call, if they were not in the way.
bool without_own_threads(const std::function<void()>& body);

/// Fills in the functions of keel_host that do not depend on the plugin.
void fill_host(keel_host& host);
const keel_contexts& contexts_service();
const keel_process_service& process_service();
/// While this is held no timer runs, so that none meets a plugin that has only half started.
std::unique_lock<std::recursive_mutex> hold_timers();
bool has_subscriber(const keel_host* owner);
/// Stops the timers of this host, and stops and flushes its subscribers; none is called afterwards.
void close_contexts(const keel_host* owner);

/// The full kind of a plugin's schema: "copy" with the prefix "hsa" is "hsa.copy".
std::string full_kind(const std::string& prefix, const char* kind);
/// Throws std::invalid_argument, saying why, unless the schema is well-formed.
void check_schema(const keel_schema& schema);
/// Registers a schema that has been checked, and stores its handle if it asks for that.
const keel_type* declare(const std::string& prefix, const keel_schema& schema);
void declare_all(const std::string& prefix, const std::vector<keel_schema>& schemas);

void note(const std::string& text);
void count_lost(const std::string& cause, uint64_t events);

void set_log_level(keel_log_level level);
/// "keel: MESSAGE" on standard error.
void log(keel_log_level level, const std::string& message) noexcept;

/// Runs `body` for a function of the C interface: an exception is logged and gives zero.
template <class Body>
auto catch_and_log(Body&& body) noexcept -> decltype(body()) {
    try {
        return body();
    } catch (const std::exception& error) {
        log(KEEL_LOG_ERROR, error.what());
        return decltype(body())();
    }
}

/// Creates `directory` for the run `run`. Returns false if another run has it. Throws
/// std::runtime_error if it cannot be made.
bool claim_directory(const std::string& directory, const std::string& run);
/// For a file that the keel command adds to a trace: its key, and what places it in time.
struct FileOwner {
    std::string key;
    std::string host;
    std::string boot_id;
    uint64_t boot_ns;
    uint64_t wall_ns;
};
/// Also adds the key to the rank's index.
FileOwner announce_file(const std::string& directory, int64_t rank);
/// How many bytes may be written there before only the margin is left: see `keep_free_bytes`.
uint64_t room_for_records(const std::string& directory, uint64_t keep_free_bytes);
/// That many random hexadecimal digits, up to 16.
std::string random_hex(int digits);

}  // namespace keel::runtime
