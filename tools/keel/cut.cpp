#include "cut.hpp"

#include <fnmatch.h>

#include <base/hidden_folder.hpp>
#include <base/numbers.hpp>
#include <config/options.hpp>
#include <config/suggest.hpp>

#include "messages.hpp"

namespace keel::cli {
namespace {

std::set<int64_t> parse_ranks(const std::vector<std::string>& words) {
    constexpr unsigned most_ranks = 1'000'000;
    std::set<int64_t> ranks;
    for (const std::string& word : words) {
        const auto range = base::parse_range(word);
        if (!range || range->second >= most_ranks)
            throw UsageError(
                "--rank takes numbers and ranges below a million, such as 0,4-7, not " +
                config::quoted(word));
        for (int64_t rank = range->first; rank <= range->second; ++rank) ranks.insert(rank);
    }
    return ranks;
}

void warn_if_unmatched(const keel_trace& trace, const trace::Cut& cut) {
    if (!cut.ranks.empty() && trace.process_count == 0) say("the trace has none of those ranks");
    std::set<std::string> kinds;
    for (uint32_t type = 0; type < trace.schema_count; ++type)
        kinds.insert(trace.schema(&trace, type)->kind);
    std::set<std::string> patterns = kinds;
    for (const std::string& kind : kinds) patterns.insert(kind.substr(0, kind.find('.')) + ".*");
    const std::vector<std::string> choices(patterns.begin(), patterns.end());
    for (const std::string& pattern : cut.kinds)
        if (std::none_of(kinds.begin(), kinds.end(), [&](const std::string& kind) {
                return fnmatch(pattern.c_str(), kind.c_str(), 0) == 0;
            }))
            say("no kind matches " + config::quoted(pattern) + config::suggest(pattern, choices));
}

}  // namespace

void CutOptions::add_to(Command& command) {
    command.option("--from", "TIME", from,
                   "leave out what ended earlier, such as 1.5s after the start");
    command.option("--to", "TIME", to, "leave out what began later");
    command.option("--rank", "N,N-M,...", ranks, "only these ranks");
    command.option("--kind", "PATTERN,...", kinds, "only these kinds, such as 'ompt.*'");
}

trace::Cut CutOptions::cut(bool clip) const {
    trace::Cut cut{.clip = clip, .ranks = parse_ranks(ranks), .kinds = kinds};
    if (!from.empty()) cut.from_ns = static_cast<uint64_t>(config::parse_duration(from, "--from"));
    if (!to.empty()) cut.to_ns = static_cast<uint64_t>(config::parse_duration(to, "--to"));
    if (cut.from_ns > cut.to_ns) throw UsageError("--from " + from + " is after --to " + to);
    return cut;
}

std::unique_ptr<trace::Reader> CutOptions::open(const std::string& directory, bool clip) const {
    const trace::Cut chosen = cut(clip);
    {
        const base::DelayedSignals delayed;  // or Ctrl-C would leave a half-compressed log
        trace::collect_pools(directory);
    }
    try {
        auto reader = std::make_unique<trace::Reader>(directory, chosen);
        warn_if_unmatched(reader->view(), chosen);
        return reader;
    } catch (const trace::NotATrace& error) {
        throw UsageError(error.what());
    }
}

}  // namespace keel::cli
