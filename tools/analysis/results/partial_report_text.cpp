// A partial report as JSON. Only the launchers and tasks of one run exchange these, so the form may
// change.
#include <analysis/partial_report.hpp>
#include <nlohmann/json.hpp>

#include "path/trail.hpp"

namespace keel::trace {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Stretch, begin_ns, end_ns)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(HostClock, host, boot_wall_ns)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SamplingTotals, lost, notes, user_ns, system_ns,
                                   peak_memory_bytes)
}  // namespace keel::trace

namespace keel::analysis {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ProcessFacts, key, program, host, rank, rank_count, pid, threads,
                                   ending, life, recorded, is_active, has_claims, events,
                                   open_spans, lost_ends, lost, uncounted, notes, gaps, notices)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(MainProcess, program, host, life, recorded)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PartialReport, run, clock, begin_ns, processes, claimed, lines,
                                   main_processes, samples, sampling, without_lines, failures,
                                   damage, reading_notices, broken_analysers, meanings)

namespace {

using SavedJson = nlohmann::json;

SavedJson saved_json_of(const MergedRows::Entry& entry) {
    SavedJson cells = SavedJson::array();
    for (const Cell& cell : entry.cells) {
        SavedJson& value = cells.emplace_back();
        if (const auto* text = std::get_if<std::string>(&cell)) value = *text;
        if (const auto* integer = std::get_if<uint64_t>(&cell)) value = *integer;
        if (const auto* real = std::get_if<double>(&cell)) value = *real;
    }
    return SavedJson::array({cells, entry.durations.to_words()});
}

MergedRows::Entry entry_of(const SavedJson& json, size_t columns) {
    MergedRows::Entry entry{{}, Durations::from_words(json.at(1))};
    for (size_t c = 0; c < columns; ++c) {
        const SavedJson& value = json.at(0).at(c);
        Cell& cell = entry.cells.emplace_back();
        if (value.is_string()) cell = value.get<std::string>();
        if (value.is_number_unsigned()) cell = value.get<uint64_t>();
        if (value.is_number_float()) cell = value.get<double>();
    }
    return entry;
}

}  // namespace

void save_partial_report(const PartialReport& partial, std::ostream& out) {
    SavedJson json = partial;
    json["trails"] = partial.trails.size();
    for (const MergedRows& table : partial.tables) {
        SavedJson& rows = json["tables"][table.rules().blank.key] = SavedJson::array();
        for (const MergedRows::Entry& entry : table.entries()) rows.push_back(saved_json_of(entry));
    }
    out << json.dump(-1, ' ', false, SavedJson::error_handler_t::replace) << '\n';
    for (const auto& trail : partial.trails) save_trail(*trail, out);
}

PartialReport load_partial_report(std::istream& in, const Analysers& analysers,
                                  const std::shared_ptr<TrailStore>& store) {
    std::string text;
    std::getline(in, text);
    const SavedJson json = SavedJson::parse(text);
    PartialReport partial(analysers);
    json.get_to(partial);
    for (MergedRows& table : partial.tables) {
        const Table& blank = table.rules().blank;
        if (const auto rows = json.at("tables").find(blank.key); rows != json.at("tables").end())
            for (const SavedJson& row : *rows) table.add(entry_of(row, blank.columns.size()));
        else
            partial.broken_analysers[analysers.all[table.rules().analyser].name] =
                "some launcher did not have it";
    }
    for (uint64_t left = store ? json.value("trails", uint64_t{0}) : 0; left != 0; --left)
        partial.trails.push_back(load_trail(in, store));
    return partial;
}

}  // namespace keel::analysis
