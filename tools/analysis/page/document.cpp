#include "page/document.hpp"

#include <span>

#include "render/short_names.hpp"

namespace keel::analysis::page {
namespace {

constexpr std::string_view markup =
#include "page.inc"
    ;

constexpr size_t most_bytes = 4'800'000;
constexpr size_t longest_name = 32'000;
constexpr size_t longest_sentence = 2000;

/// Inside a script element, only "</" and "<!" can end it or change how it is read.
std::string as_script_text(const Json& json) {
    std::string text;
    for (const char c : json.dump(-1, ' ', false, Json::error_handler_t::replace)) {
        if ((c == '/' || c == '!') && text.ends_with('<'))
            text.replace(text.size() - 1, 1, "\\u003c");
        text += c;
    }
    return text;
}

Json json_of(const Table& table, Names& names, size_t most_rows) {
    Json json{{"key", printable(table.key)},
              {"title", as_sentence(table.title)},
              {"footer", as_sentence(table.footer)},
              {"total_rows", table.rows.size()},
              {"columns", Json::array()},
              {"rows", Json::array()}};
    for (const Column& column : table.columns)
        if (!column.title.empty())
            json["columns"].push_back(
                {{"key", printable(column.key)},
                 {"title", as_sentence(column.title)},
                 {"is_text", column.unit == Unit::text || column.unit == Unit::name},
                 {"is_name", column.unit == Unit::name}});
    for (const std::vector<Cell>& cells :
         std::span(table.rows).first(std::min(table.rows.size(), most_rows))) {
        Json& row = json["rows"].emplace_back(Json::array());
        for (size_t c = 0; c < cells.size(); ++c)
            if (!table.columns[c].title.empty())
                row.push_back(page::json_of(cells[c], table.columns[c].unit, names));
    }
    return json;
}

}  // namespace

size_t Names::number_of(const std::string& name) {
    const auto [entry, is_new] = numbers_.try_emplace(name, whole_.size());
    if (is_new) {
        whole_.push_back(shortened(printable(name), longest_name));
        bytes_ += whole_.back().size() + (name.size() > short_name_width ? short_name_width : 0);
    }
    return entry->second;
}

Json Names::to_json() const {
    ShortNames short_names;
    for (const std::string& name : whole_) short_names.add(name);
    Json json = Json::array();
    for (const std::string& name : whole_) {
        const std::string form = short_names.gist(name, short_name_width);
        json.push_back(form == name ? Json(name) : Json::array({name, form}));
    }
    return json;
}

std::string make_document(std::vector<Section> sections) {
    constexpr std::string_view place = "REPORT_DATA";
    for (;;) {
        Names names;
        std::string data = "{";
        Section* largest = nullptr;
        size_t largest_bytes = 0;
        for (Section& section : sections) {
            const size_t before = data.size() + names.bytes();
            data += '"' + std::string(section.key) + "\":";
            data += as_script_text(section.make(names, section.budget)) + ",";
            const size_t bytes = data.size() + names.bytes() - before;
            if (section.budget != 0 && bytes > largest_bytes) {
                largest = &section;
                largest_bytes = bytes;
            }
        }
        // Short forms take long to find, so that waits until the rest may fit.
        if (data.size() + names.bytes() <= most_bytes || largest == nullptr) {
            data += "\"names\":" + as_script_text(names.to_json()) + "}";
            if (data.size() <= most_bytes || largest == nullptr)
                return std::string(markup).replace(markup.find(place), place.size(), data);
        }
        largest->budget = largest->budget * (largest_bytes > most_bytes ? 1 : 2) / 3;
    }
}

Json json_of(const Cell& cell, Unit unit, Names& names) {
    if (const auto* text = std::get_if<std::string>(&cell)) return names.number_of(*text);
    if (const auto* integer = std::get_if<uint64_t>(&cell))
        return Json::array({format_cell(cell, unit), *integer});
    if (const auto* real = std::get_if<double>(&cell))
        return Json::array({format_cell(cell, unit), *real});
    return nullptr;
}

Json json_of(const std::vector<Table>& tables, Names& names, size_t most_rows) {
    Json json = Json::array();
    for (const Table& table : tables)
        if (!table.rows.empty()) json.push_back(json_of(table, names, most_rows));
    return json;
}

Json json_of(const std::vector<std::string>& sentences, size_t most) {
    Json json = Json::array();
    for (size_t i = 0; i < std::min(sentences.size(), most); ++i)
        json.push_back(as_sentence(sentences[i]));
    if (sentences.size() > most)
        json.push_back("and " + std::to_string(sentences.size() - most) + " more");
    return json;
}

std::string as_sentence(const std::string& text) {
    return shortened(printable(text), longest_sentence);
}

}  // namespace keel::analysis::page
