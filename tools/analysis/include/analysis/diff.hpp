// What changed between two runs: the wall time first, then the states, and then each name.
#pragma once

#include <analysis/report.hpp>

namespace keel::analysis {

/// Its tables have the same columns. Their verdicts are slower, faster, added, removed, noise (the
/// runs cannot be told apart) and negligible (too small a part of the whole to judge).
struct Diff {
    uint64_t old_duration_ns = 0;
    uint64_t new_duration_ns = 0;
    /// The runs have different numbers of ranks or threads, so totals would not compare.
    bool by_elapsed_time = false;
    Table overall;  ///< the wall time, and then the states
    Table changes;  ///< operators, lines, kernels, copies, regions and ranges; the largest first
    Table other_changes;  ///< all other spans, and the columns that analysers ask to have judged
    Table functions;      ///< estimates from samples, which never fail a run
    std::vector<std::string> notices = {};
    bool comparable = false;   ///< something is in both
    bool gpus_differ = false;  ///< in their models, so that most kernels are in only one run

    /// What is judged slower, and by more than this fraction.
    [[nodiscard]] std::vector<std::string> slower_by(double fraction) const;
};

Diff compare(const Report& before, const Report& after);

/// What the text says, and what the page says first.
struct DiffSummary {
    std::string headline;  ///< "the run took 1.03 s, and now 3.02 s: 2.94 times as slow"
    std::vector<std::string> notices;
    std::vector<Table> tables = {};  ///< of what changed; each key begins with "changed"
    std::string no_change = {};      ///< said if there is no table
};
DiffSummary summarise(const Diff& diff);

std::string to_text(const Diff& diff, size_t width);
std::string to_json(const Diff& diff, bool failed);

}  // namespace keel::analysis
