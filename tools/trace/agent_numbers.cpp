#include "agent_numbers.hpp"

#include "fallback_meanings.hpp"

namespace keel::trace {
namespace {

using format::Layout;

std::string_view prefix_of(std::string_view kind) { return kind.substr(0, kind.find('.')); }

/// Returns `words`, copied into `copy` with the new numbers. They may be malformed.
std::span<const uint64_t> renumbered(const Schema& schema, format::Part part,
                                     std::span<const uint64_t> words,
                                     const std::map<uint64_t, uint64_t>& numbers,
                                     std::vector<uint64_t>& copy) {
    copy.assign(words.begin(), words.end());
    size_t at = 0;
    for (const auto [field, storage] : schema.layout.slots(part)) {
        if (at >= copy.size()) break;
        const uint64_t word = copy[at];
        const size_t first = storage == Layout::Storage::list ? at + 1 : at;
        ++at;
        if (storage == Layout::Storage::list) at += std::min<uint64_t>(word, copy.size() - at);
        if (storage == Layout::Storage::text && (word & format::interned_text_bit) == 0)
            at += format::words_for_text(word);
        if (schema.fields[field].role != KEEL_ROLE_AGENT) continue;  // which no text has
        for (uint64_t& agent : std::span(copy).subspan(first, at - first))
            if (const auto found = numbers.find(agent); found != numbers.end())
                agent = found->second;
    }
    return copy;
}

}  // namespace

void AgentNumbers::note_description(std::string_view kind, uint64_t agent) {
    std::vector<std::string_view>& plugins = describers_[agent];
    if (std::ranges::count(plugins, prefix_of(kind)) == 0)
        plugins.insert(describes_the_machine(kind) ? plugins.begin() : plugins.end(),
                       prefix_of(kind));
}

void AgentNumbers::settle() {
    uint64_t spare = 1'000'000'000;  // far above those that Keel hands out
    for (const auto& [agent, plugins] : describers_) {
        for (const std::string_view plugin : std::span(plugins).subspan(1)) {
            while (describers_.contains(spare)) ++spare;
            changed_[plugin][agent] = spare++;
        }
    }
    describers_.clear();
}

StoredVisitor AgentNumbers::before(const StoredVisitor& visit) const {
    return [this, &visit, words = std::vector<uint64_t>(),
            end_words = std::vector<uint64_t>()](StoredEvent& stored) mutable {
        const Schema& schema = Schema::of(*stored.event.schema);
        const auto numbers = changed_.find(prefix_of(schema.meta.kind));
        if (numbers == changed_.end()) return visit(stored);
        StoredEvent copy = stored;
        copy.words = renumbered(schema, stored.part, stored.words, numbers->second, words);
        copy.end_words =
            renumbered(schema, format::Part::end, stored.end_words, numbers->second, end_words);
        return visit(copy);
    };
}

}  // namespace keel::trace
