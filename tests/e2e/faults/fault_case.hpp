// Runs a program into a fault twice, alone and under Keel with every plugin on. Checks that it
// behaves the same in both runs, and that its events add up.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <testing/testing.hpp>

namespace faults {

using namespace testing;

class ProgramRun;

enum class Tracer { none, keel_run, preload };
/// Gives each of the two ways to start Keel a SUBCASE.
Tracer each_tracer();

/// Not against a sanitized build: the programs' libraries open a file in their constructors, and an
/// instrumented shim cannot run before the sanitizer has started.
inline bool can_trace_io() { return std::getenv("KEEL_TEST_PREFIX") == nullptr; }

struct FaultCase {
    Arguments program;
    std::string config = {};  ///< TOML with no table headers
    Environment env = {};
    /// What is done to the program once it has said "waiting".
    std::function<void(ProgramRun&)> meanwhile = {};
    /// A script that is run in the program's place, with the command as "$@".
    std::string script = {};
    /// Off where the case needs Keel to start, or the trace to open, later than the first I/O, or
    /// where it measures a limit that leaves io-tracer out.
    bool traces_io = can_trace_io();
};

struct Counts {
    uint64_t marks = 0;
    uint64_t regions = 0;
};

/// What `keel report --json` says.
struct ReportedTotals {
    Counts written;
    uint64_t lost = 0;
    bool complete = false;
    size_t processes = 0;
    std::string gaps;
};

/// One run of a program, in a folder of its own, whose name has a space.
class ProgramRun {
public:
    ProgramRun(const FaultCase& fault_case, Tracer tracer);

    Process& process() { return *process_; }
    [[nodiscard]] bool traced() const { return traced_; }
    [[nodiscard]] fs::path file(const std::string& name) const { return scratch_ / "a b" / name; }
    [[nodiscard]] fs::path trace() const { return file("the trace"); }
    /// The folder that holds the buffers, as a node's /dev/shm would.
    [[nodiscard]] fs::path node_local() const { return scratch_ / "node"; }
    /// Lets a program that waits go on.
    void go() const { write_file(file("go"), ""); }

    /// By the program's own count.
    [[nodiscard]] Counts made() const;
    [[nodiscard]] ReportedTotals account() const;
    /// Waits for the end of the process that was started.
    const Result& result();

private:
    Scratch scratch_;
    bool traced_;
    std::unique_ptr<Process> process_;
    std::optional<Result> result_;
};

/// The path of tests/programs/faults' main program, and these arguments.
Arguments scenario(const std::string& name, long number = 0);
/// Likewise for the program that has no OpenMP threads, and measures what Keel takes.
inline Arguments footprint(const std::string& name, long number) {
    return {built("faults-footprint"), name, std::to_string(number)};
}
/// Makes writes slow and partial, and hangs them while there is a file called "stalled".
inline Environment stalling() { return {{"LD_PRELOAD", built("libfaults-stall.so")}}; }
/// False, after a skip, where the programs were not built.
bool programs_exist();

/// Runs the case without Keel and with it, and checks that the output and status are the same.
std::unique_ptr<ProgramRun> compare(const FaultCase& fault_case, Tracer tracer);
/// The same, and checks that written and lost events add up to those made, and no buffer is left.
ReportedTotals compare_and_count(const FaultCase& fault_case, Tracer tracer);

}  // namespace faults
