// The page is page.html with the report in it as JSON. Its script puts every name into the
// document as text, never as markup.
#include <fmt/format.h>

#include <analysis/html.hpp>
#include <nlohmann/json.hpp>
#include <span>

namespace keel::analysis {
namespace {

using Json = nlohmann::json;

constexpr std::string_view page =
#include "page.inc"
    ;

constexpr size_t most_bytes = 4'500'000;

std::string brief(const std::string& text) { return shortened(printable(text), 300); }

Json lines_of(const std::vector<std::string>& lines, size_t most) {
    Json json = Json::array();
    for (size_t i = 0; i < std::min(lines.size(), most); ++i)
        json.push_back(shortened(printable(lines[i]), 1000));
    if (lines.size() > most) json.push_back("and " + std::to_string(lines.size() - most) + " more");
    return json;
}

/// A cell is its text, or for a number its text and its value.
Json json_of(const Table& table, size_t most_rows) {
    Json json{{"key", table.key},
              {"title", printable(table.title)},
              {"footer", printable(table.footer)},
              {"total_rows", table.rows.size()},
              {"columns", Json::array()},
              {"rows", Json::array()}};
    for (const Column& column : table.columns)
        if (!column.title.empty())
            json["columns"].push_back(
                {{"title", printable(column.title)},
                 {"is_text", column.unit == Unit::text || column.unit == Unit::name}});
    for (const std::vector<Cell>& cells :
         std::span(table.rows).first(std::min(table.rows.size(), most_rows))) {
        Json& row = json["rows"].emplace_back(Json::array());
        for (size_t c = 0; c < cells.size(); ++c) {
            const Column& column = table.columns[c];
            if (column.title.empty()) continue;
            const std::string text = shortened(format_cell(cells[c], column.unit), 300);
            const bool is_number = std::holds_alternative<uint64_t>(cells[c]) ||
                                   std::holds_alternative<double>(cells[c]);
            row.push_back(is_number ? Json::array({text, Row(table, cells).number(column.key)})
                                    : Json(text));
        }
    }
    return json;
}

std::string data_of(const Report& report, const Picture& picture, size_t most_rows) {
    Json json{{"program", brief(report.program)},
              {"duration", format_ns(report.duration_ns)},
              {"duration_ns", report.duration_ns},
              {"recorded", is_partly_recorded(report) ? format_ns(report.recorded_ns) : ""},
              {"failures", lines_of(report.failures, 20)},
              {"no_finding", printable(no_finding_sentence(report))},
              {"processes", report.processes},
              {"threads", report.threads},
              {"events", format_cell(report.events, Unit::count)},
              {"gaps", lines_of(report.gaps, 20)},
              {"notices", lines_of(report.notices, 20)},
              {"lanes_left_out", picture.lanes_left_out},
              {"agents", json_of(picture.agents, most_rows)}};
    for (const char* list : {"findings", "lanes", "links", "tables"}) json[list] = Json::array();
    for (const Finding& finding :
         std::span(report.findings).first(std::min<size_t>(report.findings.size(), 8)))
        json["findings"].push_back(
            {{"time", format_ns(finding.time_ns)},
             {"share", share_of_run(report, finding.time_ns)},
             {"also", printable(fmt::format("{}", fmt::join(finding.also, ", ")))},
             {"what", brief(finding.what)},
             {"where", brief(finding.where)},
             {"advice", printable(finding.advice)}});
    for (const Lane& lane : picture.lanes)
        json["lanes"].push_back({{"name", brief(lane.name)},
                                 {"group", printable(lane.group)},
                                 {"is_gpu", lane.is_gpu},
                                 {"busy", format_ns(lane.busy_ns)},
                                 {"recorded", format_ns(lane.recorded_ns)},
                                 {"percent", lane.percent}});
    for (const Link& link :
         std::span(picture.links).first(std::min(picture.links.size(), 4 * most_rows)))
        json["links"].push_back(Json::array({brief(link.from), brief(link.to), brief(link.text)}));
    for (const Table& table : report.tables)
        if (!table.rows.empty()) json["tables"].push_back(json_of(table, most_rows));

    // Inside a script element, only "<" can end it or change how it is read.
    std::string data;
    for (const char c : json.dump(-1, ' ', false, Json::error_handler_t::replace))
        data += c == '<' ? std::string_view("\\u003c") : std::string_view(&c, 1);
    return data;
}

}  // namespace

std::string to_html(const Report& report, const Picture& picture) {
    std::string data;
    for (size_t most_rows = 2000; data.empty() || (data.size() > most_bytes && most_rows > 0);
         most_rows /= 2)
        data = data_of(report, picture, most_rows);
    constexpr std::string_view place = "REPORT_DATA";
    return std::string(page).replace(page.find(place), place.size(), data);
}

}  // namespace keel::analysis
