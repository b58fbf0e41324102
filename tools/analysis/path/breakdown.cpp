#include "path/breakdown.hpp"

namespace keel::analysis {
namespace {

/// A row names the part of it that has the most time.
struct RowParts {
    uint64_t ns = 0;
    const Words* largest = nullptr;
    uint64_t largest_ns = 0;
};

}  // namespace

void Breakdown::add_rows(const RunTrails& run, const PartTables& rows) const {
    std::map<Words, uint64_t> parts;
    for (const auto& [where, ns] : exact_) parts[Words(run, where)] += ns;
    for (const auto& [key, time] : sampled_)
        time.split(run, key.first, [&](const Words& words, uint64_t ns) { parts[words] += ns; });

    // Start-up is one row. Any other state has one for each line or, where that is not known, name.
    std::map<std::tuple<PathState, std::string_view, std::string_view>, RowParts> merged;
    for (const auto& [words, ns] : parts) {
        const bool is_one = words.state == PathState::start_up;
        RowParts& row =
            merged[{words.state, is_one ? std::string_view() : words.location,
                    is_one || !words.location.empty() ? std::string_view() : words.name}];
        row.ns += ns;
        if (ns > row.largest_ns) row = {row.ns, &words, ns};
    }
    for (const auto& [key, row] : merged)
        if (row.largest != nullptr)
            rows.add("breakdown",
                     {row.ns, name_of(row.largest->state), unless_empty(row.largest->location),
                      unless_empty(row.largest->name != row.largest->location ? row.largest->name
                                                                              : std::string_view()),
                      row.largest->state <= PathState::waiting ? row.ns : 0});
}

}  // namespace keel::analysis
