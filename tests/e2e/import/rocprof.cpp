// keel import, of rocprofv3's files.
#include <importing/sorted.hpp>
#include <random>
#include <sstream>

#include "imports.hpp"

using namespace testing;

namespace {

/// The sample's six CSV files, which hold the same run as its JSON file.
void write_csv_files(const fs::path& folder, const std::string& pid) {
    std::istringstream files(read_file(samples / "csv-files"));
    for (const char* name : {"agent_info", "hip_api_trace", "marker_api_trace", "kernel_trace",
                             "memory_copy_trace", "counter_collection"}) {
        std::string text;
        std::getline(files, text, '\f');
        write_file(folder / (pid + "_" + name + ".csv"), text);
    }
}

void check_sample(const Imported& trace) {
    const Json report = trace.report();
    CHECK(report["gaps"] == Json::array());
    CHECK(report["processes"].size() == 1);
    CHECK(report["duration_ns"] == 20'000'000);
    CHECK(report["recorded_ns"] == 10'000'000);
    CHECK(report["gpus"][0]["name"] == "Model 9");
    CHECK(report["gpu_time"].size() == 1);
    CHECK(report["gpu_time"][0]["agent"] == "GPU 0");
    CHECK(report["gpu_time"][0]["busy_ns"] == 6'000'000);
    CHECK(report["kernels"][0]["name"] == "scale(std::bfloat16_t*, _Float16*)");
    CHECK(report["kernels"][0]["count"] == 1);
    CHECK(report["copies"][0]["name"] == "host_to_device");
    CHECK(report["counters"][0]["mean"] == 16.5);
    CHECK(report["ranges"][0]["name"] == R"(say "a", "b")");
    CHECK(report["ranges"][0]["gpu_ns"] == 6'000'000);
    CHECK(path_in(report, "on the GPU") == 5'000'000);

    const Json kernel = trace.events("hsa.dispatch").at(0);
    CHECK(kernel["begin_ns"] == 4'000'000);
    CHECK(kernel["args"]["grid_y"] == 2);
    CHECK(kernel["args"]["vgpr_count"] == 8);
    CHECK(row_with(trace.events("hip.api"), "id", kernel["parent"])["name"] == "hipLaunchKernel");
    CHECK(trace.events("marker.mark").at(0)["name"] == "done");
}

const std::string old_header = R"("Kind","Agent_Id","Queue_Id","Kernel_Id","Kernel_Name",)"
                               R"("Correlation_Id","Start_Timestamp","End_Timestamp")"
                               "\n";
const std::string old_kernels =
    old_header +
    "\"KERNEL_DISPATCH\",2,1,5,\"add(int, int, int, int)\",1,1000,3000\n"
    "\"KERNEL_DISPATCH\",2,1,5,\"add(int, int, int, int)\",2,2500,9000\n";
const std::string call_header =
    "\"Domain\",\"Function\",\"Process_Id\",\"Thread_Id\","
    "\"Correlation_Id\",\"Start_Timestamp\",\"End_Timestamp\"\n";

}  // namespace

TEST_CASE("rocprofv3's JSON gives kernels, copies, calls, markers, pauses and counters") {
    const Imported trace(samples / "results.json");
    check_sample(trace);
    const Json report = trace.report();
    CHECK(report["program"] == "solve");
    CHECK(report["copies"][0]["bytes"] == 4096);
    CHECK_CONTAINS(report["notices"].dump(), "1 scratch_memory records");
}

TEST_CASE("a process's CSV files give the same, and are not added to its JSON file") {
    const Scratch folder;
    write_csv_files(folder.path(), "7");
    write_file(folder / "7_kernel_stats.csv", "\"Name\",\"Calls\"\n");
    const Imported trace(folder.path());
    check_sample(trace);
    CHECK(trace.report()["copies"][0]["bytes"].is_null());
    CHECK_CONTAINS(trace.result.err, "7_kernel_stats.csv");

    write_file(folder / "7_results.json", read_file(samples / "results.json"));
    write_file(folder / "6_results.json", R"({"rocprofiler-sdk-tool":[{"metadata":{"pid":6}}]})");
    CHECK(Imported(folder.path()).report()["kernels"][0]["count"] == 1);
    write_csv_files(folder.path(), "8");
    CHECK(Imported(folder.path()).report()["processes"].size() == 2);
}

TEST_CASE("the processes in the files of rocpd are told apart by their GUIDs") {
    const Scratch folder;
    write_file(folder / "out_hip_api_trace.csv",
               "\"Guid\"," + call_header +
                   "\"a\",\"HIP_RUNTIME_API\",\"hipLaunchKernel\",11,11,1,100,200\n"
                   "\"b\",\"HIP_RUNTIME_API\",\"hipLaunchKernel\",12,12,1,100,200\n");
    write_file(
        folder / "out_kernel_trace.csv",
        "\"Guid\"," + old_header + "\"b\",\"KERNEL_DISPATCH\",\"GPU 3\",1,5,\"k\",1,300,400\n");
    const Json kernel = Imported(folder.path()).events("hsa.dispatch").at(0);
    CHECK(kernel["pid"] == 12);
    CHECK(kernel["parent"] != nullptr);
}

TEST_CASE("a CSV file of ROCm 6.2 reads the same however it was saved") {
    const Json clean = import_of_text(old_kernels, "k.csv").report();
    CHECK(clean["kernels"][0]["name"] == "add(int, int, int, int)");
    CHECK(clean["gpu_time"][0]["busy_ns"] == 8000);
    const std::string saved =
        "\xef\xbb\xbfMy run\r\n\r\nkind;agent_id;Kernel_Name;Correlation_Id;Start_Timestamp;"
        "End_Timestamp\r\nKERNEL_DISPATCH;2;add(int, int, int, int);1;1000;3000\r\n;;;;;\r\n"
        "KERNEL_DISPATCH; 2; \"add(int, int, int, int)\"; 2; \"2500\"; 9000.0";
    const Json report = import_of_text(saved, "k.csv").report();
    CHECK(report["kernels"] == clean["kernels"]);
    CHECK(report["complete"] == true);
}

TEST_CASE("with only kernels the path follows the GPU, and the host's time is not recorded") {
    const Imported trace = import_of_text(old_header +
                                              "K,2,1,5,add,1,1000000,3000000\n"
                                              "K,2,2,5,add,2,2000000,4000000\n"
                                              "K,2,1,6,ncclDevKernel,3,9000000,11000000\n",
                                          "k.csv");
    const Json report = trace.report();
    CHECK(path_in(report, "on the GPU") == 3'000'000);
    CHECK(path_in(report, "not recorded") == 5'000'000);
    CHECK(path_in(report, "computing") == 0);
    CHECK(row_with(report["gpu_idle"], "activity", "not recorded")["total_ns"] == 5'000'000);
    CHECK(row_with(report["findings"], "kind", "communication")["time_ns"] == 2'000'000);
    CHECK_CONTAINS(testing::keel({"report", trace.directory}).out,
                   "add up to 6.00 ms, although the GPU ran kernels for only 5.00 ms");
    CHECK_CONTAINS(testing::keel({"export", trace.directory, "-f", "folded", "-o", "-"}).out,
                   ";add 4000000\n");
}

TEST_CASE("a marker keeps its lines, and one that crosses another keeps its length") {
    const Json report = import_of_text(call_header +
                                           "\"MARKER_CORE_API\",\"a\nb\",7,7,1,10000,50000\n"
                                           "\"MARKER_CORE_API\",\"\"\"c\"\"\",7,7,2,30000,90000\n",
                                       "markers.csv")
                            .report();
    CHECK(row_with(report["ranges"], "name", "a\nb")["total_ns"] == 40'000);
    CHECK(row_with(report["ranges"], "name", "\"c\"")["total_ns"] == 60'000);
}

TEST_CASE("a cut or damaged file of rocprofv3's gives its whole records, or the cause") {
    for (const size_t cut_bytes : {2, 12, 18}) {
        const Json report =
            import_of_text(old_kernels.substr(0, old_kernels.size() - cut_bytes), "k.csv").report();
        CHECK(report["kernels"][0]["count"] == 1);
        CHECK_CONTAINS(report["gaps"].dump(), "k.csv has a row that cannot be read, at line 3");
    }
    CHECK_CONTAINS(refusal_of(old_header + "K,2,1,5,add,1,1.55015E+15,1.55015E+15\n", "k.csv"),
                   "line 2: its Start_Timestamp is \"1.55015E+15\", as a spreadsheet rounds it");
    CHECK_CONTAINS(import_of_text(old_kernels + "Total,,2,10,,3,3500,12000\n").result.err,
                   "line 4: it has no Agent_Id");
    CHECK_CONTAINS(refusal_of(old_header, "k.csv"), "k.csv: it has no kernel");
    const std::string files = read_file(samples / "csv-files");
    CHECK_CONTAINS(refusal_of(files.substr(files.rfind('\f') + 1), "c.csv"), "have no times");
    CHECK_CONTAINS(refusal_of("SQLite format 3", "1_results.db"), "rocpd convert");

    const std::string json = read_file(samples / "results.json");
    const Json report = import_of_text(json.substr(0, json.find("hip_api") + 20)).report();
    CHECK(report["kernels"].size() == 1);
    CHECK_CONTAINS(report["gaps"].dump(), "profile.json is cut short");
    CHECK_CONTAINS(refusal_of(json.substr(0, 300), "r.json"), "r.json: it is cut short");
}

TEST_CASE("items that do not fit in memory come back in order") {
    const Scratch scratch;
    for (const size_t count : {0, 1, 3000, 9000, 10'001}) {
        keel::importing::Sorted<uint64_t> sorted(scratch.path(), 3000);
        std::vector<uint64_t> items(count);
        std::ranges::generate(items, std::mt19937(count));
        for (const uint64_t item : items) sorted.add(item);
        std::vector<uint64_t> taken;
        for (; sorted.first() != nullptr; sorted.pop()) taken.push_back(*sorted.first());
        std::ranges::sort(items);
        CHECK(taken == items);
    }
    CHECK(fs::is_empty(scratch.path()));
}

// The times were worked out from the file in Python.
TEST_CASE("rocprofv3's real recording has all its kernels, and overlaps count once") {
    if (!present(recordings)) return;
    const Imported trace(recordings / "gfx950-rocprofv3.json.gz");
    const Json report = trace.report();
    CHECK(report["gpus"][0]["name"] == "AMD Instinct MI350X");
    CHECK(report["gpu_time"][0]["kernels"] == 43'915);
    CHECK(report["gpu_time"][0]["busy_ns"] == 4'233'112'334);
    for (const Json& kernel : report["kernels"])
        CHECK_FALSE(kernel["name"].get<std::string>().starts_with("_Z"));
    CHECK(path_in(report) == report["recorded_ns"]);
    const fs::path exported = trace.scratch / "csv";
    REQUIRE(testing::keel({"export", trace.directory, "-f", "csv", "-o", exported}).status == 0);
    CHECK(Imported(exported).report()["kernels"] == report["kernels"]);
}

TEST_CASE("rocprofv3's sample files, which are of different runs, are not joined") {
    if (!present(recordings)) return;
    const Imported trace(recordings / "rocprofv3-csv");
    const std::vector<Json> kernels = trace.events("hsa.dispatch");
    CHECK(kernels.size() == 9 + 4);
    for (const Json& kernel : kernels) CHECK(kernel["parent"] == nullptr);
    CHECK(trace.report()["processes"].size() == 6);
}
