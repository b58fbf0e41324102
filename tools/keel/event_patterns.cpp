#include "event_patterns.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <config/job.hpp>
#include <config/suggest.hpp>
#include <runtime/runtime.hpp>

#include "services.hpp"

namespace keel::cli {
namespace {

using Plugins = std::vector<loader::Plugin*>;

/// One schema that a plugin lists.
struct EventKind {
    const loader::Plugin* plugin;
    std::string kind;
    std::string name;
};

std::vector<EventKind> kinds_of(const Plugins& plugins) {
    std::vector<EventKind> kinds;
    for (const loader::Plugin* plugin : plugins) {
        for (const keel_schema& schema : plugin->events()) {
            const std::string kind = runtime::full_kind(plugin->prefix(), schema.kind);
            kinds.push_back(
                {plugin, kind,
                 schema.name != nullptr ? schema.name : kind.substr(plugin->prefix().size() + 1)});
        }
    }
    return kinds;
}

bool matches(const std::string& pattern, const std::string& text) {
    return fnmatch(pattern.c_str(), text.c_str(), 0) == 0;
}

bool comes_with_keel(const loader::Plugin* plugin) {
    return plugin->file().parent_path().parent_path() == installation_prefix() / "lib/keel";
}

/// These two declare a schema for each function, named for it, when the program first calls it.
bool is_named_for_functions(const EventKind& known) {
    return known.kind == "hsa.api" || known.kind == "hip.api";
}

/// Whether the pattern matches "KIND:FUNCTION" for some name that a C function could have.
bool may_match_function(const std::string& pattern, const EventKind& known) {
    for (size_t split = 1; split <= pattern.size(); ++split)
        if (pattern.find_first_of(".:", split) == std::string::npos &&
            matches(pattern.substr(0, split), known.kind + ":"))
            return true;
    return false;
}

/// Null if the pattern matches none.
const EventKind* first_match(const std::string& pattern, const std::vector<EventKind>& kinds) {
    const auto found = std::ranges::find_if(kinds, [&](const EventKind& known) {
        return matches(pattern, known.kind) || matches(pattern, known.kind + ":" + known.name) ||
               (is_named_for_functions(known) && may_match_function(pattern, known));
    });
    return found != kinds.end() ? &*found : nullptr;
}

/// `; did you mean "ompt.parallel"?`, or nothing if no kind is close.
std::string close_spelling(const std::string& pattern, const std::vector<EventKind>& kinds) {
    const size_t colon = std::min(pattern.find(':'), pattern.size());
    std::vector<std::string> spellings;
    for (const EventKind& known : kinds) {
        const std::string& kind = known.kind;
        spellings.push_back(known.plugin->prefix() + ".*");
        spellings.push_back(pattern.starts_with("*.") ? "*" + kind.substr(kind.find('.')) : kind);
    }
    std::string hint = config::suggest(pattern.substr(0, colon), spellings);
    if (!hint.ends_with("\"?")) return {};
    return hint.insert(hint.size() - 2, pattern.substr(colon));
}

/// Whether only a plugin of Keel's could declare a kind that the pattern matches.
bool is_within_keel(const std::string& pattern, const std::vector<EventKind>& kinds) {
    if (pattern.find_first_of(".*?[") == std::string::npos) return true;  // every kind has a dot
    return std::ranges::any_of(kinds, [&](const EventKind& known) {
        return comes_with_keel(known.plugin) && pattern.starts_with(known.plugin->prefix() + ".");
    });
}

/// Why a pattern matches nothing that the selected plugins declare.
struct Mismatch {
    std::string explanation;
    bool is_off = false;   ///< it is spelled right, but its plugin is off
    bool is_typo = false;  ///< no event can ever match it, and one is spelled much like it
};

Mismatch explain(const std::string& pattern, const std::vector<EventKind>& installed) {
    if (const EventKind* known = first_match(pattern, installed))
        return {.explanation = "matches only events of " + known->plugin->name() + ", which is off",
                .is_off = true};
    const std::string kind = pattern.substr(0, pattern.find(':'));
    if (const EventKind* known = kind != pattern ? first_match(kind, installed) : nullptr)
        return {
            "matches no event that a plugin declares: after the colon comes the name of a "
            "schema, such as " +
            config::quoted(known->kind + ":" + known->name) + ", and not that of one event"};
    const std::string hint = close_spelling(pattern, installed);
    if (hint.empty())
        return {
            "matches no event that a plugin declares (keel plugins NAME lists them), so it "
            "takes effect only if one is declared at run time"};
    return {.explanation = "matches no event that a plugin declares" + hint,
            .is_typo = is_within_keel(pattern, installed)};
}

/// Checks the `include` and `exclude` of one table.
void check_table(Setup& setup, const std::string& title, const config::Options& table,
                 bool may_refuse) {
    const std::vector<EventKind> selected = kinds_of(setup.plugins.selected());
    std::vector<EventKind> installed;  // loads every plugin, so only once a pattern is in doubt
    for (const std::string key : {"include", "exclude"}) {
        const config::Setting* setting = table.find(key);
        if (setting == nullptr) continue;
        std::vector<std::string> messages;
        size_t typos = 0;
        for (const std::string& pattern : setting->items) {
            if (first_match(pattern, selected) != nullptr) continue;
            if (installed.empty()) installed = kinds_of(setup.plugins.load_all());
            const Mismatch mismatch = explain(pattern, installed);
            if (mismatch.is_off && key == "exclude") continue;
            typos += mismatch.is_typo ? 1 : 0;
            messages.push_back(title + "." + key + ": " + config::quoted(pattern) + " " +
                               mismatch.explanation);
        }
        if (may_refuse && key == "include" && typos != 0 && typos == setting->items.size())
            throw config::Error(setting->origin,
                                "nothing would be recorded: " + config::joined(messages, " "));
        if (config::current_job().rank > 0) continue;  // one rank speaks for the job
        for (const std::string& message : messages)
            runtime::log(KEEL_LOG_WARNING, setting->origin + ": " + message);
    }
}

}  // namespace

void check_event_patterns(Setup& setup) {
    const Plugins& selected = setup.plugins.selected();
    // Someone else's plugin may be what the run is for, or may share a prefix with one of ours.
    const bool only_ours = std::ranges::all_of(selected, comes_with_keel);
    const auto statistics = std::ranges::find(selected, "statistics", &loader::Plugin::name);
    // Statistics take the place of the trace, which is all that [events] filters.
    check_table(setup, "events", setup.settings.events, only_ours && statistics == selected.end());
    if (statistics != selected.end())
        check_table(setup, "plugins.statistics", (*statistics)->options(), only_ours);
}

}  // namespace keel::cli
