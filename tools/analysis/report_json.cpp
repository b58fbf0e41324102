#include <analysis/report.hpp>
#include <nlohmann/json.hpp>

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
    for (const Table& table : report.tables) json[table.key] = json_of(table);
    return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace keel::analysis
