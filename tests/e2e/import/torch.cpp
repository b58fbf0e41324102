// keel import, of torch.profiler's files.
#include "imports.hpp"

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

Json report_of_import(const fs::path& input) { return Imported(input).report(); }
Json report_of_text(const std::string& text) { return import_of_text(text).report(); }

/// One line of a model calls aten::linear, whose kernel takes this long on this GPU.
std::string model_on(const std::string& gpu, int kernel_us) {
    const auto span = [](const std::string& category, const std::string& name, int level) {
        return R"({"ph": "X", "cat": ")" + category + R"(", "name": ")" + name +
               R"(", "pid": 5, "tid": 5, "ts": )" + std::to_string(100 + level) + R"(, "dur": )" +
               std::to_string(20 - 2 * level) + R"(, "args": {"correlation": 1}},)" + "\n";
    };
    return R"({"deviceProperties": [{"id": 0, "name": ")" + gpu + R"("}], "traceEvents": [)" +
           span("python_function", "transformers/mlp.py(46): forward", 0) +
           span("python_function", "torch/nn/modules/linear.py(124): forward", 1) +
           span("cpu_op", "aten::linear", 2) + span("cpu_op", "aten::" + gpu + "_mm", 3) +
           span("cuda_runtime", "launchKernel", 4) + R"({"ph": "X", "cat": "kernel", "name": ")" +
           gpu + R"(_gemm", "pid": 2, "tid": 0, "ts": 130, "dur": )" + std::to_string(kernel_us) +
           R"(, "args": {"correlation": 1}}]})";
}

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
    // After its last kernel that was read, the GPU is not known to be idle.
    CHECK(row_with(report["states"], "track", "GPU 0")["not_recorded_ns"] == 999'876);
}

TEST_CASE("a rank's file that is cut before its base time takes that of another") {
    const std::string events = R"({"traceEvents": [
{"ph": "X", "cat": "cpu_op", "name": "aten::mm", "pid": 5, "tid": 5, "ts": 90000000, "dur": 8},)";
    const Scratch inputs;
    write_file(inputs / "a.json", events);
    write_file(inputs / "b.json", events + R"({}], "baseTimeNanoseconds": 1700000000000000000})");
    const Json report = report_of_import(inputs.path());
    CHECK(report["processes"].size() == 2);
    CHECK(report["duration_ns"] == 8000);
}

TEST_CASE("a long symbol is demangled, and one that would fill the memory is not") {
    const auto name_for = [](const std::string& symbol) {
        return report_of_text(
            replaced(profile_of(0), R"(sólve \"=1\")", symbol))["kernels"][0]["name"];
    };
    const std::string word(2000, 'k');
    CHECK(name_for("_Z2000" + word + "PDF16b") == word + "(std::bfloat16_t*)");
    std::string doubling = "_Z1f1AIiiE";  // each parameter is A<P, P> of the one before
    for (const char last : std::string_view("0123456789ABCDEFGHIJKLMNOPQRSTUVWXY"))
        doubling += std::string("S_IS") + last + "_S" + last + "_E";
    CHECK(name_for(doubling) == doubling);
}

TEST_CASE("an event with no time is a gap") {
    std::string text = profile_of(0);
    text.replace(text.find("1700000000002000"), 16, "NaN");
    CHECK_CONTAINS(report_of_text(text)["gaps"].dump(), "no valid time for 1 of its events");
}

TEST_CASE("reading goes on after an event that is not valid JSON") {
    const Json report = report_of_text(replaced(profile_of(0), "train.py", R"(<"train">.py)"));
    CHECK(report["kernels"].size() == 1);
    CHECK_CONTAINS(report["gaps"].dump(), "profile.json is not valid JSON at byte");
}

TEST_CASE("a gzip file that is cut short, or has a wrong checksum, says so") {
    const Scratch scratch;
    write_file(scratch / "p", profile_of(0));
    REQUIRE(run({"gzip", scratch / "p"}).status == 0);
    std::string packed = read_file(scratch / "p.gz");
    CHECK_CONTAINS(report_of_text(packed.substr(0, packed.size() - 4))["gaps"].dump(), "cut short");
    packed[packed.size() - 5] ^= 1;
    CHECK_CONTAINS(refusal_of(packed, "p.gz"), "p.gz");
}

TEST_CASE("PyTorch 1.8's bare array of events is read") {
    const Json report = report_of_text(R"([{"ph": "X", "cat": "Kernel", "name": "k", "pid": 0,
        "tid": "stream 7", "ts": 1606911007519650, "dur": 3, "args": {"stream": 7}},
        {"ph": "X", "cat": "Memset", "name": "Memset", "pid": 0, "tid": "stream 7",
        "ts": 1606911007519660, "dur": 2}])");
    CHECK(report["gpu_time"][0]["busy_ns"] == 5000);
}

TEST_CASE("on ROCm a call completes its work, and the backward pass gets its caller's line") {
    std::string text = read_file(samples / "rocm-profile.json");
    text = replaced(text, "CopyHostToDevice", "Memcpy DtoD (Device -> Device)");
    const Imported trace = import_of_text(text);
    const Json copy = trace.events("torch.copy").at(0);
    CHECK(copy["name"] == "device_to_host");
    CHECK(copy["args"]["bytes"] == 8);
    CHECK(copy["args"]["operator"] == "aten::to");
    CHECK(copy["args"]["caller"] == "f (t.py:3)");
    const Json kernel = trace.events("torch.kernel").at(0);
    CHECK(kernel["args"]["operator"] == "(replayed graphs)");
    CHECK(kernel["args"]["grid_x"] == 8);
    CHECK(trace.report()["gpus"][0]["name"] == "Model 9");
    // This function takes its grid in work-items.
    text = replaced(text, "hipGraphLaunch", "hipExtModuleLaunchKernel");
    CHECK(import_of_text(text).events("torch.kernel").at(0)["args"]["grid_x"] == 4);
}

TEST_CASE("the path follows the backward pass, and ends on the GPU if the profile does") {
    const Json report = report_of_text(R"({"traceEvents": [
{"ph": "X", "cat": "user_annotation", "name": "step", "pid": 5, "tid": 5, "ts": 1000, "dur": 9000},
{"ph": "X", "cat": "cpu_op", "name": "autograd::engine::evaluate_function: SlowBackward0",
 "pid": 5, "tid": 6, "ts": 2000, "dur": 6000},
{"ph": "X", "cat": "cuda_runtime", "name": "hipGraphLaunch", "pid": 5, "tid": 5, "ts": 9000,
 "dur": 10, "args": {"correlation": 1}},
{"ph": "X", "cat": "kernel", "name": "k", "pid": 0, "tid": 0, "ts": 9020, "dur": 4000,
 "args": {"correlation": 1}}]})");
    CHECK_CONTAINS(row_with(report["breakdown"], "time_ns", 6'000'000).dump(), "SlowBackward0");
    CHECK(row_with(report["states"], "track", "main thread")["thread_wait_ns"] == 6'000'000);
    CHECK(path_in(report, "on the GPU") == 4'000'000);
}

TEST_CASE("short kernels in a replayed graph get no advice to use a graph") {
    std::string text = R"({"traceEvents": [{"ph": "X", "cat": "cuda_runtime", "pid": 5, "tid": 5,
        "name": "hipGraphLaunch", "ts": 1000, "dur": 10, "args": {"correlation": 1}})";
    for (int node = 0; node < 200; ++node)
        text +=
            R"(, {"ph": "X", "cat": "kernel", "name": "k", "pid": 0, "tid": 0, "dur": 2, "ts": )" +
            std::to_string(1020 + 10 * node) + R"(, "args": {"correlation": 1}})";
    const Json finding = row_with(report_of_text(text + "]}")["findings"], "kind", "launch_bound");
    CHECK_CONTAINS(finding["what"].dump(), "a replayed graph");
    CHECK(finding["advice"] == "fuse these kernels, or give each one more work");
    const std::string launched = replaced(text, "hipGraphLaunch", "hipLaunchKernel") + "]}";
    CHECK_CONTAINS(report_of_text(launched)["findings"].dump(), "as a CUDA or HIP graph");
}

TEST_CASE("runs on different GPUs are compared by operator and line") {
    const Imported before = import_of_text(model_on("red", 4000));
    const Imported after = import_of_text(model_on("green", 6000));
    const Json changes = Json::parse(
        testing::keel({"diff", before.directory, after.directory, "--json"}).out)["changes"];
    for (const auto& [category, name] :
         {std::pair("operator", "aten::linear"), {"line", "forward (mlp.py:46)"}}) {
        const Json row = row_with(changes, "category", category);
        CHECK(row["name"] == name);
        CHECK(row["change"] == 0.5);
        CHECK(row["verdict"] == "slower");
    }
    const std::string text = testing::keel({"diff", before.directory, after.directory}).out;
    CHECK_CONTAINS(text, "the old run was on red, and the new on green");
    CHECK_CONTAINS(text, "are in only one of the runs");
    CHECK_CONTAINS(text, "forward (mlp.py:46)");
    CHECK(text.find("red_gemm") == std::string::npos);
}

TEST_CASE("the trace may go to an empty folder, and its name may end in a slash") {
    const Scratch scratch;
    write_file(scratch / "good.json", profile_of(0));
    fs::create_directory(scratch / "empty");
    for (const char* output : {"empty", "new/trace/"}) {
        CHECK(testing::keel({"import", "good.json", "-o", output}, {}, scratch.path()).status == 0);
        CHECK(json_report(scratch / output)["kernels"].size() == 1);
    }
}

TEST_CASE("a model's package is the user's code, unless the config says that it is a library") {
    const Scratch scratch;
    write_file(
        scratch / "p.json",
        replaced(
            model_on("red", 4000), R"("traceEvents": [)",
            R"x("traceEvents": [{"ph": "X", "cat": "python_function", "name": "run.py(3): main",
            "pid": 5, "tid": 5, "ts": 90, "dur": 40},)x"));
    CHECK(report_of_import(scratch / "p.json")["lines"][0]["location"] == "mlp.py:46");
    write_file(scratch / "c.toml", "stacks.library_code = ['transformers/*']");
    REQUIRE(
        testing::keel({"import", "p.json", "-c", "c.toml", "-o", "t"}, {}, scratch.path()).status ==
        0);
    CHECK(json_report(scratch / "t")["lines"][0]["location"] == "run.py:3");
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
                                                                     {"mi300-qwen", 43'062'792},
                                                                     {"h100-qwen", 45'647'311},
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
