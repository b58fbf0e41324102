// keel import, of torch.profiler's files.
#include <testing/traces.hpp>

using namespace testing;

namespace {

/// A launch at 1 ms, a kernel from 2 to 7 ms, and a wait that lasts until then.
std::string profile_of(int rank) {
    return R"({"distributedInfo": {"rank": )" + std::to_string(rank) + R"(, "world_size": 2},
"deviceProperties": [{"id": 0, "name": "Model 9"}],
"traceEvents": [
{"ph": "X", "cat": "python_function", "name": "train.py(12): step", "pid": 5, "tid": 5,
 "ts": 1700000000000000.001, "dur": 8000},
{"ph": "X", "cat": "cuda_runtime", "name": "cudaLaunchKernel", "pid": 5, "tid": 5,
 "ts": 1700000000001000, "dur": 10, "args": {"correlation": 1}},
{"ph": "X", "cat": "kernel", "name": "sólve \"=1\"", "pid": 0, "tid": 7, "ts": 1700000000002000,
 "dur": 5000.125, "args": {"correlation": 1, "device": 0, "stream": 7}},
{"ph": "X", "cat": "cuda_runtime", "name": "cudaDeviceSynchronize", "pid": 5, "tid": 5,
 "ts": 1700000000001100, "dur": 5910, "args": {"correlation": 2}}
]})";
}

Json report_of_import(const fs::path& input) {
    const Scratch scratch;
    const Result result = testing::keel({"import", input, "-o", scratch / "trace"});
    REQUIRE_MESSAGE(result.status == 0, result.err);
    return json_report(scratch / "trace");
}

Json report_of_text(const std::string& text) {
    const Scratch scratch;
    write_file(scratch / "profile.json", text);
    return report_of_import(scratch / "profile.json");
}

double path_in(const Json& report, const std::string& state = {}) {
    double ns = 0;
    for (const Json& row : report["breakdown"])
        if (state.empty() || row["state"] == state) ns += row["time_ns"].get<double>();
    return ns;
}

const fs::path recordings = shared_dir() / "data/recordings";

}  // namespace

TEST_CASE("a folder's files, plain or gzip, become ranks with kernels and Python lines") {
    const Scratch inputs;
    write_file(inputs / "a.json", profile_of(0));
    write_file(inputs / "b.json", profile_of(1));
    write_file(inputs / "notes.txt", "no profile");
    REQUIRE(run({"gzip", inputs / "b.json"}).status == 0);
    const Json report = report_of_import(inputs.path());
    CHECK(report["complete"] == true);
    CHECK(report["notices"] == Json::array());
    CHECK(report["processes"].size() == 2);
    CHECK(report["gpus"][0]["name"] == "Model 9");
    CHECK(report["kernels"][0]["name"] == "sólve \"=1\"");
    CHECK(report["kernels"][0]["total_ns"] == 2 * 5'000'125);
    CHECK(report["breakdown"][0]["time_ns"] == 5'000'125);
    CHECK(report["breakdown"][0]["location"] == "step (train.py:12)");
}

TEST_CASE("a byte order mark and Windows line ends change nothing") {
    std::string saved = "\xef\xbb\xbf";
    for (const char c : profile_of(0)) saved += c == '\n' ? "\r\n" : std::string(1, c);
    CHECK(report_of_text(saved)["breakdown"] == report_of_text(profile_of(0))["breakdown"]);
}

TEST_CASE("a file that is cut short gives its whole events, and a gap") {
    const std::string whole = profile_of(0);
    const Json report = report_of_text(whole.substr(0, whole.size() - 30));
    CHECK(report["kernels"].size() == 1);
    CHECK_CONTAINS(report["gaps"].dump(), "profile.json is cut short");
}

TEST_CASE("an event with no time is a gap") {
    std::string text = profile_of(0);
    text.replace(text.find("1700000000002000"), 16, "NaN");
    CHECK_CONTAINS(report_of_text(text)["gaps"].dump(), "no valid time for 1 of its events");
}

TEST_CASE("what cannot be imported is refused by name, and leaves nothing behind") {
    const Scratch scratch;
    write_file(scratch / "text", "hello");
    write_file(scratch / "empty.json", R"({"traceEvents": []})");
    write_file(scratch / "good.json", profile_of(0));
    const auto error_of = [&](const char* input, const char* output) {
        const Result result =
            testing::keel({"import", "good.json", input, "-o", output}, {}, scratch.path());
        CHECK(result.status != 0);
        return result.err;
    };
    CHECK_CONTAINS(error_of("absent", "out"), "absent: no such file");
    CHECK_CONTAINS(error_of("text", "out"), "text is no file of a format that Keel imports");
    CHECK_CONTAINS(error_of("empty.json", "out"), "empty.json");
    CHECK_CONTAINS(error_of("good.json", "text"), "text is there already");
    CHECK(std::distance(fs::directory_iterator(scratch.path()), {}) == 3);
}

// The figures are those of the recordings' SOURCES.md; TraceLens gives the same.
TEST_CASE("real recordings have their known busy times, and a path that adds up") {
    if (!present(recordings)) return;
    for (const auto& [name, busy_ns] : std::map<std::string, double>{{"mi300-bert", 390'749},
                                                                     {"h100-bert", 309'438},
                                                                     {"vllm-graphs", 10'717'697},
                                                                     {"mi210-gpu-only", 5'343'370},
                                                                     {"mi250-train", 149'042}}) {
        const Json report = report_of_import(recordings / (name + ".json.gz"));
        CHECK(report["gpu_time"][0]["busy_ns"].get<double>() ==
              doctest::Approx(busy_ns).epsilon(0.001));
        CHECK(path_in(report) == report["recorded_ns"]);
        CHECK(path_in(report, "on the GPU") <= busy_ns);
    }
}

// The figures are HolisticTraceAnalysis's "gpu_compute_bound", in its whole microseconds.
TEST_CASE("the path through real event and stream waits has the kernels that HTA finds") {
    if (!present(recordings)) return;
    for (const auto& [name, kernels_us] :
         {std::pair("cuda_event_sync", 36), {"cuda_event_sync_multi_stream", 124}}) {
        const Json report =
            report_of_import(recordings / "hta-critical-path" / (name + std::string(".json.gz")));
        CHECK(std::abs(path_in(report, "on the GPU") / 1000 - kernels_us) <= 1);
        CHECK(path_in(report, "waiting") == 0);
    }
}
