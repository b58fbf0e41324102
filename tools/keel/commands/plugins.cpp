#include <fmt/format.h>
#include <unistd.h>

#include <analysis/table.hpp>
#include <config/suggest.hpp>
#include <format/meanings.hpp>
#include <nlohmann/json.hpp>
#include <runtime/runtime.hpp>
#include <runtime/structs.hpp>

#include "messages.hpp"
#include "setup.hpp"

namespace keel::cli {
namespace {

using Json = nlohmann::ordered_json;
using loader::Plugin;

struct PluginsOptions {
    Sources sources;
    std::string name;
    bool json = false;
};

constexpr std::array shapes{"span", "async span", "instant", "counter", "description"};
constexpr std::array value_types{"u64", "i64", "f64", "bool", "string", "text"};
constexpr std::array roles{"",      "enum",  "flags",  "address", "code", "link",
                           "agent", "queue", "stream", "value",   "bytes"};
constexpr std::array meanings{"",          "plain",          "kernel",
                              "copy",      "fill",           "communication",
                              "call",      "code load",      "communication set-up",
                              "GPU wait",  "thread wait",    "task wait",
                              "lock wait", "system wait",    "region",
                              "work",      "lifetime",       "range",
                              "mark",      "pause",          "pause ended by the program",
                              "GPU",       "kernel counter", "allocation",
                              "scratch"};
static_assert(meanings.size() == format::meaning_count);
constexpr std::array stack_uses{"never", "always", "sparingly"};
constexpr std::array option_types{"bool", "integer",  "real", "text",
                                  "size", "duration", "path", "list"};

std::string or_empty(const char* text) { return text != nullptr ? text : ""; }
Json or_null(const char* text) { return text != nullptr && *text != '\0' ? Json(text) : Json(); }

/// Null for a value that has no name, such as one from a newer interface.
Json name_in(std::span<const char* const> names, uint64_t value) {
    return or_null(value < names.size() ? names[value] : "");
}

const char* state_of(const Plugin& plugin, const Setup& setup) {
    const auto& selected = setup.plugins.selected();
    if (plugin.has_flag(KEEL_PLUGIN_OFFLINE)) return "offline";
    return std::find(selected.begin(), selected.end(), &plugin) != selected.end() ? "on" : "off";
}

Json json_of(const keel_field& field) {
    Json json{{"name", field.name},
              {"type", value_types.at(field.type)},
              {"role", name_in(roles, field.role)},
              {"unit", or_null(field.unit)},
              {"list", (field.flags & KEEL_FIELD_LIST) != 0},
              {"at_end", (field.flags & KEEL_FIELD_AT_END) != 0},
              {"label", (field.flags & KEEL_FIELD_LABEL) != 0},
              {"track", (field.flags & KEEL_FIELD_TRACK) != 0},
              {"names_work", (field.flags & KEEL_FIELD_NAMES_WORK) != 0},
              {"optional", (field.flags & KEEL_FIELD_OPTIONAL) != 0}};
    for (const keel_enumerator* e = field.enumerators; e != nullptr && e->name != nullptr; ++e)
        json["values"][e->name] = e->value;
    return json;
}

Json json_of(const keel_schema& schema, const Plugin& plugin) {
    Json json{{"kind", runtime::full_kind(plugin.prefix(), schema.kind)},
              {"name", or_null(schema.name)},
              {"shape", shapes.at(schema.shape)},
              {"meaning", name_in(meanings, schema.meaning)},
              {"cases", Json::array()},
              {"case_field", or_null(schema.case_field)},
              {"track", or_null(schema.track)},
              {"stack", name_in(stack_uses, schema.stack)},
              {"help", or_empty(schema.help)},
              {"fields", Json::array()}};
    for (const keel_enumerator* e = schema.cases; e != nullptr && e->name != nullptr; ++e)
        json["cases"].push_back({{"pattern", e->name}, {"meaning", name_in(meanings, e->value)}});
    for (const keel_field& field : runtime::adopt_all(schema.fields, schema.field_count))
        json["fields"].push_back(json_of(field));
    return json;
}

Json json_of(const Plugin& plugin, const Setup& setup) {
    const keel_plugin& info = plugin.info();
    Json json{{"name", plugin.name()},
              {"version", plugin.version()},
              {"interface", fmt::format("{}.{}", info.interface_major, info.interface_minor)},
              {"help", or_empty(info.help)},
              {"file", plugin.file()},
              {"state", state_of(plugin, setup)},
              {"provides", plugin.provides()},
              {"needs", runtime::strings_of(info.needs)},
              {"wants", runtime::strings_of(info.wants)},
              {"prefix", plugin.prefix()},
              {"shim", or_null(info.shim)},
              {"options", Json::array()},
              {"events", Json::array()}};
    for (const config::Setting& setting : plugin.options().all())
        json["options"].push_back({{"name", setting.option.name},
                                   {"type", option_types.at(setting.option.type)},
                                   {"default", setting.option.default_value},
                                   {"choices", runtime::strings_of(setting.option.choices)},
                                   {"help", or_empty(setting.option.help)}});
    for (const keel_schema& schema : plugin.events())
        json["events"].push_back(json_of(schema, plugin));
    return json;
}

void print_details(const Plugin& plugin, const Setup& setup) {
    fmt::print("{} {} ({}): {}\n  file: {}\n", plugin.name(), plugin.version(),
               state_of(plugin, setup), or_empty(plugin.info().help), plugin.file().string());
    if (!plugin.provides().empty())
        fmt::print("  provides: {}\n", config::joined(plugin.provides()));
    if (const auto needs = runtime::strings_of(plugin.info().needs); !needs.empty())
        fmt::print("  needs: {}\n", config::joined(needs));

    fmt::print("\nOptions, in [plugins.{}]\n", plugin.name());
    for (const config::Setting& setting : plugin.options().all()) {
        const auto choices = runtime::strings_of(setting.option.choices);
        fmt::print("  {} = {}\n      {}{}\n", setting.option.name, setting.option.default_value,
                   or_empty(setting.option.help),
                   choices.empty() ? "" : " (" + config::joined(choices) + ")");
    }
    if (!plugin.events().empty()) fmt::print("\nEvents\n");
    for (const keel_schema& schema : plugin.events()) {
        std::vector<std::string> fields;
        for (const keel_field& field : runtime::adopt_all(schema.fields, schema.field_count))
            fields.emplace_back(field.name);
        fmt::print("  {}{} ({}){}\n", runtime::full_kind(plugin.prefix(), schema.kind),
                   schema.name != nullptr ? ":" + std::string(schema.name) : "",
                   shapes.at(schema.shape),
                   schema.help != nullptr ? ": " + std::string(schema.help) : "");
        if (!fields.empty()) fmt::print("      {}\n", config::joined(fields));
    }
}

int list_plugins(const PluginsOptions& options) {
    Setup setup(options.sources);
    setup.plugins.select();
    const auto print_json = [](const Json& json) {
        fmt::print("{}\n", json.dump(2, ' ', false, Json::error_handler_t::replace));
    };
    if (!options.name.empty()) {
        const Plugin& plugin = setup.plugins.load(options.name);
        options.json ? print_json(json_of(plugin, setup)) : print_details(plugin, setup);
        return 0;
    }

    Json all = Json::array();
    analysis::Table table{.columns = {{"name", "plugin"},
                                      {"version", "version"},
                                      {"state", "state"},
                                      {"help", "what it does"}},
                          .footer = "keel plugins NAME shows a plugin's options and events"};
    for (const std::string& name : setup.plugins.names()) {
        try {
            const Plugin& plugin = setup.plugins.load(name);
            all.push_back(json_of(plugin, setup));
            table.rows.push_back({plugin.name(), plugin.version(), state_of(plugin, setup),
                                  or_empty(plugin.info().help)});
        } catch (const config::Error& error) {
            say(error.what());
        }
    }
    options.json
        ? print_json(all)
        : fmt::print("{}", analysis::format_table(table, analysis::terminal_width(STDOUT_FILENO)));
    return 0;
}

}  // namespace

void add_plugins(Command& keel) {
    static PluginsOptions options;
    Command command =
        keel.subcommand("plugins", "List the plugins, or show one's options and events");
    command.positional("NAME", options.name, "one plugin", false);
    command.flag("--json", options.json, "print JSON");
    options.sources.add_file_option(command);
    command.action([] { return list_plugins(options); });
}

}  // namespace keel::cli
