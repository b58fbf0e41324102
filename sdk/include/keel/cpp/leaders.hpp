// Names the largest entries of a table, for a finding's `where`.
#pragma once

#include <algorithm>
#include <keel/cpp/analysis.hpp>
#include <map>

namespace keel {
inline namespace v1 {

/// Adds up `weight` for each text in `column`, and returns the three texts with the largest sums,
/// as in "a, b, c and 3 more".
inline std::string leaders(Conclusion run, const char* table, const char* column,
                           const char* weight) {
    constexpr size_t most = 3;
    std::map<std::string, uint64_t> totals;
    for (const Conclusion::Row& row : run.rows(table))
        if (!row[column].text().empty())
            totals[run.format(row[column], KEEL_UNIT_NAME)] += row[weight].integer();
    std::vector<std::pair<std::string, uint64_t>> ranked(totals.begin(), totals.end());
    std::stable_sort(ranked.begin(), ranked.end(),
                     [](const auto& a, const auto& b) { return a.second > b.second; });
    std::string text;
    for (size_t i = 0; i < std::min(ranked.size(), most); ++i)
        text += (i == 0 ? "" : ", ") + ranked[i].first;
    return ranked.size() > most ? text + " and " + std::to_string(ranked.size() - most) + " more"
                                : text;
}

}  // namespace v1
}  // namespace keel
