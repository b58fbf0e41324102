// A share as JSON. Only the launchers and tasks of one run exchange these, so the form may change.
#include <analysis/share.hpp>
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
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Lead, program, host, life, recorded)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Share, run, clock, begin_ns, processes, claimed, lines, leads,
                                   samples, sampling, without_lines, failures, damage,
                                   reading_notices, broken_analysers, meanings)

namespace {

using Json = nlohmann::json;

Json json_of(const MergedRows::Entry& entry) {
    Json cells = Json::array();
    for (const Cell& cell : entry.cells) {
        Json& value = cells.emplace_back();
        if (const auto* text = std::get_if<std::string>(&cell)) value = *text;
        if (const auto* integer = std::get_if<uint64_t>(&cell)) value = *integer;
        if (const auto* real = std::get_if<double>(&cell)) value = *real;
    }
    return Json::array({cells, entry.durations.to_words()});
}

MergedRows::Entry entry_of(const Json& json, size_t columns) {
    MergedRows::Entry entry{{}, Durations::from_words(json.at(1))};
    for (size_t c = 0; c < columns; ++c) {
        const Json& value = json.at(0).at(c);
        Cell& cell = entry.cells.emplace_back();
        if (value.is_string()) cell = value.get<std::string>();
        if (value.is_number_unsigned()) cell = value.get<uint64_t>();
        if (value.is_number_float()) cell = value.get<double>();
    }
    return entry;
}

}  // namespace

void save_share(const Share& share, std::ostream& out) {
    Json json = share;
    json["trails"] = share.trails.size();
    for (const MergedRows& table : share.tables) {
        Json& rows = json["tables"][table.rules().blank.key] = Json::array();
        for (const MergedRows::Entry& entry : table.entries()) rows.push_back(json_of(entry));
    }
    out << json.dump(-1, ' ', false, Json::error_handler_t::replace) << '\n';
    for (const auto& trail : share.trails) save_trail(*trail, out);
}

Share load_share(std::istream& in, const Analysers& analysers,
                 const std::shared_ptr<TrailStore>& store) {
    std::string text;
    std::getline(in, text);
    const Json json = Json::parse(text);
    Share share(analysers);
    json.get_to(share);
    for (MergedRows& table : share.tables) {
        const Table& blank = table.rules().blank;
        if (const auto rows = json.at("tables").find(blank.key); rows != json.at("tables").end())
            for (const Json& row : *rows) table.add(entry_of(row, blank.columns.size()));
        else
            share.broken_analysers[analysers.all[table.rules().analyser].name] =
                "some launcher did not have it";
    }
    for (uint64_t left = store ? json.value("trails", uint64_t{0}) : 0; left != 0; --left)
        share.trails.push_back(load_trail(in, store));
    return share;
}

}  // namespace keel::analysis
