// The POP efficiencies, by the formulas of TALP's hybrid model. docs/efficiency.md defines them.
//
// An analyser of threads adds the table "team_times", with a row for each process that has teams.
#include <numeric>

#include "parts/part.hpp"

namespace keel::parts::efficiency {
namespace {

using namespace column;
using Row = Conclusion::Row;

constexpr keel_column process_columns[] = {key("process"),        count("uses_mpi"),
                                           count("uses_gpu"),     time("duration_ns"),
                                           time("serial_mpi_ns"), time("serial_gpu_ns")};
constexpr keel_column columns[] = {key("name", "metric"),
                                   most("efficiency", "efficiency", KEEL_UNIT_FRACTION),
                                   key("meaning", "it is lowered by")};
constexpr keel_table tables[] = {
    table({.key = "main_thread_times", .columns = process_columns, .flags = KEEL_TABLE_PRIVATE}),
    table({"efficiency", "Efficiency", columns, nullptr, 6})};

/// Over all threads of all processes.
struct Totals {
    double all = 0;
    double mpi = 0;
    double gpu = 0;
    double idle = 0;  ///< outside regions
    double imbalance = 0;
    double scheduling = 0;
    double outside_mpi = 0;  ///< less also the workers' idling while their main thread is in MPI
    double threads = 0;
    // Of one process.
    double most_outside_mpi = 0;
    double longest = 0;
    bool has_mpi = false;
    bool has_teams = false;
    bool has_gpu = false;

    void add(const Row& main, const Row* team) {
        const auto of_team = [team](const char* column) {
            return team != nullptr ? (*team)[column].real() : 0;
        };
        const double count = std::max(of_team("threads"), 1.0);
        const double duration = main["duration_ns"].real();
        const bool uses_mpi = main["uses_mpi"].integer() != 0;
        const double mpi_in_regions = uses_mpi ? of_team("outside_ns") : 0;
        const double own_outside_mpi =
            std::max(duration - main["serial_mpi_ns"].real() - mpi_in_regions / count, 0.0);
        all += count * duration;
        mpi += main["serial_mpi_ns"].real() + mpi_in_regions;
        gpu += main["serial_gpu_ns"].real() + of_team("outside_ns") - mpi_in_regions;
        const double serial = duration - std::min(duration, of_team("parallel_ns"));
        idle += std::max(count * duration - serial - of_team("team_ns"), 0.0);
        imbalance += of_team("busiest_ns") - of_team("busy_ns");
        scheduling += of_team("team_ns") - of_team("busiest_ns");
        outside_mpi += count * own_outside_mpi;
        threads += count;
        most_outside_mpi = std::max(most_outside_mpi, own_outside_mpi);
        longest = std::max(longest, duration);
        has_mpi |= uses_mpi;
        has_teams |= count > 1;
        has_gpu |= main["uses_gpu"].integer() != 0;
    }
};

void add_metric(Conclusion run, const char* name, double part, double whole, const char* meaning) {
    if (whole > 0) run.add_row("efficiency", {name, std::clamp(part / whole, 0.0, 1.0), meaning});
}

void add_host_metrics(Conclusion run, const Totals& sum) {
    const double active = sum.all - sum.idle - sum.imbalance - sum.scheduling;
    add_metric(run, "host", active - sum.mpi - sum.gpu, sum.all,
               "any time in which a thread is not computing");
    if (sum.has_mpi) {
        const double mean = sum.outside_mpi / sum.threads;
        add_metric(run, "mpi", mean, sum.longest, "time in MPI");
        add_metric(run, "mpi_load_balance", mean, sum.most_outside_mpi,
                   "ranks that have less work than the busiest");
        add_metric(run, "mpi_communication", sum.most_outside_mpi, sum.longest,
                   "the busiest rank's time in MPI");
    }
    if (sum.has_teams) {
        add_metric(run, "openmp", active, sum.all, "threads that are idle");
        add_metric(run, "openmp_serialisation", active, active + sum.idle,
                   "threads that are idle outside regions");
        add_metric(run, "openmp_load_balance", active + sum.idle, sum.all - sum.scheduling,
                   "threads that have less work than their region's busiest");
        add_metric(run, "openmp_scheduling", sum.all - sum.scheduling, sum.all,
                   "the waits of each region's busiest thread");
    }
    if (sum.has_gpu)
        add_metric(run, "offload", sum.all - sum.mpi - sum.gpu, sum.all - sum.mpi,
                   "the host's time in GPU calls");
}

void add_gpu_metrics(Conclusion run) {
    double kernels = 0;
    double most_kernels = 0;
    double most_busy = 0;
    double longest = 0;
    const std::vector<Row> gpus = run.rows("gpu_time");
    for (const Row& gpu : gpus) {
        kernels += gpu["kernel_ns"].real() / static_cast<double>(gpus.size());
        most_kernels = std::max(most_kernels, gpu["kernel_ns"].real());
        most_busy = std::max(most_busy, gpu["busy_ns"].real());
        longest = std::max(longest, gpu["recorded_ns"].real());
    }
    if (most_kernels == 0) return;
    add_metric(run, "gpu", kernels, longest, "all time in which a GPU runs no kernel");
    add_metric(run, "gpu_load_balance", kernels, most_kernels,
               "GPUs that have less work than the busiest");
    add_metric(run, "gpu_communication", most_kernels, most_busy, "copies that overlap no kernel");
    add_metric(run, "gpu_orchestration", most_busy, longest,
               "time in which even the busiest GPU is idle");
}

class Efficiency {
public:
    static uint32_t wants(const keel_schema& schema) {
        return analysis::may_mean(schema, KEEL_MEANING_COMMUNICATION_SET_UP)
                   ? KEEL_WANT_EVENTS | KEEL_WANT_OUTSIDE
                   : 0;
    }

    explicit Efficiency(Analysis analysis) : analysis_(analysis), model_(model_of(analysis)) {}

    /// In a job, only the time between MPI's start and its end counts.
    void on_event(const keel_event& event, const keel_moment& moment) {
        const bool is_first = !std::exchange(uses_mpi_, true);
        if (moment.meaning != KEEL_MEANING_COMMUNICATION_SET_UP ||
            event.tid != analysis_.process().pid)
            return;
        const Times now = times_of(model_.thread(moment.thread));
        if (is_first) {
            begin_ = now;
        } else {
            const uint64_t ns = analysis_.recorded_ns(event.begin_ns, moment.now_ns);
            end_ = {now.known_ns - ns, now.mpi_ns, now.gpu_ns - std::min(now.gpu_ns, ns)};
        }
    }

    void end_process() const {
        const analysis::Thread* main = model_.thread_with_id(analysis_.process().pid);
        if (main == nullptr || !(uses_mpi_ || main->serial_ns() || !model_.gpus.empty())) return;
        const Times end = end_.value_or(times_of(*main));
        const auto since = [](uint64_t from_ns, uint64_t to_ns) {
            return to_ns - std::min(to_ns, from_ns);
        };
        analysis_.add_row("main_thread_times",
                          {analysis_.process().key, uses_mpi_, !model_.gpus.empty(),
                           since(begin_.known_ns, end.known_ns), since(begin_.mpi_ns, end.mpi_ns),
                           since(begin_.gpu_ns, end.gpu_ns)});
    }

    static void conclude(Conclusion run) {
        std::map<std::string, Row> teams;
        for (const Row& row : run.rows("team_times")) teams.emplace(row["process"].text(), row);
        Totals totals;
        for (const Row& row : run.rows("main_thread_times")) {
            const auto team = teams.find(row["process"].text());
            if (row["duration_ns"].integer() != 0)
                totals.add(row, team != teams.end() ? &team->second : nullptr);
        }
        add_host_metrics(run, totals);
        add_gpu_metrics(run);
    }

private:
    /// The main thread's; the last two outside regions.
    struct Times {
        uint64_t known_ns = 0;
        uint64_t mpi_ns = 0;
        uint64_t gpu_ns = 0;
    };

    static Times times_of(const analysis::Thread& thread) {
        const analysis::StateTimes& states = thread.timeline.times();
        return {std::accumulate(states.begin() + KEEL_STATE_COMPUTING, states.end(), uint64_t{0}),
                thread.outside_regions_ns(KEEL_STATE_WAITING_FOR_RANK),
                thread.outside_regions_ns(KEEL_STATE_WAITING_FOR_GPU) +
                    thread.outside_regions_ns(KEEL_STATE_OVERHEAD)};
    }

    Analysis analysis_;
    ProcessModel& model_;
    bool uses_mpi_ = false;
    Times begin_;
    std::optional<Times> end_;
};

}  // namespace
}  // namespace keel::parts::efficiency

KEEL_PART_OF_REPORT(efficiency, Efficiency, KEEL_ANALYSER_EVERY_PROCESS)
