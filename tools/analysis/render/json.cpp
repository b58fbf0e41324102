#include <analysis/diff.hpp>
#include <base/printable.hpp>
#include <nlohmann/json.hpp>

namespace keel::analysis {
namespace {

using Json = nlohmann::ordered_json;

Json json_of(const Table& table) {
    Json rows = Json::array();
    for (const std::vector<Cell>& cells : table.rows) {
        Json& row = rows.emplace_back(Json::object());
        for (size_t c = 0; c < table.columns.size(); ++c) {
            if ((table.columns[c].flags & KEEL_COLUMN_PRIVATE) != 0) continue;
            Json& value = row[table.columns[c].key];
            if (const auto* text = std::get_if<std::string>(&cells.at(c))) value = *text;
            if (const auto* integer = std::get_if<uint64_t>(&cells[c])) value = *integer;
            if (const auto* real = std::get_if<double>(&cells[c])) value = *real;
        }
    }
    return rows;
}

std::string text_of(const Json& json) {
    return base::printable_json(json.dump(2, ' ', false, Json::error_handler_t::replace)) + "\n";
}

}  // namespace

std::string to_json(const Report& report) {
    Json json{{"run", report.run},
              {"program", report.program},
              {"events", report.events},
              {"lost", report.lost},
              {"complete", report.gaps.empty()},
              {"begin_ns", report.begin_ns},
              {"duration_ns", report.duration_ns},
              {"recorded_ns", report.recorded_ns},
              {"open_spans", report.open_spans},
              {"lost_by_cause", report.lost_by_cause},
              {"failures", report.failures},
              {"gaps", report.gaps},
              {"notices", report.notices},
              {"checked", report.checked}};
    const trace::SamplingTotals& sampling = report.sampling;
    const auto usage = [&](uint64_t value) {
        return sampling.peak_memory_bytes != 0 ? Json(value) : Json();
    };
    uint64_t lost_samples = 0;
    for (const auto& [cause, count] : sampling.lost) lost_samples += count;
    json.update({{"samples", report.samples},
                 {"lost_samples", lost_samples},
                 {"lost_samples_by_cause", sampling.lost},
                 {"user_ns", usage(sampling.user_ns)},
                 {"system_ns", usage(sampling.system_ns)},
                 {"peak_memory_bytes", usage(sampling.peak_memory_bytes)}});
    json["findings"] = Json::array();
    for (const Finding& finding : report.findings)
        json["findings"].push_back({{"kind", finding.kind},
                                    {"time_ns", finding.time_ns},
                                    {"what", finding.what},
                                    {"where", finding.where},
                                    {"advice", finding.advice},
                                    {"also", finding.also}});
    for (const Table& table : report.tables) json[table.key] = json_of(table);
    return text_of(json);
}

std::string to_json(const Diff& diff, bool failed) {
    const Json json{{"old_duration_ns", diff.old_duration_ns},
                    {"new_duration_ns", diff.new_duration_ns},
                    {"failed", failed},
                    {"notices", diff.notices},
                    {"by_elapsed_time", diff.by_elapsed_time},
                    {"overall", json_of(diff.overall)},
                    {"changes", json_of(diff.changes)},
                    {"other_changes", json_of(diff.other_changes)},
                    {"functions", json_of(diff.functions)}};
    return text_of(json);
}

}  // namespace keel::analysis
