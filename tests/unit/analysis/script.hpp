// A trace with scripted times, written as real files. All times are nanoseconds from the start.
#pragma once

#include <deque>
#include <format/records.hpp>
#include <testing/analysers.hpp>
#include <testing/testing.hpp>

namespace script {

using namespace keel;
using analysis::Report;
using analysis::Row;
using Values = std::vector<uint64_t>;

inline constexpr uint64_t us = 1000;
inline constexpr uint64_t ms = 1000 * us;
/// The boot time at which every run starts.
inline constexpr uint64_t origin_ns = 100'000 * ms;

/// The schemas of every process, with their values. Those of "npu" declare their meanings, under
/// names that no fallback knows. The others, but for `exchange`, are as release 0.1.0 stored them.
enum Type : uint32_t {
    range,       ///< name
    plain,       ///< name
    call,        ///< name; "wait..." waits for the GPU, and "load" loads code
    kernel,      ///< name, GPU
    copy,        ///< name, GPU, source agent, destination agent, source, destination, bytes
    fill,        ///< GPU
    device,      ///< GPU, label, product
    mpi,         ///< name
    paused,      ///< reasons, what ended it
    omp_thread,  ///< 1 for the initial thread, 2 for a worker
    region,      ///< code
    share,       ///< team size, index, code
    loop,        ///< code
    omp_wait,    ///< Wait, code
    task,        ///< task, code
    acquire,     ///< code
    acquired,    ///< code
    migration,   ///< GPU, address, bytes, source agent
    released,    ///< code
    order,       ///< name, stream, event; "...Synchronize" waits for the GPU
    queued,      ///< name, GPU, stream
    staged,      ///< GPU, bytes; it is from pageable memory if a third value is 1
    exchange,    ///< name, ranks, peer, tag, bytes, communicator, number of the collective
};
enum Wait : uint64_t { barrier = 1, last_barrier, taskwait };
enum PauseEnd : uint64_t { by_window = 2, by_program = 16 };

/// Its spans must come in the order of time.
class Thread {
public:
    Thread(uint32_t thread_id, keel_id first_id) : tid(thread_id), next_id_(first_id) {}

    keel_id begin(uint64_t ns, Type type, const Values& values, keel_id cause = 0);
    void end(uint64_t ns);
    keel_id span(uint64_t begin_ns, uint64_t end_ns, Type type, const Values& values);
    void instant(uint64_t ns, Type type, const Values& values);
    /// An async span, recorded now whatever its times. With an `end_ns` of 0 it never ends.
    keel_id emit(uint64_t begin_ns, uint64_t end_ns, Type type, const Values& values,
                 keel_id parent = 0);
    /// As when the buffer was full from the last record to the next.
    void lose_events();

    const uint32_t tid;
    size_t records_per_chunk = 500;
    std::vector<std::string> chunks;

private:
    void add(format::Op op, uint64_t ns, Type type, const Values& values);

    keel_id next_id_;
    uint64_t now_ns_ = 0;
    uint64_t emitted_ = 0;
    size_t records_ = SIZE_MAX;
    std::vector<std::pair<keel_id, Type>> open_;
};

struct Process {
    /// Number 0 is the main thread.
    Thread& thread(uint32_t number = 0);
    /// The value of a field that is a name.
    uint64_t name(const std::string& text);

    /// A call of 1 us, and the kernel that it launches.
    void launch(uint64_t call_ns, uint64_t begin_ns, uint64_t end_ns,
                const std::string& kernel_name = "solve", uint64_t gpu = 1,
                uint32_t thread_number = 0);

    uint32_t pid;
    int64_t rank;
    uint64_t begin_ns;
    uint64_t end_ns;
    bool is_killed = false;
    uint64_t lost = 0;
    std::string host = "host";
    uint64_t wall_clock_ahead_ns = 0;
    std::deque<Thread> threads = {};
    std::vector<std::string> names = {};
};

inline constexpr uint64_t region_code = 0x10;

/// A region of two threads, which `body` fills in for each.
void parallel(Process& process, uint64_t begin_ns, uint64_t end_ns,
              const std::function<void(Thread&, uint64_t index)>& body,
              uint64_t code = region_code);

class Run {
public:
    Process& process(uint64_t end_ns, int64_t rank = -1, uint64_t begin_ns = 0);

    /// Writes the files, if that has not been done.
    const std::filesystem::path& directory();
    Report report(uint64_t from_ns = 0, uint64_t to_ns = UINT64_MAX) {
        return testing::report_of(directory(), {.from_ns = from_ns, .to_ns = to_ns, .clip = true});
    }

    std::deque<Process> processes;
    unsigned seed = 1;  ///< for the order in which the threads' chunks are stored

private:
    testing::Scratch scratch_;
    bool is_written_ = false;
};

/// "imbalance 200000000 at 0x10; serial ...", in the report's order.
std::string findings_of(const Report& report);
/// The same for one finding.
std::string found(const std::string& kind, uint64_t ns, const std::string& where);

/// The time of the rows that have this text in the column `where`, or of all rows.
uint64_t sum_of(const Report& report, const char* table, const char* column,
                const char* where = nullptr, const std::string& text = {});
/// The time of the first finding of this kind, or 0.
inline uint64_t time_found(const Report& report, const std::string& kind) {
    const auto finding = std::ranges::find(report.findings, kind, &analysis::Finding::kind);
    return finding != report.findings.end() ? finding->time_ns : 0;
}
/// The breakdown's time in one state, and with one name.
inline uint64_t path_in(const Report& report, const std::string& state) {
    return sum_of(report, "breakdown", "time_ns", "state", state);
}
inline uint64_t path_named(const Report& report, const std::string& name) {
    return sum_of(report, "breakdown", "time_ns", "name", name);
}

/// The row that has this text in that column. There must be one.
Row row_with(const Report& report, const char* table, const char* column, const std::string& text);
inline Row only_row(const Report& report, const char* table) {
    const std::vector<Row> rows = rows_of(report.tables, table);
    REQUIRE(rows.size() == 1);
    return rows[0];
}

}  // namespace script
