// With its work spread evenly, a job takes as long as its average rank works. So a finding's time
// is the average rank's wait.
#include "wait_findings.hpp"

#include <algorithm>
#include <cmath>

#include "tables.hpp"

namespace keel::ranks {
namespace {

using Row = Conclusion::Row;

/// A slow rank explains these waits better, and they explain an idle GPU.
constexpr int32_t precedence_of_waits = 60;
constexpr int32_t precedence_of_transfers = 20;
/// With this much of something, one rank or line stands for all of it.
constexpr double most = 0.8;

struct Kind {
    const char* in_table;
    const char* kind;
    const char* what;
    const char* advice;
};
constexpr Kind kinds[] = {
    {"serialised", "serialised_ranks",
     "the ranks run one after another, because each starts its work only when another has finished "
     "and sent it a message",
     "before receiving, do the work that does not need the message, or send results in pieces so "
     "that the next rank can start sooner"},
    {"late sender", "late_sender", "ranks wait for messages that have not been sent yet",
     "spread the late sender's work evenly over the ranks, or send the message before doing that "
     "work"},
    {"late receiver", "late_receiver", "ranks wait to send until the receiver is ready",
     "post the receive before the late receiver's work (MPI_Irecv), spread that work evenly, or "
     "let the sender continue with MPI_Isend"},
    {"collective", "collective_wait", "ranks wait in collective calls for the last rank to arrive",
     "spread the late rank's work evenly over the ranks in each step, or call the collective less "
     "often"}};

std::string percent(double share) { return std::to_string(std::lround(100 * share)) + "%"; }

std::vector<Row> rows_of_kind(Conclusion run, const char* table, const char* kind) {
    std::vector<Row> rows = run.rows(table);
    std::erase_if(rows, [kind](const Row& row) { return row["kind"].text() != kind; });
    return rows;
}

uint64_t wait_in(const std::vector<Row>& rows) {
    uint64_t ns = 0;
    for (const Row& row : rows) ns += row["wait_ns"].integer();
    return ns;
}

/// "solve (heat.c:42) on rank 3", and the other lines that have a good part of the delay.
std::string late_code(const std::vector<Row>& delays) {
    constexpr size_t most_lines = 3;
    constexpr double least_share = 0.15;
    const auto all_ns = static_cast<double>(wait_in(delays));
    std::string text;
    for (size_t i = 0; i < std::min(delays.size(), most_lines); ++i) {
        const Row& delay = delays[i];
        const double share = delay["wait_ns"].real() / all_ns;
        if (i != 0 && share < least_share) break;
        const std::string line =
            delay["location"].is_known() ? delay["location"].text() : "the work";
        const char* joint = line.starts_with("before ") ? " " : " in ";
        const std::string rank = "rank " + std::to_string(delay["late_rank"].integer());
        text += (i != 0 ? "; " : "") + (share < most ? percent(share) + joint : "") + line +
                (delay["late_fraction"].real() >= most
                     ? " on " + rank
                     : " on " + std::to_string(delay["ranks"].integer()) + " different ranks");
        if (const double part = delay["late_fraction"].real(); part >= least_share && part < most)
            text += ", " + percent(part) + " on " + rank;
    }
    return text;
}

/// "rank 0 waits in MPI_Recv at main (heat.c:50)"
std::string waiting_code(Conclusion run, const Row& waits) {
    return (waits["rank_fraction"].real() >= most
                ? "rank " + std::to_string(waits["rank"].integer()) + " waits " +
                      run.time(waits["wait_ns"])
                : "most of the wait is") +
           " in " + run.format(waits["name"], KEEL_UNIT_NAME) +
           (waits["location"].is_known() ? " at " + waits["location"].text() : "");
}

/// The critical path has the calls without their waits.
std::string transferring_code(Conclusion run) {
    constexpr size_t most_calls = 3;
    std::string text;
    for (size_t count = 0; const Row& row : run.rows("breakdown"))
        if (row["state"].text() == "communicating" && count++ < most_calls)
            text += (text.empty() ? "" : "; ") + run.format(row["name"], KEEL_UNIT_NAME) +
                    (row["location"].is_known() ? " at " + row["location"].text() : "");
    return text;
}

}  // namespace

void find_waits(Conclusion run) {
    uint64_t ranks = 0;
    double communication_ns = 0;
    double exposed_ns = 0;  // a kernel that communicates costs nothing while others run
    for (const Row& rank : run.rows("ranks")) {
        ranks += rank["duration_ns"].integer() != 0;
        communication_ns += rank["mpi_ns"].real() + rank["gpu_communication_ns"].real();
        exposed_ns += rank["duration_ns"].real() - rank["compute_ns"].real();
    }
    if (ranks < 2 || communication_ns == 0) return;
    const auto for_each_rank = [&](double ns) {
        return static_cast<uint64_t>(std::max(ns, 0.0) *
                                     std::min(exposed_ns / communication_ns, 1.0) /
                                     static_cast<double>(ranks));
    };
    const auto unmatched_ns =
        static_cast<double>(wait_in(rows_of_kind(run, "rank_waits", "not matched")));
    if (unmatched_ns < communication_ns / 2) run.checked("waits for other ranks");

    for (const Kind& kind : kinds) {
        const std::vector<Row> waits = rows_of_kind(run, "rank_waits", kind.in_table);
        if (waits.empty()) continue;
        uint64_t count = 0;
        for (const Row& row : waits) count += row["count"].integer();
        const std::string late = late_code(rows_of_kind(run, "delays", kind.in_table));
        run.finding({.kind = kind.kind,
                     .cause = waiting,
                     .what = kind.what + (count == 1 ? "" : " (" + run.count(count, "wait") + ")"),
                     .where = late + (late.empty() ? "" : "; ") + waiting_code(run, waits[0]),
                     .advice = kind.advice,
                     .precedence = precedence_of_waits,
                     .time_ns = for_each_rank(static_cast<double>(wait_in(waits))),
                     .line_intro = "",
                     .time_is_limit = true});
    }
    run.finding({.kind = "communication",
                 .cause = waiting,
                 .what = "ranks spend this time transferring data or in MPI's own overhead, and "
                         "not in waiting for a late rank",
                 .where = transferring_code(run),
                 .advice = "send fewer and larger messages, send less data, or overlap the "
                           "communication with computation",
                 .precedence = precedence_of_transfers,
                 .time_ns = for_each_rank(communication_ns -
                                          static_cast<double>(run.sum("rank_waits", "wait_ns"))),
                 .line_intro = "",
                 .time_is_limit = true});
}

}  // namespace keel::ranks
