#include <algorithm>
#include <base/read_file.hpp>
#include <base/toml.hpp>
#include <base/toml_limits.hpp>
#include <config/document.hpp>
#include <config/settings.hpp>
#include <config/suggest.hpp>

namespace keel::config {
namespace {

/// Where some TOML came from.
struct Source {
    std::string name;
    bool has_lines;
    std::filesystem::path base = {};

    [[nodiscard]] std::string at(size_t line) const {
        return has_lines ? name + ":" + std::to_string(line) : name;
    }
    [[nodiscard]] std::string at(const toml::source_region& region) const {
        return at(region.begin.line);
    }
};

toml::table parse(const std::string& text, const Source& source) {
    if (text.size() > limits::file_bytes)
        throw Error(source.name, "a config may be at most 256 KiB long");
    if (const auto excess = base::toml_limits::check(text, limits::keys))
        throw Error(source.at(excess->line), excess->cause);
    try {
        return toml::parse(text);
    } catch (const toml::parse_error& error) {
        throw Error(source.at(error.source()),
                    "not valid TOML in UTF-8: " + std::string(error.description()));
    }
}

Value value_of(const toml::node& node, const Source& source) {
    Value value{Value::Other{node.is_table() ? "a table" : "a date or time"},
                source.at(node.source())};
    if (const auto* flag = node.as_boolean()) value.data = flag->get();
    if (const auto* integer = node.as_integer()) value.data = integer->get();
    if (const auto* real = node.as_floating_point()) value.data = real->get();
    if (const auto* text = node.as_string()) value.data = text->get();
    if (const auto* array = node.as_array()) {
        auto& items = value.data.emplace<std::vector<Value>>();
        for (const toml::node& item : *array) items.push_back(value_of(item, source));
    }
    return value;
}

void put(Table& into, std::string_view key, const toml::node& node, const Source& source) {
    (into.values[std::string(key)] = value_of(node, source)).base = source.base;
}

void merge(Table& into, const toml::table& table, const Source& source) {
    if (into.origin.empty()) into.origin = source.at(table.source());
    for (const auto& [key, node] : table) put(into, key, node, source);
}

void merge(Document& document, const toml::table& root, const Source& source) {
    for (const auto& [key, node] : root) {
        const std::string name(key);
        if (!node.is_table()) {
            put(document.tables[""], name, node, source);
        } else if (name.empty()) {  // it would pass for the top level
            throw Error(source.at(node.source()), "a table needs a name");
        } else if (name != "plugins") {
            merge(document.tables[name], *node.as_table(), source);
        } else {
            for (const auto& [plugin, options] : *node.as_table()) {
                if (!options.is_table())
                    throw Error(source.at(options.source()),
                                "a plugin's options go in a table: did you mean [plugins." +
                                    std::string(plugin) + "]?");
                merge(document.plugins[std::string(plugin)], *options.as_table(), source);
            }
        }
    }
}

}  // namespace

void Document::add_file(const std::string& path) {
    // Every process of a run reads the file that the variable names.
    const auto [text, fault] =
        base::read_file(path, limits::file_bytes, path != environment(variable::config));
    if (fault != nullptr) throw Error(path, std::string("cannot read the config: ") + fault);
    const Source source{path, true, std::filesystem::absolute(path).parent_path()};
    merge(*this, parse(text, source), source);
}

void Document::add_text(const std::string& toml, const std::string& name) {
    const Source source{name, true};
    merge(*this, parse(toml, source), source);
}

void Document::set(const std::string& assignment) {
    const std::string origin = "-s " + assignment;
    const size_t equals = assignment.find('=');
    if (equals == std::string::npos || equals == 0 || assignment.find_first_of("#\n") < equals)
        throw Error(origin, "a setting is KEY=VALUE, such as buffer.size=64MiB");
    const std::string bare = assignment.substr(equals + 1);
    Value value{bare, origin};
    try {
        value = parse_value(spelled_as_in({"true", "false"}, bare).value_or(bare), origin);
    } catch (const Error&) {
        if (bare.starts_with('[') || bare.starts_with('"')) throw;  // meant as TOML
    }
    if (!bare.starts_with('[') && !bare.starts_with('"')) value.bare = bare;

    // The parser splits the key; the value takes the place of this stand-in.
    const Source source{origin, false};
    Document key;
    merge(key, parse(assignment.substr(0, equals) + " = 0", source), source);
    for (const auto member : {&Document::tables, &Document::plugins}) {
        for (auto& [name, table] : key.*member) {
            Table& into = (this->*member).try_emplace(name, Table{origin, {}}).first->second;
            for (auto& [leaf, stand_in] : table.values)
                into.values.insert_or_assign(
                    leaf, std::holds_alternative<int64_t>(stand_in.data) ? value : stand_in);
        }
    }
}

Value parse_value(const std::string& toml, const std::string& origin) {
    // Every process reads each option's default, and most are one of these.
    if (toml == "true" || toml == "false") return {toml == "true", origin};
    if (toml == "[]") return {std::vector<Value>(), origin};
    const Source source{origin, false};
    return value_of(*parse("value = " + toml, source).get("value"), source);
}

std::string quoted(const std::string& text) {
    std::string out = "\"";
    for (const char c : text) {
        const auto byte = static_cast<unsigned char>(c);
        if (byte < ' ' || byte == 0x7f)
            out += {'\\', 'u', '0', '0', "01234567"[byte >> 4], "0123456789ABCDEF"[byte & 15]};
        else if (c == '"' || c == '\\')
            out += {'\\', c};
        else
            out += c;
    }
    return out + '"';
}

void check_text(const std::string& text, const std::string& key, const std::string& origin) {
    if (text.size() > limits::text_bytes) throw Error(origin, key + " is longer than 16 KiB");
    if (text.find('\0') != std::string::npos) throw Error(origin, key + " holds a NUL character");
    if (std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; })) return;
    try {
        parse_value(quoted(text), origin);
    } catch (const Error&) {
        throw Error(origin, key + " = " + quoted(text) + " is not UTF-8");
    }
}

}  // namespace keel::config
