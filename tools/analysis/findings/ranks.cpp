// Slow ranks. The late rank is the one that computes longest: it spends the least time in MPI,
// since everyone else is waiting there for it.
#include <fmt/format.h>

#include <algorithm>
#include <analysis/findings.hpp>

namespace keel::analysis {
namespace {

uint64_t compute_ns(const Row& rank) { return rank.integer("compute_ns"); }

/// "rank 3 on node7, rank 12 on node9 and 5 more"
std::string names_of(const std::vector<Row>& ranks) {
    constexpr size_t most_named = 4;
    std::string names;
    for (size_t i = 0; i < std::min(ranks.size(), most_named); ++i)
        names += fmt::format("{}rank {} on {}", i == 0 ? "" : ", ", ranks[i].integer("rank"),
                             ranks[i].text("host"));
    if (ranks.size() > most_named) names += fmt::format(" and {} more", ranks.size() - most_named);
    return names;
}

}  // namespace

void find_ranks(const Evidence& evidence, std::vector<Finding>& findings) {
    std::vector<Row> ranks = evidence.rows("ranks");
    if (ranks.size() < 2) return;
    std::ranges::stable_sort(ranks, std::greater(), compute_ns);
    const uint64_t typical_ns = compute_ns(ranks[ranks.size() / 2]);
    const uint64_t excess_ns = compute_ns(ranks.front()) - typical_ns;
    // Less is the jitter of any job.
    if (excess_ns == 0 || excess_ns < ranks.front().integer("duration_ns") / 10) return;

    std::erase_if(ranks,
                  [&](const Row& rank) { return compute_ns(rank) <= typical_ns + excess_ns / 2; });
    findings.push_back(
        {"slow_rank", excess_ns,
         fmt::format("slow rank{}: {} of computing against {} on the median rank, which waits",
                     ranks.size() == 1 ? "" : "s", format_ns(typical_ns + excess_ns),
                     format_ns(typical_ns)),
         names_of(ranks),
         fmt::format(
             "compare keel report --rank {} with another rank's: spread the work evenly, or "
             "check that host's binding, clocks and other load",
             ranks.front().integer("rank"))});
}

}  // namespace keel::analysis
