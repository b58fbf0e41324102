#include <keel/ext/late_start.h>

#include <base/read_file.hpp>
#include <loader/late_start.hpp>
#include <runtime/structs.hpp>
#include <set>

#include "loaded_symbols.hpp"

namespace keel::loader {
namespace {

using Variables = std::map<std::string, std::string>;

std::vector<std::string> split(std::string_view text, char separator) {
    std::vector<std::string> parts;
    for (size_t end = 0; end != std::string_view::npos; text.remove_prefix(end + 1)) {
        end = text.find(separator);
        parts.emplace_back(text.substr(0, end));
    }
    return parts;
}

std::vector<std::string> words_of(const char* text) {
    std::vector<std::string> words = split(text != nullptr ? text : "", ' ');
    std::erase(words, "");
    return words;
}

std::string with_spaces(const std::set<std::string>& words) {
    std::string text;
    for (const std::string& word : words) text.append(text.empty() ? "" : " ").append(word);
    return text;
}

/// The variable's value for these two lists. `changed` outranks this process's environment.
std::string value_for(const LateStartBasis& basis, const std::string& variables,
                      const std::string& symbols, const Variables& changed) {
    const std::string lists = ";" + variables + ";" + symbols;
    std::string covered = lists + '\0' + basis.library_dir.native() + '\0' + basis.settings_text;
    if (basis.settings_text.empty() && !basis.config_file.empty())
        covered += '\0' + std::filesystem::absolute(basis.config_file).native() + '\0' +
                   base::read_file(basis.config_file, config::limits::file_bytes).text;
    for (const std::string& name : words_of(variables.c_str())) {
        const auto entry = changed.find(name);
        const char* value = entry != changed.end() ? entry->second.c_str() : getenv(name.c_str());
        covered += '\0' + (value != nullptr ? name + "=" + value : name);
    }
    return std::to_string(std::hash<std::string>()(covered)) + lists;
}

std::string value_for(const Plugins& plugins, const LateStartBasis& basis,
                      const Variables& changed) {
    std::set<std::string> variables;
    std::set<std::string> symbols;
    for (const Plugin* plugin : plugins.selected()) {
        if (plugin->file().parent_path() == basis.library_dir / "keel/companions") continue;
        const void* table = plugin->service_table(KEEL_LATE_START_SERVICE);
        if (table == nullptr) return "";
        const keel_late_start terms = runtime::adopt(static_cast<const keel_late_start*>(table));
        if (terms.is_allowed != nullptr && terms.is_allowed(plugin->host()) == 0) return "";
        for (const std::string& name : words_of(terms.symbols)) symbols.insert(name);
        for (const std::string& name : words_of(terms.variables)) variables.insert(name);
        for (auto* needed = plugin->info().environment; needed && needed->name; ++needed)
            variables.insert(needed->name);
    }
    return value_for(basis, with_spaces(variables), with_spaces(symbols), changed);
}

}  // namespace

void pass_on_late_start(const Plugins& plugins, const LateStartBasis& basis, Variables& variables) {
    const std::string value = value_for(plugins, basis, variables);
    if (value != config::environment(late_start_variable)) variables[late_start_variable] = value;
}

bool may_start_late(const LateStartBasis& basis) {
    const std::string inherited = config::environment(late_start_variable);
    const std::vector<std::string> parts = split(inherited, ';');
    if (parts.size() != 3) return false;
    const std::string& variables = parts[1];
    const std::string& symbols = parts[2];
    return inherited == value_for(basis, variables, symbols, {}) &&
           !program_uses_keel_or_any_of(words_of(symbols.c_str()));
}

}  // namespace keel::loader
