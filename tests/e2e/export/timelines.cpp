// The Perfetto and Chrome exports, as Perfetto's own UI and trace processor read them.
#include <set>

#include "../mpi/launchers.hpp"
#include "exports.hpp"

using namespace testing;

namespace {

constexpr const char* slices_sql = R"(
    select substr(s.name, 1, 70000) as name, s.ts, s.dur, s.track_id, thread.tid,
           process.name as process, process.pid, coalesce(thread.name, track.name) as track,
           coalesce(extract_arg(s.arg_set_id, 'args.kind'), s.category) as kind,
           extract_arg(s.arg_set_id, 'debug.correlation_id') as id,
           extract_arg(s.arg_set_id, 'debug.caused_by') as caused_by
    from slice s join track on track.id = s.track_id
    left join thread_track on thread_track.id = track.id left join thread using (utid)
    left join process_track on process_track.id = track.id
    join process on process.upid = coalesce(thread.upid, process_track.upid))";
constexpr const char* flows_sql = R"(
    select a.ts as from_ts, a.name as from_name, b.ts as to_ts, b.dur as to_dur, b.name as to_name,
           extract_arg(a.arg_set_id, 'debug.correlation_id') as from_id,
           extract_arg(b.arg_set_id, 'debug.correlation_id') as to_id
    from flow join slice a on a.id = slice_out join slice b on b.id = slice_in)";
constexpr const char* counters_sql =
    "select name, unit, ts, value from counter join process_counter_track t on t.id = track_id";
constexpr const char* args_sql = R"(
    select key, display_value as value from slice join args using (arg_set_id)
    where name = 'values')";
constexpr const char* stats_sql = R"(
    select name from stats where value > 0
    and (severity != 'info' or name glob '*flow*' or name glob '*skipped*' or name glob 'slice*'))";

Json load_in_perfetto(const Arguments& files) {
    const Json queries = {{"slices", slices_sql},
                          {"flows", flows_sql},
                          {"counters", counters_sql},
                          {"args", args_sql},
                          {"path", "select dur from slice where category = 'critical_path'"},
                          {"stats", stats_sql}};
    Arguments command = {"python3", source_dir() / "tests/browser/perfetto_ui.py",
                         conda_prefix("perfetto"), "--queries", queries.dump()};
    command.insert(command.end(), files.begin(), files.end());
    Json views = Json::parse(checked_output(command));
    for (const Json& view : views) CHECK(view["stats"] == Json::array());
    return views;
}

bool is_slice(const Json& event) {
    const std::set<std::string> others = {"t.level", "t.load", "t.device", "agent.device"};
    return !others.contains(event["kind"]);
}

Json length_of(const Json& event) { return event["end_ns"].is_null() ? -1 : duration_ns(event); }

void check_slices(const Trace& trace, const Json& view, int64_t base_ns = 0) {
    Json expected;
    for (const Json& event : trace.events())
        if (is_slice(event))
            expected.push_back({event["begin_ns"].get<int64_t>() - base_ns, length_of(event),
                                event["kind"], event["name"]});
    check_same_rows(columns(view["slices"], {"ts", "dur", "kind", "name"}), expected);
}

/// JSONL does not say whether a parent caused an event or encloses it, so that is read from the
/// slice; but a parent that is on another thread, or has ended, can only have caused it.
void check_flows(const Trace& trace, const Json& view) {
    std::map<Json, Json> causes;
    for (const Json& slice : view["slices"])
        causes[{slice["ts"], slice["id"]}] = slice["caused_by"];
    Json expected;
    for (const Json& event : trace.events()) {
        if (!is_slice(event)) continue;
        const Json cause = causes.at({event["begin_ns"], event["id"]});
        const Json parent = trace.parent_of(event);
        const bool elsewhere =
            !parent.is_null() &&
            (parent["tid"] != event["tid"] ||
             (!parent["end_ns"].is_null() && parent["end_ns"] < event["begin_ns"]));
        if (elsewhere || !cause.is_null()) CHECK(cause == event["parent"]);
        std::set<Json> sources = {cause};
        for (const char* link : {"after", "task", "src_task", "sink_task"})
            for (const Json& id : event["args"].value(link, Json())) sources.insert(id);
        for (const Json& id : sources) {
            const Json source = trace.find(event, id);
            if (!source.is_null() && source["begin_ns"] <= event["begin_ns"] && id != event["id"])
                expected.push_back({source["begin_ns"], id, event["begin_ns"], event["id"]});
        }
    }
    check_same_rows(columns(view["flows"], {"from_ts", "from_id", "to_ts", "to_id"}), expected);
}

/// The distinct values of `key` among the slices of one kind, or of all.
std::set<Json> distinct(const Json& view, const std::string& key, const std::string& kind = {}) {
    std::set<Json> values;
    for (const Json& slice : view["slices"])
        if (kind.empty() || slice["kind"] == kind) values.insert(slice[key]);
    return values;
}

void check_tracks(const Trace& trace, const Json& view) {
    using Set = std::set<Json>;
    const Json first = trace.events("t.values").at(0);
    const int pid = first["pid"];
    CHECK(distinct(view, "track", "t.job") == Set{"even", "odd"});
    CHECK(distinct(view, "track", "t.alert") == Set{"alerts"});
    CHECK(distinct(view, "track", "t.queued") == Set{"GPU 0 queue 1", "GPU 0 queue 1 stream 7"});
    CHECK(distinct(view, "track", "t.request") ==
          Set{"export-events " + std::to_string(pid) + ": t.request"});
    CHECK(distinct(view, "track", "t.step").contains("worker \"one\"�"));
    CHECK(distinct(view, "pid") == Set{pid, pid + 10'000'000});
    CHECK(distinct(view, "process").size() == 2);
    CHECK_CONTAINS(distinct(view, "process").begin()->get<std::string>(),
                   "export-events on ../other host");
}

void check_counters(const Trace& trace, const Json& view, const std::string& suffix = {},
                    int64_t base_ns = 0) {
    Json expected;
    for (const Json& event : trace.events()) {
        if (is_slice(event) || event["args"].value("value", Json()).is_null()) continue;
        const std::string name = event["kind"] == "t.level"
                                     ? "GPU 0: level (bytes)"
                                     : "export-events " + event["tid"].dump() + ": load (%)";
        expected.push_back(
            {name + suffix, event["begin_ns"].get<int64_t>() - base_ns, event["args"]["value"]});
    }
    CHECK(expected.size() == 5);
    check_same_rows(columns(view["counters"], {"name", "ts", "value"}), expected);
}

void check_arguments(const Trace& trace, const Json& view) {
    Json arguments;
    for (const Json& row : view["args"]) arguments[row["key"].get<std::string>()] = row["value"];
    const Json site = trace.events("t.values").at(0)["args"]["site"];
    CHECK(arguments["source.file_name"] == site["file"]);
    CHECK(arguments["source.line_number"] == site["line"].dump());
    CHECK_CONTAINS(arguments["debug.site"].get<std::string>(), "events.cpp:" + site["line"].dump());
    const Json expected = Json::parse(R"({"large": "18446744073709551615", "negative": "-5",
        "real": "0.1", "yes": "true", "interned": "again", "name": "once", "colour": "green",
        "unnamed": "9", "bits": "red green 0x10", "pointer": "0xdead0", "device": "GPU 0",
        "absent": null, "numbers[0]": "-1", "numbers[1]": "2", "nothing": null, "result": "42",
        "external_id": "77"})");
    for (const auto& [key, value] : expected.items()) CHECK(arguments["debug." + key] == value);
}

}  // namespace

TEST_CASE("Perfetto reads every slice, arrow and reading from both timeline formats") {
    if (!present(conda_prefix("perfetto"))) return;
    const Trace trace(events_of("shapes"));
    const fs::path chrome = export_as(trace, "chrome", "trace.json");
    const Json views = load_in_perfetto({export_as(trace, "perfetto", "trace.pftrace"), chrome});

    check_slices(trace, views[0]);
    check_flows(trace, views[0]);
    check_tracks(trace, views[0]);
    check_counters(trace, views[0]);
    check_arguments(trace, views[0]);
    CHECK(views[0]["flows"].size() == 2 * (150 + 2));
    CHECK(views[0]["counters"][0]["unit"] == "bytes");
    // Lanes are used again: 100 requests never need anything like 100.
    CHECK(distinct(views[0], "track_id", "t.request").size() < 20);

    const int64_t base_ns = Json::parse(read_file(chrome))["baseTimeNanoseconds"];
    check_slices(trace, views[1], base_ns);
    check_tracks(trace, views[1]);
    check_counters(trace, views[1], " value", base_ns);
    Json flows = views[0]["flows"];
    for (Json& flow : flows)
        for (const char* key : {"from_ts", "to_ts"}) flow[key] = flow[key].get<int64_t>() - base_ns;
    const std::vector<std::string> ends = {"from_ts", "from_name", "to_ts", "to_dur", "to_name"};
    check_same_rows(columns(views[1]["flows"], ends), columns(flows, ends));
}

TEST_CASE("Perfetto reads an OpenMP program, and more names than the exporter remembers") {
    if (!present(conda_prefix("perfetto")) || !present(built("export-openmp"))) return;
    const Trace openmp({.program = {built("export-openmp")}});
    const Trace names(events_of("names"));
    const Json views = load_in_perfetto({export_as(openmp, "perfetto", "openmp.pftrace"),
                                         export_as(names, "perfetto", "names.pftrace")});
    CHECK(openmp.events("ompt.parallel").size() == 5);
    check_slices(openmp, views[0]);
    check_flows(openmp, views[0]);
    CHECK(distinct(views[0], "tid", "ompt.implicit_task").size() == 3);

    Json expected;
    for (int i = 0; i < 600; ++i)
        for (const std::string& name :
             {std::string("same"), std::to_string(i) + std::string(30'000, 'x')})
            expected.push_back({name, "t.step"});
    check_same_rows(columns(views[1]["slices"], {"name", "kind"}), expected);
}

TEST_CASE("Perfetto shows an arrow for each message, and the critical path as a track") {
    if (!present(conda_prefix("perfetto")) || !present(built("mpi-waits-openmpi"))) return;
    const Trace trace({mpirun(2) + Arguments{built("mpi-waits-openmpi"), "late_sender", "4"}});
    const Scratch scratch;
    checked_output({build_dir() / "bin/keel", "export", trace.directory(), "-o",
                    scratch / "path.pftrace", "-s", "plugins.export-perfetto.critical_path=true"});
    const Json view = load_in_perfetto({scratch / "path.pftrace"})[0];
    check_same_rows(columns(view["flows"], {"from_name", "to_name"}),
                    Json(4, Json::array({"MPI_Send", "MPI_Recv"})));
    int64_t path_ns = 0;
    for (const Json& slice : view["path"]) path_ns += slice["dur"].get<int64_t>();
    CHECK(path_ns == trace.report()["recorded_ns"]);
}

TEST_CASE("protoc decodes the Perfetto export, which holds no description") {
    const Trace trace(events_of("shapes"));
    const std::string text =
        checked_output({"bash", "-c", R"(set -o pipefail; python3 "$0" "$1" | protoc --decode_raw)",
                        source_dir() / "tests/e2e/export/unpack_perfetto.py",
                        export_as(trace, "perfetto", "trace.pftrace")});
    CHECK_CONTAINS(text, "\"never ends\"");
    CHECK_CONTAINS(text, "\"GPU 0 queue 1 stream 7\"");
    CHECK(!contains(text, "t.device"));
}

TEST_CASE("the Chrome export ties a kernel to its launch as PyTorch's profiler does") {
    Recording recording = events_of("gpu");
    recording.env = {{"RANK", "3"}, {"WORLD_SIZE", "4"}, {"TORCHELASTIC_RUN_ID", "export"}};
    const Trace trace(recording);
    const Json file = Json::parse(read_file(export_as(trace, "chrome", "trace.json")));
    CHECK(file["distributedInfo"]["rank"] == 3);
    std::map<std::string, Json> by_category;
    for (const Json& event : file["traceEvents"])
        if (event["ph"] != "s") by_category[event.value("cat", "")].push_back(event);
    REQUIRE(by_category["kernel"].size() == 3);
    for (size_t i = 0; i < 3; ++i) {
        const Json& kernel = by_category["kernel"][i]["args"];
        CHECK(kernel["stream"] == 7);
        CHECK(kernel["correlation"] == by_category["cuda_runtime"].at(i)["args"]["correlation"]);
        CHECK(kernel["correlation"] == by_category["ac2g"].at(i)["id"]);
    }
    CHECK(by_category["kernel"][2]["dur"] == 6.0);
    CHECK(by_category["gpu_memcpy"].at(0)["args"]["bytes"] == 4096);
    CHECK(by_category["gpu_memcpy"].at(0)["name"] == "Memcpy HtoD");
    CHECK(by_category["user_annotation"].at(0)["name"] == "iteration");
}
