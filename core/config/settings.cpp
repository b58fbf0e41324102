#include <algorithm>
#include <config/home.hpp>
#include <config/settings.hpp>
#include <config/suggest.hpp>
#include <cstdlib>
#include <keel/cpp/schema.hpp>

namespace keel::config {
namespace {

constexpr int64_t min_buffer_bytes = 64 << 10;
constexpr int64_t max_buffer_bytes = int64_t{64} << 30;

constexpr const char* policies[] = {"wait", "drop", "overwrite", nullptr};
constexpr const char* levels[] = {"debug", "info", "warning", "error", nullptr};

constexpr keel_option top_options[] = {
    option("plugin_path", KEEL_OPTION_LIST, "[]", "folders to search before the installed plugins"),
    option("enable", KEEL_OPTION_LIST, "[]", "the exact set of plugins"),
};
constexpr keel_option output_options[] = {
    option("directory", KEEL_OPTION_TEXT, R"("keel-{program}-{run}")", "where the trace goes"),
    option("formats", KEEL_OPTION_LIST, R"(["perfetto"])", "what keel run exports at the end"),
    option("keep_free", KEEL_OPTION_SIZE, R"("256MiB")", "what recording leaves free on a disk"),
};
constexpr keel_option buffer_options[] = {
    option("size", KEEL_OPTION_SIZE, R"("32MiB")", "for each process"),
    option("when_full", KEEL_OPTION_TEXT, R"("wait")", "what gives way", policies),
    option("directory", KEEL_OPTION_PATH, R"("")", "a node-local folder for the buffer's file"),
};
constexpr keel_option event_options[] = {
    option("include", KEEL_OPTION_LIST, "[]", "patterns of KIND or KIND:NAME to record; none: all"),
    option("exclude", KEEL_OPTION_LIST, "[]", "patterns of KIND or KIND:NAME to leave out"),
};
constexpr keel_option stack_options[] = {
    option("at_calls", KEEL_OPTION_BOOL, "true",
           "record the stack of each launch, MPI call and region"),
    option("own_code", KEEL_OPTION_LIST, "[]",
           "patterns of files that count as yours, though installed"),
    option("library_code", KEEL_OPTION_LIST, "[]", "patterns of files that count as a library's"),
};
constexpr keel_option log_options[] = {
    option("level", KEEL_OPTION_TEXT, R"("warning")", "what reaches standard error", levels),
};

struct Section {
    const char* name;
    std::span<const keel_option> options;
    Options Settings::* member;
};
constexpr Section sections[] = {{"output", output_options, &Settings::output},
                                {"buffer", buffer_options, &Settings::buffer},
                                {"events", event_options, &Settings::events},
                                {"stacks", stack_options, &Settings::stacks},
                                {"log", log_options, &Settings::log}};

/// Catches what a check of one table cannot: a wrong table, or a good key in the wrong one.
void check_placement(const Document& document) {
    std::vector<std::string> known{"plugins"};
    for (const Section& section : sections) known.emplace_back(section.name);
    for (const auto& [name, table] : document.tables) {
        if (!name.empty() && std::find(known.begin(), known.end(), name) == known.end()) {
            known.push_back("plugins." + name);
            const std::string hint = suggest(name, {known.begin(), known.end() - 1});
            throw Error(
                table.origin,
                "unknown table [" + name + "]" +
                    (hint.ends_with('?') ? hint : "; did you mean [" + known.back() + "]?"));
        }
        for (const auto& [key, value] : table.values) {
            if (!name.empty() && (key == "enable" || key == "plugin_path"))
                throw Error(value.origin, "unknown key " + quoted(key) + " in [" + name +
                                              "]; did you mean to put it above the first table?");
            if (!name.empty()) continue;
            if (key == "plugins")
                throw Error(value.origin, "plugins holds tables; did you mean enable = [...]?");
            for (const Section& section : sections) {
                if (key == section.name)
                    throw Error(value.origin, key + " is a table; did you mean " + key + "." +
                                                  section.options[0].name + "?");
                for (const keel_option& known_option : section.options)
                    if (key == known_option.name)
                        throw Error(value.origin, "unknown key " + quoted(key) + "; did you mean " +
                                                      section.name + "." + key + "?");
            }
        }
    }
}

const Table* table_of(const Document& document, const std::string& name) {
    const auto found = document.tables.find(name);
    return found != document.tables.end() ? &found->second : nullptr;
}

std::string with_placeholders_filled(const Setting& pattern, const std::string& program,
                                     const std::string& run) {
    std::string path;
    for (size_t at = 0; at < pattern.text.size();) {
        const size_t open = pattern.text.find('{', at);
        const size_t close = pattern.text.find('}', open);
        if (close == std::string::npos) return path + pattern.text.substr(at);
        const std::string name = pattern.text.substr(open, close + 1 - open);
        if (name != "{program}" && name != "{run}")
            throw Error(pattern.origin, "output.directory has the unknown placeholder " + name +
                                            suggest(name, {"{program}", "{run}"}));
        path += pattern.text.substr(at, open - at) + (name == "{run}" ? run : program);
        at = close + 1;
    }
    return path;
}

/// Braces in the home folder's name are no placeholders, and a program named "~" is no home folder.
std::string expanded(const Setting& pattern, const std::string& program, const std::string& run) {
    const std::string path = with_placeholders_filled(pattern, program, run);
    return pattern.text.starts_with('~') ? expand_home(path, pattern.origin) : path;
}

}  // namespace

std::string environment(const char* name) {
    const char* value = secure_getenv(name);
    return value != nullptr ? value : "";
}

Settings::Settings(const Document& document) : plugins(document.plugins) {
    check_placement(document);
    top = Options("", top_options, table_of(document, ""));
    for (const Section& section : sections)
        this->*section.member =
            Options(section.name, section.options, table_of(document, section.name));

    for (const std::string& folder : top["plugin_path"].items) {
        const auto& base = table_of(document, "")->values.at("plugin_path").base;
        const std::string path = expand_home(folder, top["plugin_path"].origin);
        plugin_path.push_back(std::filesystem::absolute(base / "." / path).lexically_normal());
        check_text(plugin_path.back(), "plugin_path", top["plugin_path"].origin);
    }

    const Setting& size = buffer["size"];
    if (size.view.integer < min_buffer_bytes || size.view.integer > max_buffer_bytes)
        throw Error(size.origin, "buffer.size must be from 64KiB to 64GiB, not " + size.to_toml() +
                                     "; did you mean \"" +
                                     (size.view.integer > 0 && size.view.integer <= 4096
                                          ? std::to_string(size.view.integer)
                                          : "32") +
                                     "MiB\"?");
    if (expanded(output["directory"], "program", "run").empty())
        throw Error(output["directory"].origin, "output.directory must not be empty");
}

std::string Settings::directory_for(const std::string& program, const std::string& run) const {
    const std::string name = std::filesystem::path(program).filename();
    auto path =
        std::filesystem::absolute(expanded(output["directory"], name, run)).lexically_normal();
    return path.has_filename() ? path : path.parent_path();
}

keel_log_level Settings::log_level() const {
    return static_cast<keel_log_level>(std::find(levels, std::end(levels) - 1, log["level"].text) -
                                       levels);
}

std::string Settings::to_toml(const std::vector<std::string>& enable, bool with_defaults) const {
    const auto list = [](const std::vector<std::string>& items) {
        return Setting{.option = top_options[0], .items = items}.to_toml();
    };
    std::string text = "plugin_path = " + list(plugin_path) + "\nenable = " + list(enable) + "\n";
    for (const Section& section : sections) text += (this->*section.member).to_toml(with_defaults);
    return text;
}

}  // namespace keel::config
