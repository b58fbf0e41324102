// Slow ranks. The late rank is the one that computes longest: it spends the least time in MPI,
// since everyone else is waiting there for it.
#include <algorithm>
#include <cmath>
#include <map>

#include "hangs.hpp"
#include "tables.hpp"
#include "wait_findings.hpp"

namespace keel::ranks {
namespace {

using Row = Conclusion::Row;

/// It explains the time that other ranks wait, whatever else fits that time.
constexpr int32_t precedence = 70;

/// A rank's programs that communicate run one after another. Others, such as data loaders, run
/// beside them, and the longest stands for the rank only if there is nothing else.
void add_ranks(Conclusion run) {
    std::map<uint64_t, std::vector<Row>> chosen;
    for (const Row& process : run.rows("rank_processes")) {
        std::vector<Row>& rank = chosen[process["rank"].integer()];
        const bool has_communication = !rank.empty() && rank[0]["communicates"].integer() != 0;
        if (process["communicates"].integer() != 0 && has_communication)
            rank.push_back(process);
        else if (rank.empty() || process["communicates"].integer() != 0 ||
                 (!has_communication &&
                  process["duration_ns"].integer() >= rank[0]["duration_ns"].integer()))
            rank = {process};
    }
    for (const auto& [rank, processes] : chosen)
        for (const Row& process : processes)
            run.add_row("ranks",
                        {rank, processes[0]["host"], process["duration_ns"], process["compute_ns"],
                         process["mpi_ns"], process["gpu_communication_ns"], process["has_holes"],
                         process["life_ns"]});
}

struct Computing {
    uint64_t ns;
    Row rank;
};

/// The most first. Ranks that were recorded for different lengths are compared over the shortest.
std::vector<Computing> computing_times(Conclusion run) {
    std::vector<Row> rows = run.rows("ranks");
    std::erase_if(rows, [](const Row& row) { return row["duration_ns"].integer() == 0; });
    double shortest_ns = HUGE_VAL;
    for (const Row& row : rows) shortest_ns = std::min(shortest_ns, row["duration_ns"].real());
    const bool has_holes = run.sum("ranks", "has_holes") != 0;
    std::vector<Computing> times;
    for (const Row& row : rows)
        times.push_back(
            {has_holes ? static_cast<uint64_t>(std::round(row["compute_ns"].real() * shortest_ns /
                                                          row["duration_ns"].real()))
                       : row["compute_ns"].integer(),
             row});
    std::ranges::stable_sort(times, std::greater(), &Computing::ns);
    return times;
}

/// "rank 3 on node7, rank 12 on node9 and 5 more"
std::string names_of(const std::vector<Computing>& ranks) {
    constexpr size_t most_named = 4;
    std::string names;
    for (size_t i = 0; i < std::min(ranks.size(), most_named); ++i)
        names += (i == 0 ? "rank " : ", rank ") + std::to_string(ranks[i].rank["rank"].integer()) +
                 " on " + ranks[i].rank["host"].text();
    if (ranks.size() > most_named)
        names += " and " + std::to_string(ranks.size() - most_named) + " more";
    return names;
}

struct SlowLine {
    std::string text;
    bool blocks = false;  ///< for most of its time
};

/// The line in which this rank spends most beyond what the median rank does, if the samples show
/// one.
SlowLine slow_line(Conclusion run, uint64_t slow_rank, size_t rank_count, uint64_t excess_ns) {
    std::map<std::string, std::vector<uint64_t>> times;  // of each line, the most first
    std::map<std::string, Row> own;
    for (const Row& row : run.rows("rank_lines")) {
        times[row["line"].text()].push_back(row["total_ns"].integer());
        if (row["rank"].integer() == slow_rank) own.emplace(row["line"].text(), row);
    }
    SlowLine best;
    uint64_t best_ns = excess_ns / 10;
    for (const auto& [line, row] : own) {
        const uint64_t ns = row["total_ns"].integer();
        times[line].resize(std::max(times[line].size(), rank_count));
        if (const uint64_t median_ns = times[line][rank_count / 2]; ns > median_ns + best_ns) {
            best = {", in " + line, 2 * row["blocked_ns"].integer() > ns};
            best_ns = ns - median_ns;
        }
    }
    return best;
}

void find_slow_ranks(Conclusion run) {
    std::vector<Computing> ranks = computing_times(run);
    if (ranks.size() < 2) return;
    run.checked("slow ranks");
    const uint64_t typical_ns = ranks[ranks.size() / 2].ns;
    const uint64_t excess_ns = ranks.front().ns - typical_ns;
    // Less is the jitter of any job.
    if (excess_ns == 0 || excess_ns < ranks.front().rank["duration_ns"].integer() / 10) return;

    // Ranks that never communicate do not wait for each other, so one is only late if it ends late.
    if (run.sum("rank_processes", "communicates") == 0 &&
        ranks.front().rank["life_ns"].integer() <
            ranks[ranks.size() / 2].rank["life_ns"].integer() + excess_ns / 2)
        return;

    const SlowLine line =
        slow_line(run, ranks.front().rank["rank"].integer(), ranks.size(), excess_ns);
    std::erase_if(ranks,
                  [&](const Computing& rank) { return rank.ns <= typical_ns + excess_ns / 2; });
    const char* subject =
        ranks.size() == 1 ? (line.blocks ? "a slow rank holds up the others: it is outside MPI for "
                                         : "a slow rank holds up the others: it computes for ")
        : line.blocks     ? "slow ranks hold up the others: they are outside MPI for up to "
                          : "slow ranks hold up the others: they compute for up to ";
    run.finding(
        {.kind = "slow_rank",
         .cause = waiting,
         .what = subject + run.time(typical_ns + excess_ns) +
                 ", while the median rank computes for " + run.time(typical_ns),
         .where = names_of(ranks) + line.text,
         .advice =
             line.blocks
                 ? "that line sleeps or waits, so shorten its wait or move it to a background "
                   "thread"
                 : "compare keel report --rank " +
                       std::to_string(ranks.front().rank["rank"].integer()) +
                       " with another rank's report; if it has more work, spread the work evenly, "
                       "and if not, check its host's CPU binding, clock speed and other load",
         .precedence = precedence,
         .time_ns = excess_ns,
         .line_intro = "the other ranks wait at: "});
}

}  // namespace

void conclude(Conclusion run) {
    add_ranks(run);
    find_hangs(run);
    find_slow_ranks(run);
    find_waits(run);
    if (run.sum("spawning", "calls") != 0 && run.sum("spawning", "children") == 0)
        run.gap(
            "the processes that MPI_Comm_spawn started were not recorded; start the job as keel "
            "run -- mpirun ...");
}

}  // namespace keel::ranks
