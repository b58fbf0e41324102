// Who waits for whom in a job that has not ended, and whether they do so in a circle.
#include "hangs.hpp"

#include <algorithm>
#include <set>

#include "tables.hpp"

namespace keel::ranks {
namespace {

using Row = Conclusion::Row;
using Graph = std::map<uint64_t, std::set<uint64_t>>;

constexpr int32_t precedence = 80;
/// Ranks are not seen at the same moment, so a shorter wait may be that of a healthy job.
constexpr uint64_t least_age_ns = 200'000'000;
constexpr size_t most_named = 4;

Cell if_known(uint64_t number) { return number != KEEL_NONE ? Cell(number) : Cell(); }

/// "1, 3, 4, 7 and 2 more"
std::string list_of(const std::set<uint64_t>& numbers) {
    std::string text;
    for (size_t named = 0; const uint64_t number : numbers)
        if (named++ < most_named) text += (text.empty() ? "" : ", ") + std::to_string(number);
    return numbers.size() > most_named
               ? text + " and " + std::to_string(numbers.size() - most_named) + " more"
               : text;
}

struct Blocked {
    Row call;
    std::set<uint64_t> peers = {};
    std::set<uint64_t> tags = {};

    [[nodiscard]] std::string whom() const {
        return peers.empty() ? "" : (peers.size() == 1 ? "rank " : "ranks ") + list_of(peers);
    }
};

/// By rank and by the number of the call.
std::map<std::pair<uint64_t, uint64_t>, Blocked> blocked_calls(Conclusion run) {
    std::map<uint64_t, std::map<uint64_t, uint64_t>> entered;  // by communicator and rank
    for (const Row& row : run.rows("communicator_use"))
        entered[row["comm"].integer()][row["rank"].integer()] = row["entered"].integer();
    std::map<std::pair<uint64_t, uint64_t>, std::set<uint64_t>>
        absent;  // by communicator and sequence
    std::map<std::pair<uint64_t, uint64_t>, Blocked> calls;
    for (const Row& row : run.rows("open_calls")) {
        Blocked& blocked =
            calls.try_emplace({row["rank"].integer(), row["call"].integer()}, row).first->second;
        if (row["peer"].is_known()) blocked.peers.insert(row["peer"].integer());
        if (row["tag"].is_known()) blocked.tags.insert(row["tag"].integer());
        if (!row["sequence"].is_known()) continue;
        const auto [late, is_new] =
            absent.try_emplace({row["comm"].integer(), row["sequence"].integer()});
        if (is_new)
            for (const auto& [rank, count] : entered[late->first.first])
                if (count <= late->first.second) late->second.insert(rank);
        blocked.peers.insert(late->second.begin(), late->second.end());
    }
    return calls;
}

/// Empty if there is none.
std::vector<uint64_t> cycle_in(Graph graph) {
    // A rank that waits only for ranks which can go on is in no cycle.
    for (bool has_shrunk = true; has_shrunk;)
        has_shrunk = std::erase_if(graph, [&](const auto& entry) {
                         return std::ranges::none_of(
                             entry.second, [&](uint64_t rank) { return graph.contains(rank); });
                     }) != 0;
    if (graph.empty()) return {};
    std::vector<uint64_t> path;
    std::set<uint64_t> seen;
    uint64_t rank = graph.begin()->first;
    for (; seen.insert(rank).second; rank = *std::ranges::find_if(graph[rank], [&](uint64_t next) {
                                         return graph.contains(next);
                                     }))
        path.push_back(rank);
    path.erase(path.begin(), std::ranges::find(path, rank));
    return path;
}

}  // namespace

void add_open_calls(Analysis analysis, Exchanges& exchanges) {
    constexpr size_t most_requests = 64;
    const keel_process& process = analysis.process();
    const uint64_t end_ns = std::max(analysis->end_ns, process.alive_ns);
    const std::vector<Exchanges::Stuck> calls = exchanges.finish(end_ns);
    if (process.ending == KEEL_ENDING_EXITED || process.rank < 0) return;
    // Each rank is a member of MPI_COMM_WORLD, whether or not it has used it.
    if (!calls.empty() || !exchanges.collectives_entered.empty())
        exchanges.collectives_entered.try_emplace(1);
    for (const auto& [comm, count] : exchanges.collectives_entered)
        analysis.add_row("communicator_use", {comm, process.rank, count});
    for (size_t index = 0; index < calls.size(); ++index) {
        const Exchanges::Stuck& call = calls[index];
        const char* line = call.stack != nullptr && call.stack->own >= 0
                               ? call.stack->frames[call.stack->own]->text
                               : nullptr;
        std::vector<keel_exchange> awaited = call.awaited;
        awaited.resize(std::clamp<size_t>(awaited.size(), 1, most_requests));
        for (const keel_exchange& side : awaited) {
            const bool is_collective =
                side.kind > KEEL_EXCHANGE_RECEIVE && side.kind != KEEL_EXCHANGE_SET_UP;
            analysis.add_row("open_calls",
                             {process.rank, index, call.name, line,
                              is_message(side) ? if_known(side.peer) : Cell(),
                              is_message(side) ? if_known(side.tag) : Cell(), if_known(side.group),
                              is_collective ? if_known(side.tag) : Cell(),
                              end_ns - std::min(end_ns, call.begin_ns)});
        }
    }
}

void find_hangs(Conclusion run) {
    Graph graph;
    std::map<uint64_t, std::string> sentences;
    for (const auto& [key, blocked] : blocked_calls(run)) {
        const Row& call = blocked.call;
        const std::string whom = blocked.whom();
        const std::string tags = list_of(blocked.tags);
        run.add_row("blocked_ranks",
                    {key.first, call["name"], call["location"], whom.empty() ? Cell() : Cell(whom),
                     tags.empty() ? Cell() : Cell(tags), call["age_ns"]});
        if (call["age_ns"].integer() < least_age_ns || whom.empty()) continue;
        std::set<uint64_t> others = blocked.peers;
        if (key.second != 0 || others.size() > 1) others.erase(key.first);
        graph[key.first].merge(others);
        sentences.try_emplace(
            key.first, "rank " + std::to_string(key.first) + " waits for " + whom + " in " +
                           call["name"].text() + (tags.empty() ? "" : ", tag " + tags) +
                           (call["location"].is_known() ? ", at " + call["location"].text() : ""));
    }
    const std::vector<uint64_t> cycle = cycle_in(graph);
    if (cycle.empty()) return;
    constexpr size_t longest_named = 8;
    std::string names;
    std::string where;
    for (size_t i = 0; i < std::min(cycle.size(), longest_named); ++i) {
        names += std::to_string(cycle[i]) + " -> ";
        if (i < most_named) where += (i != 0 ? "; " : "") + sentences[cycle[i]];
    }
    names += (cycle.size() > longest_named ? "... -> " : "") + std::to_string(cycle[0]);
    run.footer("blocked_ranks", "These ranks wait for each other in a cycle: " + names + ".");
    run.finding(
        {.kind = "deadlock",
         .cause = waiting,
         .what = "this looks like a deadlock, since ranks wait for each other in a cycle: " + names,
         .where = where,
         .advice = "reorder the calls so that each send meets a receive, or use MPI_Sendrecv or "
                   "MPI_Irecv; also check that "
                   "all ranks call the same collectives in the same order",
         .precedence = precedence,
         .line_intro = ""});
}

}  // namespace keel::ranks
