// What scripts for rocprofv3 expect of the exports, on the real runtimes over the simulator.
#include <testing/gpu.hpp>
#include <testing/machines.hpp>

#include "otf2.hpp"

using namespace testing;

namespace {

/// The rows of a folder's only process.
Json rows_of(const fs::path& folder, const std::string& name) {
    for (const fs::path& file : fs::recursive_directory_iterator(folder))
        if (file.string().ends_with("_" + name + ".csv")) return read_csv(file);
    FAIL("no ", name, " in ", folder.string());
    return {};
}

/// Each row with the `Function` of the call that has its Correlation_Id, or null.
Json joined(const fs::path& folder, const std::string& name, const std::string& calls) {
    std::map<Json, Json> functions;
    for (const Json& call : rows_of(folder, calls))
        functions[call["Correlation_Id"]] = call["Function"];
    Json rows = rows_of(folder, name);
    for (Json& row : rows) row["Function"] = functions[row["Correlation_Id"]];
    return rows;
}

Json without_hips_own(Json kernels) {
    std::erase_if(kernels.get_ref<Json::array_t&>(), [](const Json& kernel) {
        return kernel["Kernel_Name"].get<std::string>().starts_with("__amd_rocclr_");
    });
    return kernels;
}

}  // namespace

TEST_CASE("kernels, copies and allocations join to the program's HIP calls") {
    const Runtime runtime = each_runtime();
    const Trace trace =
        Simulator(runtime).trace({.program = {runtime.hip_program("export-resources")}});
    REQUIRE(trace.parent_of(trace.events("hsa.dispatch").at(0))["kind"] == "hsa.api");

    const fs::path folder = export_as(trace, "csv", "csv");
    // LDS_Block_Size is the 600 bytes that the code declares, rounded up.
    CHECK(columns(without_hips_own(joined(folder, "kernel_trace", "hip_api_trace")),
                  {"Kernel_Name", "Function", "LDS_Block_Size"}) ==
          Json::parse(R"json([["plain()", "hipLaunchKernel", 0],
                              ["with_lds(int*, int)", "hipLaunchKernel", 1024]])json"));
    CHECK(columns(joined(folder, "memory_copy_trace", "hip_api_trace"), {"Function"}) ==
          Json::parse(R"([["hipMemcpyAsync"], ["hipMemcpy"]])"));
    CHECK_CONTAINS(columns(joined(folder, "memory_allocation_trace", "hip_api_trace"),
                           {"Function", "Operation"})
                       .dump(),
                   R"(["hipMalloc","MEMORY_ALLOCATION_ALLOCATE"])");

    // In rocprofv3's database, lds_size is the launch's.
    const fs::path database = export_as(trace, "sqlite", "trace.db");
    const std::string join = " w join regions r using (guid, corr_id) ";
    CHECK(checked_output({"sqlite3", database,
                          "select r.name, lds_size from kernels" + join +
                              "where w.name not like '%rocclr%' order by w.start;"
                              "select r.name from memory_copies" +
                              join + "order by w.start"}) ==
          "hipLaunchKernel|0\nhipLaunchKernel|3600\nhipMemcpyAsync\nhipMemcpy\n");

    const Json chrome = Json::parse(read_file(export_as(trace, "chrome", "trace.json")));
    std::map<Json, Json> calls;
    for (const Json& event : chrome["traceEvents"])
        if (event.value("cat", "") == "cuda_runtime")
            calls[event["args"]["correlation"]] = event["name"];
    const auto kernel = std::ranges::find_if(
        chrome["traceEvents"], [](const Json& event) { return event["name"] == "plain()"; });
    CHECK(calls[kernel->at("args")["correlation"]] == "hipLaunchKernel");
}

TEST_CASE("without HIP a kernel joins to its HSA call, and from gfx10 on it has 128 SGPRs") {
    const Scratch scratch;
    const Simulator simulator(
        system_runtime(), {"--topology", machine_with(scratch, {{"gfx_target_version", "100300"},
                                                                {"device_id", "29631"}})});
    const Trace trace =
        simulator.trace({.program = {build_dir() / "lib/keel/keel-self-test", "counters", "60"}});
    Json expected = Json::array();
    for (const auto& [agent, sgprs] : {std::pair("Agent 1", 128), {"Agent 2", 16}})
        for (int kernel = 0; kernel < 7; ++kernel)
            expected.push_back({agent, sgprs, "hsa_signal_store_screlease"});
    CHECK(columns(joined(export_as(trace, "csv", "csv"), "kernel_trace", "hsa_api_trace"),
                  {"Agent_Id", "SGPR_Count", "Function"}) == expected);
    CHECK(checked_output({"sqlite3", export_as(trace, "sqlite", "trace.db"),
                          "select distinct agent, sgpr_count from kernels order by 1"}) ==
          "GPU 0|128\nGPU 1|16\n");
}

TEST_CASE("in one run, rocprofv3's files and Keel's agree column by column") {
    const char* rocprofv3 = getenv("KEEL_TEST_ROCPROFV3");
    if (rocprofv3 == nullptr) return skip("KEEL_TEST_ROCPROFV3 names no rocprofv3");
    const Scratch theirs;
    const Runtime runtime = newer_runtime();
    const Simulator simulator(runtime);
    const Trace trace = simulator.trace(
        {.program = {rocprofv3, "--hip-runtime-trace", "--kernel-trace", "--memory-copy-trace",
                     "--memory-allocation-trace", "--stats", "-f", "csv", "-d", theirs.path(), "--",
                     runtime.hip_program("export-resources")},
         .config = "[plugins.agent-topology]\ndetail = 'full'"});
    const fs::path ours = export_as(trace, "csv", "csv");

    // docs/exports.md has the reason for each column that is left out.
    const Arguments host_times = {"Correlation_Id", "Start_Timestamp", "End_Timestamp"};
    const std::map<std::string, Arguments> left_out = {
        {"kernel_trace", {"Correlation_Id"}},
        {"memory_copy_trace", {"Correlation_Id"}},
        {"memory_allocation_trace", host_times},
        {"hip_api_trace", {"Domain", "Correlation_Id", "Start_Timestamp", "End_Timestamp"}},
        {"kernel_stats", {"Percentage"}},
        {"memory_copy_stats", {"Percentage"}},
        {"agent_info", {"Local_Mem_Size"}}};
    const auto comparable = [&](const fs::path& folder, const std::string& name) {
        Json rows;
        const bool has_call = name.ends_with("_trace") && name != "hip_api_trace";
        for (Json row : has_call ? joined(folder, name, "hip_api_trace") : rows_of(folder, name)) {
            if (row["Agent_Type"] == "CPU" || row["Operation"] == "MEMORY_ALLOCATION_FREE")
                continue;
            for (const std::string& column : left_out.at(name)) REQUIRE(row.erase(column) == 1);
            rows.push_back(row);
        }
        return rows;
    };
    for (const auto& file : left_out) {
        const std::string& name = file.first;
        CAPTURE(name);
        check_same_rows(comparable(ours, name), comparable(theirs.path(), name));
    }
    check_same_rows(columns(rows_of(ours, "kernel_trace"), {"Start_Timestamp", "End_Timestamp"}),
                    columns(simulator.truth("kernel"), {"begin_ns", "end_ns"}));
}

TEST_CASE("OTF2 has a HIP program's kernels and copies on streams, with the report's bytes") {
    if (!has_otf2()) return;
    const Runtime runtime = each_runtime();
    const Trace trace =
        Simulator(runtime).trace({.program = {runtime.hip_program("export-resources")}});
    const Json archive = otf2_of(trace.directory());
    const Json report = trace.report();
    check_against_report(archive, report);

    const Json kernel = rows_where(archive["visits"], "name", "plain()").at(0);
    CHECK(kernel["paradigm"] == "HIP");
    CHECK(archive["locations"][kernel["location"].get<size_t>()]["type"] == "ACCELERATOR_STREAM");
    for (const auto& [direction, record] :
         {std::pair{"host_to_device", "RMA_GET"}, {"device_to_host", "RMA_PUT"}}) {
        const Json copies = rows_where(report["copies"], "name", direction).at(0);
        CHECK(columns(rows_where(archive["records"], "record", record), {"Bytes", "Remote"}) ==
              Json::array({{copies["bytes"], 0}}));
    }
}
