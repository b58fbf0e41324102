#define TOML_HEADER_ONLY 1
#include <toml++/toml.h>

#include <algorithm>
#include <array>
#include <config/document.hpp>
#include <cstring>
#include <fstream>
#include <sstream>

namespace keel::config {
namespace {

/// Each dot of a key is a level of recursion in the parser.
constexpr long max_dots = 10'000;

/// Where some TOML came from.
struct Source {
    std::string name;
    bool has_lines;
    std::filesystem::path base = {};

    [[nodiscard]] std::string at(const toml::source_region& region) const {
        return has_lines ? name + ":" + std::to_string(region.begin.line) : name;
    }
};

toml::table parse(const std::string& text, const Source& source) {
    if (text.size() > Document::max_bytes)
        throw Error(source.name, "a config may be at most 256 KiB long");
    if (std::count(text.begin(), text.end(), '.') > max_dots)
        throw Error(source.name, "a config may hold at most 10,000 dots, which limits its nesting");
    try {
        return toml::parse(text);
    } catch (const toml::parse_error& error) {
        throw Error(source.at(error.source()),
                    "not valid TOML in UTF-8: " + std::string(error.description()));
    }
}

Value value_of(const toml::node& node, const Source& source) {
    Value value{Value::Other{node.is_table() ? "a table" : "a date or time"},
                source.at(node.source()), source.base};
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

void merge(Table& into, const toml::table& table, const Source& source) {
    if (into.origin.empty()) into.origin = source.at(table.source());
    for (const auto& [key, node] : table)
        into.values.insert_or_assign(std::string(key), value_of(node, source));
}

void merge(Document& document, const toml::table& root, const Source& source) {
    for (const auto& [key, node] : root) {
        const std::string name(key);
        if (!node.is_table()) {
            document.tables[""].values.insert_or_assign(name, value_of(node, source));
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
    std::ifstream file(path, std::ios::binary);
    std::string text;
    for (std::array<char, 4096> block{}; file && text.size() <= max_bytes;)
        text.append(block.data(),
                    static_cast<size_t>(file.read(block.data(), block.size()).gcount()));
    if (!file.eof() && !file)
        throw Error(path, std::string("cannot read the config: ") + std::strerror(errno));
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
    if (equals == std::string::npos || equals == 0)
        throw Error(origin, "a setting is KEY=VALUE, such as buffer.size=64MiB");
    const std::string bare = assignment.substr(equals + 1);
    Value value{bare, origin};
    try {
        value = parse_value(bare, origin);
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
    const Source source{origin, false};
    return value_of(*parse("value = " + toml, source).get("value"), source);
}

std::string quoted(const std::string& text) {
    std::ostringstream out;
    out << toml::toml_formatter(toml::value<std::string>(text),
                                toml::format_flags::allow_unicode_strings);
    return out.str();
}

}  // namespace keel::config
