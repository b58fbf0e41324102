// The program's functions and lines, and the general findings: those that name the code which takes
// the time, where no fault explains it.
#include "code/general_claims.hpp"
#include "parts/part.hpp"

namespace keel::parts::code {
namespace {

using analysis::code::tables;
namespace code = analysis::code;
using Row = Conclusion::Row;

/// A finding needs about five samples, since fewer may fall on a line by chance.
constexpr uint64_t least_sampled_ns = 50'000'000;

/// The number of cores in a list such as "0-3,8".
uint64_t count_cores(const std::string& list) {
    uint64_t count = 0;
    for (const char* at = list.c_str(); *at != '\0';) {
        char* end = nullptr;
        const uint64_t first = std::strtoull(at, &end, 10);
        count += *end == '-' ? std::strtoull(end + 1, &end, 10) - first + 1 : 1;
        at = *end != '\0' ? end + 1 : end;
    }
    return count;
}

Finding about_cores(Conclusion run) {
    Finding finding{.what =
                        "the program is ready to run, but has to wait for a core that other "
                        "threads or programs are using",
                    .advice =
                        "check what else runs on those cores (top), and whether a container or the "
                        "job scheduler limits the program's CPU time",
                    .precedence = shared_core};
    const std::vector<Row> rows = run.rows("core_waits");
    if (rows.empty()) return finding;
    const std::string cores = rows[0]["cores"].text();
    const uint64_t count = count_cores(cores);
    const uint64_t threads = rows[0]["waiting_threads"].integer();
    finding.where = (count == 1 ? "core " : "cores ") + cores + " of " + rows[0]["host"].text();
    finding.line_intro = "the code that waits: ";
    const bool fills_them = 3 * rows[0]["running_ns"].integer() > 2 * count * run->recorded_ns;
    if (threads <= count || (count != 1 && !fills_them)) return finding;
    // The program's own threads take each other's cores. That also looks like imbalance or
    // overhead, so this finding takes precedence over those.
    finding.precedence = own_threads_share_cores;
    finding.what =
        count == 1
            ? fmt::format(
                  "{} busy threads are bound to the same core, so only one can run at a time",
                  threads)
            : fmt::format("{} busy threads share {} cores, so they cannot all run at once", threads,
                          count);
    finding.advice =
        "give each thread a core of its own: check OMP_NUM_THREADS, OMP_PLACES, taskset, mpirun "
        "--bind-to and "
        "srun --cpus-per-task";
    return finding;
}

Finding about_function(Conclusion run, const Row& row) {
    const std::string detail = row["detail"].text();
    if (row["name"].text() == code::imports)
        return {.what = "Python imports modules, which is a one-time cost at start-up",
                .advice =
                    "import fewer modules, or import them only where they are needed; python -X "
                    "importtime shows the time of each"};
    if (row["name"].text() == code::start_up)
        return {.what =
                    "the program sets up a GPU, loads libraries or compiles code, which is usually "
                    "a one-time cost at start-up",
                .advice =
                    "warm up before timing, or do this work on another thread while the input is "
                    "read; if it happens in a loop, move it out"};
    if (row["name"].text() == code::libgomp)
        return {.what =
                    "the main thread spends this time inside GCC's OpenMP runtime, which usually "
                    "means that it spins while it waits for other threads",
                .advice =
                    "use no more threads than there are free cores, and look for uneven work; -s "
                    "plugins.ompt.replace_libgomp=true shows which region waits, and why"};
    if (detail == code::in_runtime)
        return {.what = "the program spends this time inside the runtime calls that " +
                        run.format(row["name"], KEEL_UNIT_NAME) + " makes, and not in its own code",
                .advice =
                    "make fewer or smaller calls; a copy from pageable memory also waits there for "
                    "the GPU's earlier work, which pinned memory avoids"};
    if (row["name"].text() == "(in the kernel)")
        return {.what =
                    "the program spends this time inside the operating system, for example in "
                    "reads or page faults",
                .advice =
                    "to see which line causes it, run again with -s plugins.sampler.signal=true; "
                    "without privileges, the default sampler cannot take stacks there",
                .line_intro = ""};
    return {.what = "the program spends this time computing in " +
                    run.format(row["name"], KEEL_UNIT_NAME),
            .advice = detail == "library"
                          ? "this function is in an installed library, so call it less often or "
                            "with less data; to see its lines, add the library to stacks.own_code"
                          : "call this function less often, or speed up or parallelise the lines "
                            "under \"where\""};
}

Finding about(Conclusion run, const Row& row) {
    const std::string kind = row["kind"].text();
    const std::string detail = row["detail"].text();
    if (kind == code::waiting_for_core) return about_cores(run);
    if (kind == code::hot_function) return about_function(run, row);
    if (kind == code::waiting_for_workers)
        return {.what = "the main thread waits for a worker " + row["name"].text() + ", which " +
                        detail,
                .advice =
                    row["name"].text() == "thread"
                        ? "speed up the worker's code, or share it more evenly among the threads; "
                          "more threads help only if that code holds no lock, such as Python's GIL"
                        : "speed up the worker's code, add more workers, or share the work more "
                          "evenly among them"};
    if (kind == code::blocking_line)
        return {.what = "the program makes no progress while it " + detail,
                .advice =
                    "make that line wait less often or for less time, or move the wait to another "
                    "thread so that other work can go on"};
    return {.what = "the GPU spends this time running the kernels that a single line launches",
            .where = "the costliest kernel is " + run.format(row["detail"], KEEL_UNIT_NAME),
            .advice =
                "give those kernels less work, or make them faster; the table \"GPU kernels\" has "
                "the time of each",
            .precedence = kernels_of_line};
}

class Code : public WithoutEvents, analysis::GpuObserver {
public:
    explicit Code(Analysis analysis) : analysis_(analysis), model_(model_of(analysis)) {
        model_.gpu_observers.push_back(this);
    }

    void end_process() {
        const analysis::PartTables rows(model_.partial, model_.plan.analysers);
        for (const auto& [stack, launches] : by_stack_) {
            uint64_t all_ns = 0;
            for (const auto& [label, ns] : launches.kernel_ns) {
                rows.add("code_causes",
                         {code::kernel_line, cause_of(*stack), "", model_.labels[label].name, ns});
                all_ns += ns;
            }
            if (all_ns != 0) model_.claims.blame(launches.cause, stack, all_ns);
            profile_.add_gpu_time(*stack, launches.total_ns);
        }
        if (model_.sampled != nullptr) profile_.add_samples(*model_.sampled, model_.samples, rows);
        profile_.finish(rows);
    }

    static void conclude(Conclusion run) {
        if (!run.rows("sampled_programs").empty())
            run.checked("functions that take long, and lines that block");
        std::map<std::string, uint64_t> totals;
        const std::vector<Row> rows = run.rows("code_causes");
        for (const Row& row : rows) totals[row["cause"].text()] += row["total_ns"].integer();
        for (const Row& row : rows) {  // a cause's first row has its commonest detail
            const uint64_t ns = std::exchange(totals[row["cause"].text()], 0);
            if (ns < (row["kind"].text() == code::kernel_line ? 1 : least_sampled_ns)) continue;
            Finding finding = about(run, row);
            finding.kind = row["kind"].text();
            finding.cause = row["cause"].text();
            run.finding(finding);
        }
    }

private:
    struct Launches {
        uint32_t cause = 0;
        uint64_t total_ns = 0;
        std::map<uint32_t, uint64_t> kernel_ns;  ///< by label
    };

    static std::string cause_of(const keel_stack& stack) {
        return code::kernel_line + ("\n" + std::string(analysis::subject_of(stack)->text));
    }

    void on_operation(const analysis::Gpu& gpu, const analysis::Operation& operation,
                      const analysis::LaunchRanges& /*ranges*/) override {
        if (operation.stack == nullptr || operation.is_open != 0) return;
        const uint64_t ns = model_.unrecorded.recorded_ns(operation.begin_ns, operation.end_ns);
        if (ns == 0) return;
        const auto [entry, is_new] = by_stack_.try_emplace(operation.stack);
        Launches& launches = entry->second;
        if (is_new) launches.cause = analysis_.cause(cause_of(*operation.stack));
        launches.total_ns += ns;
        if (operation.meaning != KEEL_MEANING_KERNEL) return;
        launches.kernel_ns[operation.label] += ns;
        model_.claims.add(launches.cause, operation.begin_ns, operation.end_ns, gpu.number);
    }

    Analysis analysis_;
    ProcessModel& model_;
    analysis::Profile profile_;
    std::unordered_map<const keel_stack*, Launches> by_stack_;
};

}  // namespace
}  // namespace keel::parts::code

KEEL_PART_OF_REPORT(code, Code, KEEL_ANALYSER_EVERY_PROCESS)
