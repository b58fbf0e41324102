#include <analysis/diff.hpp>
#include <nlohmann/json.hpp>
#include <base/printable.hpp>

namespace keel::analysis {
namespace {

using Json = nlohmann::ordered_json;

Json json_of(const Table& table) {
    Json rows = Json::array();
    for (const std::vector<Cell>& cells : table.rows) {
        Json& row = rows.emplace_back(Json::object());
        for (size_t c = 0; c < table.columns.size(); ++c) {
            Json& value = row[table.columns[c].key];
            if (const auto* text = std::get_if<std::string>(&cells.at(c))) value = *text;
            if (const auto* integer = std::get_if<uint64_t>(&cells[c])) value = *integer;
            if (const auto* real = std::get_if<double>(&cells[c])) value = *real;
        }
    }
    return rows;
}

Cell cell_of(const Json& value) {
    if (value.is_string()) return value.get<std::string>();
    if (value.is_number_unsigned()) return value.get<uint64_t>();
    return value.is_number() ? Cell(value.get<double>()) : Cell();
}

std::string text_of(const Json& json) {
    return base::printable_json(json.dump(2, ' ', false, Json::error_handler_t::replace)) + "\n";
}

constexpr std::array totals{&Report::duration_ns, &Report::processes, &Report::ranks,
                            &Report::threads,     &Report::events,    &Report::open_spans,
                            &Report::lost};

}  // namespace

std::string to_json(const Report& report) {
    Json json{{"run", report.run},
              {"program", report.program},
              {"events", report.events},
              {"lost", report.lost},
              {"complete", report.gaps.empty()},
              {"duration_ns", report.duration_ns},
              {"open_spans", report.open_spans},
              {"lost_by_cause", report.lost_by_cause},
              {"gaps", report.gaps},
              {"notices", report.notices}};
    json["findings"] = Json::array();
    for (const Finding& finding : report.findings)
        json["findings"].push_back({{"kind", finding.kind},
                                    {"time_ns", finding.time_ns},
                                    {"what", finding.what},
                                    {"where", finding.where},
                                    {"advice", finding.advice}});
    for (const Table& table : report.tables) json[table.key] = json_of(table);
    return text_of(json);
}

std::string to_json(const Diff& diff, bool failed) {
    const Json json{{"old_duration_ns", diff.old_duration_ns},
                    {"new_duration_ns", diff.new_duration_ns},
                    {"failed", failed},
                    {"notices", diff.notices},
                    {"changes", json_of(diff.changes)}};
    return text_of(json);
}

std::string to_share(const Report& report) {
    Json json{
        {"run", report.run},   {"program", report.program}, {"lost_by_cause", report.lost_by_cause},
        {"gaps", report.gaps}, {"notices", report.notices}, {"tables", Json::array()}};
    for (const auto total : totals) json["totals"].push_back(report.*total);
    for (const Table& table : report.tables) {
        Json columns = Json::array();
        for (const Column& column : table.columns)
            columns.push_back(Json::array({column.key, column.title, column.unit}));
        json["tables"].push_back(Json::array(
            {table.key, table.title, table.rank, table.in_summary, columns, json_of(table)}));
    }
    return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

Report from_share(const std::string& share) {
    const Json json = Json::parse(share);
    Report report;
    json.at("run").get_to(report.run);
    json.at("program").get_to(report.program);
    json.at("lost_by_cause").get_to(report.lost_by_cause);
    json.at("gaps").get_to(report.gaps);
    json.at("notices").get_to(report.notices);
    for (size_t i = 0; i < totals.size(); ++i) json.at("totals").at(i).get_to(report.*totals[i]);
    for (const Json& parts : json.at("tables")) {
        Table& table = report.tables.emplace_back(Table{.key = parts.at(0),
                                                        .title = parts.at(1),
                                                        .rank = parts.at(2),
                                                        .in_summary = parts.at(3)});
        for (const Json& column : parts.at(4))
            table.columns.push_back({column.at(0), column.at(1), column.at(2)});
        for (const Json& row : parts.at(5)) {
            std::vector<Cell>& cells = table.rows.emplace_back();
            for (const Column& column : table.columns) cells.push_back(cell_of(row.at(column.key)));
        }
    }
    return report;
}

}  // namespace keel::analysis
