#include <algorithm>
#include <config/suggest.hpp>

namespace keel::config {
namespace {

constexpr size_t compared_bytes = 100;  // the distance takes quadratic time and memory

/// Not std::tolower, since in a Turkish locale "WAIT" would not become "wait".
std::string lower_case(std::string text) {
    for (char& c : text)
        if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
    return text;
}

std::string folded(std::string text) {
    std::ranges::replace(text, '-', '_');
    return lower_case(text);
}

/// Insertions, deletions, substitutions and swaps of neighbours.
size_t edit_distance(const std::string& a, const std::string& b) {
    std::vector<std::vector<size_t>> cost(a.size() + 1, std::vector<size_t>(b.size() + 1));
    for (size_t i = 0; i <= a.size(); ++i) {
        for (size_t j = 0; j <= b.size(); ++j) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            cost[i][j] = std::min({cost[i - 1][j] + 1, cost[i][j - 1] + 1,
                                   cost[i - 1][j - 1] + (a[i - 1] != b[j - 1])});
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    }
    return cost[a.size()][b.size()];
}

}  // namespace

std::optional<std::string> spelled_as_in(const std::vector<std::string>& known,
                                         const std::string& word) {
    if (std::ranges::find(known, word) != known.end()) return word;
    std::optional<std::string> found;
    for (const std::string& candidate : known) {
        if (lower_case(candidate) != lower_case(word)) continue;
        if (found && *found != candidate) return std::nullopt;
        found = candidate;
    }
    return found;
}

std::string joined(const std::vector<std::string>& words, const std::string& separator) {
    std::string text;
    for (const std::string& word : words) text += (&word == words.data() ? "" : separator) + word;
    return text;
}

std::string suggest(const std::string& wrong, const std::vector<std::string>& known) {
    const std::string typed = folded(wrong.substr(0, compared_bytes));
    const size_t tolerated = std::max<size_t>(1, (typed.size() + 1) / 3);
    const std::string* best = nullptr;
    size_t least = tolerated + 1;
    for (const std::string& candidate : known) {
        const std::string name = folded(candidate.substr(0, compared_bytes));
        size_t distance = edit_distance(typed, name);
        if (std::min(typed.size(), name.size()) >= 3 &&
            (name.find(typed) != std::string::npos || typed.find(name) != std::string::npos))
            distance = std::min(distance, tolerated);
        if (distance >= least) continue;
        least = distance;
        best = &candidate;
    }
    if (best != nullptr) return "; did you mean \"" + *best + "\"?";
    return known.empty() ? "; there are none" : "; choose from " + joined(known);
}

}  // namespace keel::config
