// What changed between two runs, by kernel, copy, region and range.
#pragma once

#include <analysis/report.hpp>

namespace keel::analysis {

struct Diff {
    uint64_t old_duration_ns = 0;
    uint64_t new_duration_ns = 0;
    /// The largest change first. Its verdicts are slower, faster, added, removed, noise (the runs
    /// cannot be told apart) and negligible (too small a part of its category to judge).
    Table changes;
    std::vector<std::string> notices = {};
    bool comparable = false;  ///< something is in both

    /// What is judged slower, and by more than this fraction.
    [[nodiscard]] std::vector<std::string> slower_by(double fraction) const;
};

Diff compare(const Report& before, const Report& after);

std::string to_text(const Diff& diff, size_t width);
std::string to_json(const Diff& diff, bool failed);

}  // namespace keel::analysis
