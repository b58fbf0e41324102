// The JSONL, CSV and SQLite exports, as Python, sqlite3 and DuckDB read them.
#include "exports.hpp"

using namespace testing;

namespace {

Json query(const fs::path& database, const std::string& sql) {
    const std::string text = checked_output({"sqlite3", "-readonly", "-json", database, sql});
    return text.empty() ? Json::array() : Json::parse(text);
}

/// One of rocprofv3's files, of the process that recorded `event`.
fs::path rocprof_file(const fs::path& folder, const Json& event, const std::string& name) {
    return folder / event["host"].get<std::string>() / (event["pid"].dump() + "_" + name + ".csv");
}

void check_has_awkward_names(const Json& rows) {
    for (const AwkwardName& name : awkward_names())
        CHECK_MESSAGE(std::count_if(rows.begin(), rows.end(),
                                    [&](const Json& row) { return row["name"] == name.read; }) == 1,
                      name.read.substr(0, 80));
}

size_t occurrences(const std::string& text, const std::string& part) {
    size_t count = 0;
    for (size_t at = 0; (at = text.find(part, at)) != std::string::npos; ++at) ++count;
    return count;
}

size_t files_in(const fs::path& folder) {
    return static_cast<size_t>(std::distance(fs::recursive_directory_iterator(folder), {}));
}

}  // namespace

TEST_CASE("JSONL gives each type and role its form, and any name as valid text") {
    const Trace trace(events_of("shapes"));
    Json event = trace.events("t.values").at(0);
    const Json site = event["args"]["site"];
    CHECK_CONTAINS(site["function"].get<std::string>(), "record_shapes");
    CHECK_CONTAINS(site["file"].get<std::string>(), "events.cpp");
    CHECK_CONTAINS(site["module"].get<std::string>(), "export-events");
    event["args"].erase("site");
    CHECK(event["args"] == Json::parse(R"({"large": 18446744073709551615, "negative": -5,
        "real": 0.1, "nan": null, "yes": true, "interned": "again", "name": "once",
        "colour": "green", "unnamed": 9, "bits": ["red", "green", "0x10"], "pointer": "0xdead0",
        "device": "GPU 0", "absent": null, "numbers": [-1, 2], "nothing": [], "result": 42})"));
    CHECK(event["external_id"] == 77);
    CHECK(event["track"].is_null());
    CHECK(event["rank"].is_null());
    CHECK(!trace.events("t.alert").at(0).contains("external_id"));
    CHECK(trace.events("t.alert").at(0)["track"] == Json{{"name", "alerts"}});
    for (const Json& queued : trace.events("t.queued")) CHECK(queued["track"] == queued["args"]);
    CHECK(trace.events("t.step", "never ends").at(0)["end_ns"].is_null());
    check_has_awkward_names(trace.events("t.step"));
}

TEST_CASE("a generic CSV file has every event of its kind, and no cell that is a formula") {
    const Trace trace(events_of("shapes"));
    const fs::path folder = export_as(trace, "csv", "csv");
    Json steps = read_csv(folder / "t.step.csv");
    for (Json& row : steps) {
        const std::string name = row["name"];
        CHECK(std::string("=+-@").find(name[name.find_first_not_of(' ')]) == std::string::npos);
        if (name[0] == '\'') row["name"] = name.substr(1);
        for (const char* key : {"end_ns", "parent"})
            if (row[key] == "") row[key] = nullptr;
    }
    check_has_awkward_names(steps);
    const std::vector<std::string> keys = {"id", "parent", "process", "tid", "name"};
    check_same_rows(columns(steps, keys), columns(trace.events("t.step"), keys));
    CHECK(columns(read_csv(folder / "t.values.csv"), {"name", "arg_name", "negative", "real", "nan",
                                                      "bits", "numbers", "absent", "device"}) ==
          Json::parse(R"([["values", "once", -5, 0.1, "", "[\"red\",\"green\",\"0x10\"]", "[-1,2]",
                           "", "GPU 0"]])"));
    // The second host calls itself "../other host".
    CHECK(fs::exists(folder / "_._other_host"));
}

TEST_CASE("CSV has rocprofv3's files for kernels, copies, calls, counters and agents") {
    const Trace trace(events_of("gpu"));
    const fs::path folder = export_as(trace, "csv", "csv");
    const Json kernel = trace.events("cuda.kernel").at(2);
    const auto file = [&](const char* name) { return rocprof_file(folder, kernel, name); };
    const std::string times = kernel["begin_ns"].dump() + "," + kernel["end_ns"].dump();
    const std::string tid = kernel["tid"].dump(), launch = kernel["parent"].dump();

    const std::string kernels = read_file(file("kernel_trace"));
    CHECK(kernels.starts_with(
        R"("Kind","Agent_Id","Queue_Id","Stream_Id","Thread_Id","Dispatch_Id","Kernel_Id",)"
        R"("Kernel_Name","Correlation_Id","Start_Timestamp","End_Timestamp","LDS_Block_Size",)"
        R"("Scratch_Size","VGPR_Count","Accum_VGPR_Count","SGPR_Count","Workgroup_Size_X",)"
        R"("Workgroup_Size_Y","Workgroup_Size_Z","Grid_Size_X","Grid_Size_Y","Grid_Size_Z")"
        "\n"));
    const std::string name = "\"scale<float, 2>(float*)\",";
    CHECK_CONTAINS(kernels, R"("KERNEL_DISPATCH","Agent 1",1,7,)" + tid + ",3,0," + name + launch +
                                "," + times + ",512,0,24,0,0,64,2,1,1024,2,1\n");
    CHECK_CONTAINS(read_file(file("counter_collection")),
                   "\n" + launch + ",3,\"Agent 1\",1," + kernel["pid"].dump() + "," + tid +
                       ",2048,0," + name + "128,512,0,24,0,0,\"WAVES\",30.000000," + times + "\n");
    // 2645.751311 is Python's statistics.stdev([1000, 2000, 6000]).
    CHECK_CONTAINS(read_file(file("kernel_stats")),
                   name + "3,9000,3000.000000,100.000000,1000,6000,2645.751311\n");
    CHECK(columns(read_csv(file("memory_copy_trace")),
                  {"Direction", "Stream_Id", "Source_Agent_Id", "Destination_Agent_Id"}) ==
          Json::parse(R"([["MEMORY_COPY_HOST_TO_DEVICE", 7, "Agent 0", "Agent 1"]])"));
    CHECK(read_csv(folder / "cuda.copy.csv").at(0)["bytes"] == 4096);
    CHECK(read_csv(file("cuda_api_trace")).at(2)["Correlation_Id"] == kernel["parent"]);
    CHECK(columns(read_csv(file("marker_api_trace")), {"Domain", "Function"}) ==
          Json::parse(R"([["MARKER_CORE_API", "iteration"]])"));
    check_same_rows(columns(read_csv(file("domain_stats")), {"Name", "Calls"}),
                    Json::parse(R"([["KERNEL_DISPATCH", 3], ["MEMORY_COPY", 1], ["CUDA_API", 3],
                                    ["MARKER_API", 1]])"));
    check_same_rows(
        columns(read_csv(file("agent_info")),
                {"Node_Id", "Logical_Node_Id", "Agent_Type", "Cu_Count", "Name"}),
        Json::parse(R"([[100, 0, "CPU", 8, "some CPU"], [104, 1, "GPU", 110, "gfx90a"]])"));
}

TEST_CASE("the SQLite database is sound and holds what JSONL does") {
    const Trace trace(events_of("shapes"));
    const fs::path database = export_as(trace, "sqlite", "trace.db");
    CHECK(query(database, "pragma integrity_check")[0]["integrity_check"] == "ok");
    CHECK(query(database, "pragma foreign_key_check").empty());
    Json events = query(database, "select * from events");
    for (Json& event : events) event["args"] = Json::parse(event["args"].get<std::string>());
    const std::vector<std::string> keys = {"process",  "id",     "kind",   "name",
                                           "host",     "pid",    "tid",    "rank",
                                           "begin_ns", "end_ns", "parent", "args"};
    check_same_rows(columns(events, keys), columns(trace.events(), keys));
    check_has_awkward_names(query(database, "select name from regions"));
    CHECK(columns(query(database, "select value, unit, agent from counters order by event_id"),
                  {"value", "unit", "agent"}) ==
          Json::parse(R"([[4096, "bytes", "GPU 0"], [-1, "bytes", "GPU 0"], [0, "bytes", "GPU 0"],
                          [12.5, "%", null], [null, "%", null], [99, "%", null]])"));
    CHECK(query(database, "select value from region_args where name = 'result'")[0]["value"] == 42);
    CHECK(query(database, "select * from samples where name = 'alert'").size() == 2);
    CHECK(query(database, "select * from threads where name like 'worker%'").size() == 1);
    CHECK(query(database, "select * from processes").size() == 2);
}

TEST_CASE("SQLite has rocprofv3's views of kernels, copies and counters") {
    const Trace trace(events_of("gpu"));
    const fs::path database = export_as(trace, "sqlite", "trace.db");
    const auto rows = [&](const std::string& sql) {
        return checked_output({"sqlite3", database, sql});
    };
    CHECK(rows("select * from top_kernels") == "scale<float, 2>(float*)|3|9.0|3.0|100.0\n");
    CHECK(rows("select r.name, k.duration, grid_x, workgroup_y, lds_size, vgpr_count, stream_id, "
               "agent from kernels k join regions r using (guid, corr_id) where dispatch_id = 2") ==
          "cudaLaunchKernel|2000|1024|2|512|24|7|GPU 0\n");
    CHECK(rows("select name, size, duration, src_device, dst_device from memory_copies") ==
          "MEMORY_COPY_HOST_TO_DEVICE|4096|500|CPU 0|GPU 0\n");
    CHECK(rows("select dispatch_id, duration, counter_name, counter_value from pmc_events "
               "order by 1") == "1|1000|WAVES|10\n2|2000|WAVES|20\n3|6000|WAVES|30\n");
    CHECK(rows("select sum(total_calls) from top") == "8\n");
}

TEST_CASE("DuckDB reads the CSV and JSONL exports with no options") {
    if (!present(conda_prefix("duckdb"))) return;
    const Trace trace(events_of("shapes"));
    const fs::path folder = export_as(trace, "csv", "csv").parent_path();
    export_as(trace, "jsonl", "trace.jsonl");
    const std::vector<std::string> keys = {"process", "id", "begin_ns", "end_ns", "parent"};
    for (const std::string file : {"csv/t.step.csv", "trace.jsonl"}) {
        const Json rows = Json::parse(
            checked_output({conda_prefix("duckdb") / "bin/duckdb", "-json", "-c",
                            "set autoinstall_known_extensions = false; select process, id, "
                            "begin_ns, end_ns, parent, "
                            "regexp_replace(name, '^''([-=+'' ])', '\\1') as name from '" +
                                file + "' where kind = 't.step'"},
                           folder));
        check_same_rows(columns(rows, keys), columns(trace.events("t.step"), keys));
        check_has_awkward_names(rows);
    }
}

TEST_CASE("an export that runs out of room says so, and leaves the earlier one whole") {
    const Trace trace(events_of("shapes"));
    const Scratch scratch;
    for (const std::string format : {"jsonl", "perfetto", "chrome", "sqlite", "csv"}) {
        CAPTURE(format);
        const fs::path path = scratch / format;
        const fs::path earlier = format == "csv" ? path / "t.step.csv" : path;
        fs::create_directories(earlier.parent_path());
        write_file(earlier, "earlier");
        const size_t files = files_in(scratch.path());
        const Result result =
            run({"sh", "-c", R"(trap "" XFSZ; ulimit -f 4; exec "$@")", "sh",
                 build_dir() / "bin/keel", "export", trace.directory(), "-f", format, "-o", path});
        CHECK(result.status != 0);
        CHECK_CONTAINS(result.err, "cannot write " + path.string() + ": ");
        CHECK(read_file(earlier) == "earlier");
        CHECK(files_in(scratch.path()) == files);
    }
}

TEST_CASE("an output path that cannot be used is refused with its cause") {
    const Trace trace(events_of("gpu"));
    const Scratch scratch;
    write_file(scratch / "file", "mine");
    const auto refusal = [&](const std::string& format, const fs::path& path) {
        const Result result = keel({"export", trace.directory(), "-f", format, "-o", path});
        CHECK(result.status != 0);
        return result.err;
    };
    CHECK_CONTAINS(refusal("jsonl", "/dev/full"), "No space left on device");
    CHECK_CONTAINS(refusal("perfetto", scratch / "no/such"), "No such file or directory");
    CHECK_CONTAINS(refusal("chrome", scratch.path()), "Is a directory");
    CHECK_CONTAINS(refusal("sqlite", "/dev/null"), "must be a regular file");
    CHECK_CONTAINS(refusal("csv", scratch / "file"), "this format makes a folder");
    CHECK(read_file(scratch / "file") == "mine");
}

TEST_CASE("an export goes through a link, and beside the user's own files") {
    const Trace trace(events_of("gpu"));
    const fs::path folder = trace.directory().parent_path();
    write_file(folder / "target", "earlier");
    fs::create_symlink("target", folder / "link");
    CHECK(fs::is_symlink(export_as(trace, "jsonl", "link")));
    CHECK(parse_lines(read_file(folder / "target")) == trace.events());
    export_as(trace, "csv", ".");
    CHECK(fs::exists(folder / "cuda.copy.csv"));
    CHECK(fs::exists(folder / "target"));
}

TEST_CASE("every query in the manual runs and finds rows") {
    if (!present(conda_prefix("duckdb")) || !present(built("export-openmp"))) return;
    const Trace trace({.program = {"sh", "-c", R"("$0" && "$1" gpu)", built("export-openmp"),
                                   built("export-events")}});
    const fs::path folder = export_as(trace, "csv", "csv").parent_path();
    export_as(trace, "jsonl", "trace.jsonl");
    export_as(trace, "sqlite", "trace.db");
    const std::string manual = read_file(source_dir() / "docs/exports.md");
    const std::map<std::string, Arguments> readers = {
        {"sqlite", {"sqlite3", "-json", "trace.db"}},
        {"duckdb", {conda_prefix("duckdb") / "bin/duckdb", "-json", "-c"}}};
    for (auto [name, command] : readers) {
        const size_t begin = manual.find("\n", manual.find("```sql " + name));
        const std::string sql = manual.substr(begin, manual.find("```", begin) - begin);
        command.push_back(sql);
        const std::string output = "\n" + checked_output(command, folder);
        // Each result that has rows is a JSON list of objects.
        CHECK_MESSAGE(occurrences(output, "\n[{\"") == occurrences(sql, "\nSELECT"), output);
    }
}
