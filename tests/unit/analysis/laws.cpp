// The laws of the model of time, on seeded random runs.
#include <analysis/html.hpp>
#include <nlohmann/json.hpp>

#include "generated_run.hpp"

using namespace script;
using analysis::Table;
using analysis::Unit;
using Json = nlohmann::json;

namespace {

constexpr std::array<const char*, KEEL_STATE_COUNT> state_keys{
    "not_recorded_ns",  "computing_ns", "overhead_ns",  "gpu_wait_ns",    "thread_wait_ns",
    "task_wait_ns",     "lock_wait_ns", "rank_wait_ns", "system_wait_ns", "kernel_ns",
    "communication_ns", "copy_ns",      "idle_ns"};

using StateTotals = std::array<uint64_t, KEEL_STATE_COUNT>;

void for_each_run(unsigned count, const std::function<void(GeneratedRun&, unsigned seed)>& check) {
    for (unsigned seed = 1; seed <= count; ++seed) {
        CAPTURE(seed);
        GeneratedRun generated(seed);
        check(generated, seed);
    }
}

/// Some moment inside the run, which need not be a tick.
uint64_t moment_in(const Report& report, unsigned seed) {
    return 1 + seed * 7'654'321ULL % (report.duration_ns - 1);
}

void check_painted(const Report& report, const Process& process, const std::string& track,
                   const std::vector<keel_state>& ticks) {
    CAPTURE(track);
    for (uint32_t state = 1; state < KEEL_STATE_COUNT; ++state) {
        CAPTURE(std::string(state_keys[state]));
        uint64_t ns = 0;
        for (const Row& row : rows_of(report.tables, "states"))
            if (row.text("process_label") == "rank " + std::to_string(process.rank) &&
                row.text("track") == track)
                ns += row.integer(state_keys[state]);
        REQUIRE(ns == tick_ns * std::ranges::count(ticks, state));
    }
}

void check_ranges_of_values(const Report& report) {
    for (const Table& table : report.tables) {
        CAPTURE(table.key);
        for (const Row& row : rows_of(table)) {
            for (const analysis::Column& column : table.columns)
                if (column.unit == Unit::fraction) REQUIRE(row.number(column.key) <= 1);
            if (table.key == "gpu_idle")
                REQUIRE(row.integer("total_ns") <= row.integer("count") * row.integer("max_ns"));
            if (row.cell("mean_ns") != nullptr && row.cell("max_ns") != nullptr) {
                REQUIRE(row.integer("mean_ns") <= row.integer("max_ns"));
                REQUIRE(row.integer("mean_ns") >= row.integer("min_ns"));
            }
        }
    }
    for (const Row& row : rows_of(report.tables, "states")) {
        uint64_t ns = 0;
        for (const char* key : state_keys) ns += row.integer(key);
        REQUIRE(ns == row.integer("duration_ns"));
    }
}

/// Tables that add up states cannot have more of one than there is.
void check_tables_against_states(const Report& report) {
    const auto states = [&](const char* key) { return sum_of(report, "states", key); };
    REQUIRE(sum_of(report, "gpu_time", "busy_ns") ==
            states("kernel_ns") + states("communication_ns") + states("copy_ns"));
    REQUIRE(sum_of(report, "gpu_idle", "total_ns") <= states("idle_ns"));
    REQUIRE(sum_of(report, "exposed_copies", "total_ns") <= states("copy_ns"));
    REQUIRE(sum_of(report, "openmp_regions", "work_ns") <=
            states("computing_ns") + states("overhead_ns"));
    REQUIRE(sum_of(report, "openmp_regions", "barrier_wait_ns") <= states("thread_wait_ns"));
    REQUIRE(sum_of(report, "openmp_locks", "wait_ns") == states("lock_wait_ns"));
    REQUIRE(sum_of(report, "ranks", "mpi_ns") <= states("rank_wait_ns"));
    REQUIRE(sum_of(report, "openmp_regions", "total_ns") +
                sum_of(report, "openmp_serial", "total_ns") <=
            sum_of(report, "processes", "recorded_ns"));
}

Json data_of_page(const std::string& page) {
    const size_t begin = page.find('>', page.find("<script id=\"data\"")) + 1;
    return Json::parse(page.substr(begin, page.find("</script>", begin) - begin));
}

std::string name_on(const Json& page, size_t number) {
    const Json& entry = page.at("names").at(number);
    return entry.is_array() ? entry[0] : entry;
}

void check_table_agrees(const Table& table, const Json& json, const Json& on_page, const Json& page,
                        const std::string& text) {
    CAPTURE(table.key);
    size_t at = text.find("\n" + table.title + "\n");
    for (size_t r = 0; r < table.rows.size(); ++r) {
        size_t shown = 0;
        for (const analysis::Column& column : table.columns) {
            if (column.title.empty()) continue;
            const Json& value = json.at(r).at(column.key);
            const analysis::Cell cell =
                value.is_null()              ? analysis::Cell()
                : value.is_string()          ? analysis::Cell(value.get<std::string>())
                : value.is_number_unsigned() ? analysis::Cell(value.get<uint64_t>())
                                             : value.get<double>();
            const std::string expected = format_cell(cell, column.unit);
            const Json& drawn = on_page.at("rows").at(r).at(shown++);
            REQUIRE((drawn.is_array()  ? drawn[0].get<std::string>()
                     : drawn.is_null() ? "-"
                                       : name_on(page, drawn)) == expected);
            // The breakdown's text rounds the shares further, and shortens the places.
            if (table.key != "breakdown" || column.key == "time_ns" || column.key == "state")
                REQUIRE((at = text.find(expected, at)) != std::string::npos);
        }
    }
}

/// The state of each tick in one of the timeline's rows, from its items.
std::vector<keel_state> ticks_of(const Json& timeline, const Json& track, size_t count) {
    std::vector<keel_state> ticks(count, KEEL_STATE_NOT_RECORDED);
    const std::vector<int64_t> items = track["items"];
    int64_t end_ns = timeline["begin_ns"];
    for (size_t at = 0; at < items.size(); at += 3) {
        const int64_t begin_ns = end_ns + items[at];
        end_ns = begin_ns + items[at + 1];
        for (uint64_t tick = begin_ns / tick_ns; tick < end_ns / tick_ns; ++tick)
            ticks.at(tick) = timeline["labels"].at(items[at + 2])[0];
    }
    return ticks;
}

void check_timeline_agrees(const Json& page, const Report& report, const GeneratedRun& generated) {
    const Json& timeline = page["timeline"];
    const auto total_of = [](const Json& track, size_t colour) -> uint64_t {
        for (const Json& each : track["colours"])
            if (each["colour"] == colour) return each["total"][1];
        return 0;
    };
    StateTotals totals{};
    for (const Json& group : timeline["groups"])
        for (const Json& track : group["tracks"]) {
            if (track["kind"] != "states") continue;
            for (size_t state = 1; state < totals.size(); ++state)
                totals[state] += total_of(track, state);
            if (name_on(page, track["name"]) != "main thread") continue;
            // A generated run's ranks are in order, and the first begins the trace.
            const std::vector<keel_state>& painted =
                generated.painted.at(group["rank"]).main_thread;
            REQUIRE(ticks_of(timeline, track, painted.size()) == painted);
        }
    for (size_t state = 1; state < totals.size(); ++state)
        REQUIRE(totals[state] == sum_of(report, "states", state_keys[state]));

    uint64_t path_ns = 0;
    for (const Json& each : timeline["path"]["colours"])
        path_ns += each["total"][1].get<uint64_t>();
    REQUIRE(path_ns == report.recorded_ns - path_in(report, "not recorded"));
    for (const Json& focus : timeline["focus"]) {
        REQUIRE(focus.is_object());
        REQUIRE(focus["begin_ns"] < focus["end_ns"]);
    }
}

}  // namespace

TEST_CASE("law 1: states are those that were scripted, add up, and bound every table") {
    for_each_run(150, [](GeneratedRun& generated, unsigned seed) {
        const Report report = generated.run.report();
        for (size_t i = 0; i < generated.painted.size(); ++i) {
            check_painted(report, generated.run.processes[i], "main thread",
                          generated.painted[i].main_thread);
            for (const auto& [gpu, ticks] : generated.painted[i].gpus)
                check_painted(report, generated.run.processes[i], "NPU " + std::to_string(gpu),
                              ticks);
        }
        const uint64_t from_ns = moment_in(report, seed);
        for (const Report& part : {report, generated.run.report(from_ns, from_ns + 3 * ms)}) {
            REQUIRE(part.notices.size() <= 1);  // of the pauses: no analyser has failed
            check_ranges_of_values(part);
            check_tables_against_states(part);
        }
    });
}

TEST_CASE("law 2: the breakdown adds up to the recorded time, and findings to no more") {
    std::set<std::string> kinds;
    for_each_run(150, [&](GeneratedRun& generated, unsigned seed) {
        const Report whole = generated.run.report();
        std::set<size_t> recorded;
        for (const ExpectedStates& painted : generated.painted)
            for (size_t tick = 0; tick < painted.is_recorded.size(); ++tick)
                if (painted.is_recorded[tick]) recorded.insert(tick);
        REQUIRE(whole.recorded_ns == recorded.size() * tick_ns);

        const uint64_t from_ns = moment_in(whole, seed);
        for (const trace::Cut& cut : {trace::Cut(), trace::Cut{from_ns, from_ns + 10 * ms, true}}) {
            trace::Reader reader(generated.run.directory(), cut);
            analysis::PartialReport share =
                analysis::read_partial_report(reader, testing::installed_analysers());
            uint64_t claimed_ns = 0;
            for (const auto& [causes, ns] : share.claimed) claimed_ns += ns;
            const Report report = conclude(std::move(share), testing::installed_analysers());
            REQUIRE(claimed_ns <= sum_of(report, "processes", "recorded_ns"));
            uint64_t found_ns = 0;
            for (const analysis::Finding& finding : report.findings) {
                found_ns += finding.time_ns;
                kinds.insert(finding.kind);
            }
            REQUIRE(found_ns <= report.recorded_ns);
            REQUIRE(sum_of(report, "breakdown", "time_ns") == report.recorded_ns);
            REQUIRE(report.recorded_ns <= report.duration_ns);
        }
    });
    CHECK(kinds.size() >= 8);  // or the runs would be too tame to prove anything
}

TEST_CASE("law 3: two adjoining windows add up to the whole") {
    for_each_run(150, [](GeneratedRun& generated, unsigned seed) {
        const Report whole = generated.run.report();
        const uint64_t cut_ns = seed % 2 == 0 ? moment_in(whole, seed)
                                              : (1 + moment_in(whole, seed) / tick_ns) * tick_ns;
        const Report before = generated.run.report(0, cut_ns);
        const Report after = generated.run.report(cut_ns);
        REQUIRE(before.recorded_ns + after.recorded_ns == whole.recorded_ns);
        const auto check = [&](const char* table, const char* column, const char* where = nullptr,
                               const std::string& text = {}) {
            INFO(std::string(table), " ", std::string(column), " ", text);
            REQUIRE(sum_of(before, table, column, where, text) +
                        sum_of(after, table, column, where, text) ==
                    sum_of(whole, table, column, where, text));
        };
        for (const char* track : {"main thread", "other threads", "NPU 1", "NPU 2"})
            for (const char* key : state_keys) check("states", key, "track", track);
        for (const char* key : {"total_ns", "work_ns", "barrier_wait_ns", "other_wait_ns"})
            check("openmp_regions", key);
        for (const char* table :
             {"gpu_idle", "exposed_copies", "kernels", "ranges", "openmp_serial", "names"})
            check(table, "total_ns");
        for (const char* table : {"ranges", "names"}) check(table, "self_ns");
        check("ranges", "gpu_ns");
        check("ranks", "mpi_ns");
        check("rank_waits", "wait_ns");
        for (const char* key : {"messages", "bytes", "transfer_ns", "wait_ns"})
            check("traffic", key);
        for (const Row& row : rows_of(whole.tables, "breakdown"))
            check("breakdown", "time_ns", "state", row.text("state"));
    });
}

TEST_CASE("law 4: the launchers' partial reports merge into the report") {
    for_each_run(100, [](GeneratedRun& generated, unsigned /*seed*/) {
        const analysis::Analysers& analysers = testing::installed_analysers();
        analysis::PartialReport merged(analysers);
        const auto store = analysis::make_trail_store(generated.run.directory());
        for (const Process& process : generated.run.processes) {
            trace::Reader reader(generated.run.directory(),
                                 {.ranks = {process.rank}, .isolated = true});
            std::stringstream file;
            save_partial_report(analysis::read_partial_report(reader, analysers), file);
            merged.add(load_partial_report(file, analysers, store));
        }
        const Report summary = conclude(std::move(merged), analysers);
        const Report report = generated.run.report();
        REQUIRE(to_json(summary) == to_json(report));
        REQUIRE(to_text(summary, 200, SIZE_MAX) ==
                to_text(report, 200, SIZE_MAX));  // with the footers
    });
}

TEST_CASE("law 5: the text, the JSON and the page agree") {
    for_each_run(30, [](GeneratedRun& generated, unsigned /*seed*/) {
        trace::Reader reader(generated.run.directory());
        const analysis::AnalysedTrace trace(reader, testing::installed_analysers());
        const Report& report = trace.report;
        const std::string text = to_text(report, 1000, SIZE_MAX);
        const Json json = Json::parse(to_json(report));
        const Json page = data_of_page(to_html(trace));

        for (size_t i = 0; i < std::min<size_t>(json["findings"].size(), 6); ++i) {
            const Json& finding = json["findings"][i];
            const Json& drawn = page["summary"]["findings"].at(i);
            REQUIRE(drawn["time"][0] == analysis::format_ns(finding["time_ns"]));
            REQUIRE(std::abs(std::stod(drawn["share"].get<std::string>()) -
                             100 * finding["time_ns"].get<double>() /
                                 json["recorded_ns"].get<double>()) <= 0.5);
            CHECK_CONTAINS(text, drawn["time"][0].get<std::string>() + " (" +
                                     drawn["share"].get<std::string>() +
                                     "): " + finding["what"].get<std::string>());
        }
        size_t next = 0;
        for (const Table& table : report.tables)
            if (!table.rows.empty())
                check_table_agrees(table, json.at(table.key), page["tables"].at(next++), page,
                                   text);
        check_timeline_agrees(page, report, generated);
    });
}
