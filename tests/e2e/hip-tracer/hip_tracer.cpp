#include <set>
#include <sstream>
#include <support/patterns.hpp>
#include <testing/gpu.hpp>

using namespace testing;

namespace {

constexpr const char* python = "/usr/bin/python3";

std::string shim() { return fs::canonical(build_dir() / "lib/keel/shims/libkeel-hip.so"); }

Arguments user(const Runtime& runtime, const std::string& what) {
    return {runtime.hip_program("hip-user"), what, code_object()};
}

/// The file that the loader gives the test program.
fs::path hip_library(const Runtime& runtime) {
    const std::string listing =
        Simulator(runtime).run({"ldd", runtime.hip_program("hip-user")}).out;
    const size_t begin = listing.find('/', listing.find("libamdhip64"));
    return listing.substr(begin, listing.find(' ', begin) - begin);
}

/// Each function as "NAME@VERSION".
std::set<std::string> exports_of(const fs::path& library) {
    std::istringstream lines(run({"nm", "-D", "--defined-only", library}).out);
    std::set<std::string> names;
    for (std::string address, type, name; lines >> address >> type >> name;)
        if (type == "T")
            names.insert(name.substr(0, name.find('@')) + name.substr(name.rfind('@')));
    return names;
}

std::vector<Json> calls_above(const Trace& trace, Json event) {
    std::vector<Json> calls;
    while (!(event = trace.parent_of(event)).is_null())
        if (event["kind"] == "hip.api") calls.push_back(event);
    return calls;
}

/// The one kernel or copy that a line of the program's output announces.
Json announced(const Trace& trace, const Json& line) {
    const bool is_kernel = line.contains("grid");
    std::vector<Json> found;
    for (const Json& event : trace.events())
        if (is_kernel ? event["kind"] == "hsa.dispatch" && event["args"]["grid_x"] == line["grid"]
                      : event["kind"] == "hsa.copy" && event["args"]["bytes"] == line["bytes"])
            found.push_back(event);
    REQUIRE(found.size() == 1);
    return found.front();
}

void check_launches(const Trace& trace, bool with_calls = true) {
    REQUIRE_MESSAGE(trace.result().status == 0, trace.result().err);
    const std::vector<Json> lines = parse_lines(trace.result().out);
    REQUIRE(lines.size() == 57);
    std::set<uint64_t> queues;
    for (const Json& line : lines) {
        CAPTURE(line);
        const Json work = announced(trace, line);
        CHECK(work["args"]["stream"] == line["stream"]);
        CHECK(work["args"]["device"] == line["device"]);
        if (line.contains("grid")) {
            CHECK(work["args"]["agent"] == "GPU " + line["device"].dump());
            queues.insert(work["args"]["queue"].get<uint64_t>());
        }
        const std::vector<Json> calls = calls_above(trace, work);
        REQUIRE(calls.size() == (with_calls ? 1 : 0));
        if (with_calls) CHECK(calls[0]["name"] == line["call"]);
    }
    CHECK(queues.size() < 20);
    if (!with_calls) return;
    for (const char* kind : {"hsa.dispatch", "hsa.copy"})  // also those that HIP adds
        for (const Json& work : trace.events(kind)) CHECK(calls_above(trace, work).size() == 1);
    for (const Json& call : trace.events("hip.api")) CHECK(calls_above(trace, call).empty());

    const Json ranges = trace.report()["ranges"];
    REQUIRE(ranges.size() == 1);
    CHECK(ranges[0]["kernels"] >= 41);
    CHECK(ranges[0]["kernels"] <= 42);  // HIP 6 prepares its heap at the first launch
    CHECK(ranges[0]["copies"] == 2);
}

/// Renames the libraries as a wheel's are, here and wherever a file refers to them.
void copy_renamed(const fs::path& from, const fs::path& to) {
    std::string bytes = read_file(from);
    for (const auto& [name, own] :
         {std::pair<std::string, std::string>{"libamdhip64.so", "libwheels_1.so"},
          {"libroctx64.so", "libwheel_2.so"}})
        for (size_t at = 0; (at = bytes.find(name, at)) != std::string::npos;)
            bytes.replace(at, own.size(), own);
    write_file(to, bytes);
}

std::string after_first_line(const std::string& text) { return text.substr(text.find('\n')); }

}  // namespace

TEST_CASE("every function that HIP exports is wrapped, or is known to be no API call") {
    const std::set<std::string> wrapped = exports_of(shim());
    const std::set<std::string> exported = exports_of(hip_library(each_runtime()));
    REQUIRE(exported.size() > 400);
    const std::vector<std::string> not_calls{
        "hiprtc*",         "amd_dbgapi_*",         "__gnu_*",
        "__hipGetPCH",     "hipApiName",           "hipGetCmdName",
        "hip*ApiCallback", "hip*ActivityCallback", "hipRegisterTracerCallback"};
    for (const std::string& name : exported)
        CHECK_MESSAGE(
            wrapped.contains(name) !=
                keel::support::matches_any(not_calls, name.substr(0, name.find('@')).c_str()),
            name);
}

TEST_CASE("each kernel and copy has one HIP call, and the program's stream and device") {
    const Runtime runtime = each_runtime();
    const Simulator simulator(runtime);
    const Trace trace = simulator.trace({.program = user(runtime, "launches")});
    check_launches(trace);
    CHECK(trace.events("hsa.dispatch").size() == simulator.truth("kernel").size());
    CHECK(trace.events("hip.api", "hipMemcpyAsync").size() == 3);
    CHECK(trace.events("hip.api", "__hipPushCallConfiguration").empty());
}

TEST_CASE("kernels and copies keep their streams when no call is recorded") {
    const Runtime runtime = system_runtime();
    const Trace trace = Simulator(runtime).trace(
        {.program = user(runtime, "launches"), .config = "[plugins.hip-tracer]\napi = []"});
    check_launches(trace, false);
    CHECK(trace.events("hip.api").empty());
}

TEST_CASE("Python gets it all from a library with private copies of HIP and roctx") {
    const Runtime runtime = each_runtime();
    const Scratch wheel;
    copy_renamed(hip_library(runtime), wheel / ("libwheels_1.so." + std::to_string(runtime.major)));
    copy_renamed(built("roctx/libroctx64.so.4"), wheel / "libwheel_2.so.4");
    copy_renamed(runtime.hip_program("hip-user-library"), wheel / "extension.so");
    const std::string script =
        "import ctypes, sys\n"
        "library = ctypes.CDLL(sys.argv[1], getattr(ctypes, sys.argv[2]))\n"
        "assert 'libamdhip64' not in open('/proc/self/maps').read()\n"
        "sys.exit(library.run(b'launches', sys.argv[3].encode()))";
    for (const std::string mode : {"RTLD_LOCAL", "RTLD_GLOBAL"}) {
        CAPTURE(mode);
        check_launches(Simulator(runtime).trace(
            {.program = {python, "-c", script, wheel / "extension.so", mode, code_object()}}));
    }
}

TEST_CASE("a program that calls HIP through dlsym gets its kernels and copies, and a notice") {
    const Runtime runtime = each_runtime();
    const Trace trace = Simulator(runtime).trace(
        {.program = {python, source_dir() / "tests/programs/hip-tracer/through_dlsym.py",
                     hip_library(runtime), code_object()}});
    REQUIRE_MESSAGE(trace.result().status == 0, trace.result().err);
    CHECK(announced(trace, {{"grid", 77}})["args"]["stream"].is_null());
    CHECK(announced(trace, {{"bytes", 4 << 20}})["name"] == "host_to_device");
    CHECK(trace.events("hip.api").empty());
    CHECK_CONTAINS(trace.report_text(), "through dlsym");
}

TEST_CASE("arguments and results are recorded, and errno and the last error are as untraced") {
    const Runtime runtime = each_runtime();
    const Simulator simulator(runtime);
    const Result untraced = simulator.run(user(runtime, "arguments"));
    REQUIRE_MESSAGE(untraced.status == 0, untraced.err);
    CHECK_CONTAINS(untraced.out, "hipSetDevice(99): 101, errno 33, last 101");
    const Trace trace = simulator.trace({.program = user(runtime, "arguments")});
    const std::string& out = trace.result().out;
    CHECK(after_first_line(out) == after_first_line(untraced.out));

    const auto check = [&](const std::string& name, const Json& expected) {
        const std::vector<Json> calls = trace.events("hip.api", name);
        REQUIRE_MESSAGE(!calls.empty(), name);
        for (const auto& field : expected.items())
            CHECK_MESSAGE(calls[0]["args"].at(field.key()) == field.value(), calls[0].dump());
    };
    check("hipMalloc", {{"size", 12345}, {"ptr", out.substr(0, out.find('\n'))}});
    const std::pair<const char*, const char*> expected[] = {
        {"hipStreamCreateWithPriority", R"({"stream":1,"flags":1,"priority":-1})"},
        {"hipGetDeviceCount", R"({"count":2,"result":"hipSuccess"})"},
        {"hipSetDevice", R"({"deviceId":99,"result":"hipErrorInvalidDevice"})"},
        {"hipDeviceGet", R"({"device":null,"ordinal":-7})"},
        {"hipLaunchKernel", R"({"numBlocks_x":2,"numBlocks_y":3,"numBlocks_z":4,"dimBlocks_x":5000,
                                "dimBlocks_y":6,"dimBlocks_z":7,"sharedMemBytes":88,"stream":1})"},
        {"hipMemcpy", R"({"sizeBytes":16,"kind":"hipMemcpyDeviceToHost"})"},
        {"hipMemset3DAsync", R"({"pitchedDevPtr_pitch":11,"pitchedDevPtr_ysize":13,"value":14,
                                 "extent_width":1,"extent_depth":3,"stream":1})"},
        {"hipTexRefSetMipmapLevelClamp",
         R"({"minMipMapLevelClamp":0.5,"maxMipMapLevelClamp":2.25})"},
        {"hipCreateChannelDesc", R"({"x":8,"w":32})"},
        {"hipGetErrorName", R"({"hip_error":"hipErrorNotReady","result":"hipErrorNotReady"})"},
        {"hipDeviceGetByPCIBusId", R"({"pciBusId":"no such bus"})"},
    };
    for (const auto& [name, fields] : expected) check(name, Json::parse(fields));
}

TEST_CASE("patterns choose the calls, and one that matches nothing is reported") {
    const Runtime runtime = system_runtime();
    const Trace trace = Simulator(runtime).trace(
        {.program = user(runtime, "arguments"),
         .config = "[plugins.hip-tracer]\napi = ['hipM*', '__hipRegisterFunction', 'hipMaloc']\n"
                   "exclude = ['*Async']"});
    std::set<std::string> names;
    for (const Json& call : trace.events("hip.api")) names.insert(call["name"].get<std::string>());
    CHECK(names == std::set<std::string>{"__hipRegisterFunction", "hipMalloc", "hipMemcpy"});
    CHECK_CONTAINS(trace.report_text(), "\"hipMaloc\" matches no HIP function");
}

TEST_CASE("hipProfilerStop and hipProfilerStart pause recording, and streams are still followed") {
    const Runtime runtime = each_runtime();
    const Simulator simulator(runtime);
    const Trace trace = simulator.trace({.program = user(runtime, "profiler")});
    CHECK(trace.result().out == simulator.run(user(runtime, "profiler")).out);
    std::string calls;
    for (const Json& call : trace.events("hip.api")) calls += call["name"].get<std::string>() + " ";
    CHECK(
        calls ==
        "hipGetDeviceCount hipProfilerStop hipProfilerStart hipLaunchKernel hipDeviceSynchronize ");
    const std::vector<Json> kernels = trace.events("hsa.dispatch");
    REQUIRE(kernels.size() == 1);
    CHECK(kernels[0]["args"]["stream"] == 1);
    CHECK(kernels[0]["args"]["device"] == 1);
}

TEST_CASE("the shim changes nothing without Keel or with the plugin off") {
    const Runtime runtime = system_runtime();
    const Simulator simulator(runtime);
    const Arguments program = user(runtime, "arguments");
    const std::string untraced = after_first_line(simulator.run(program).out);
    CHECK(after_first_line(simulator.run(program, {{"LD_PRELOAD", shim()}}).out) == untraced);
    const Trace off = simulator.trace({.program = program,
                                       .config = "[plugins.hip-tracer]\nenabled = false",
                                       .via = Via::preload,
                                       .env = {{"LD_PRELOAD", shim()}}});
    CHECK(after_first_line(off.result().out) == untraced);
    CHECK(off.events("hip.api").empty());
}

TEST_CASE("under the core alone a HIP program is told how to add the shim") {
    const Runtime runtime = system_runtime();
    Recording recording{.program = user(runtime, "profiler"), .via = Via::preload};
    const Trace bare = Simulator(runtime).trace(recording);
    CHECK_CONTAINS(bare.result().err, "add " + shim() + " to LD_PRELOAD");
    CHECK(bare.events("hsa.dispatch", "nothing()").size() == 2);

    recording.env = {{"LD_PRELOAD", shim()}};
    const Trace added = Simulator(runtime).trace(recording);
    CHECK_FALSE(contains(added.result().err, "uses HIP"));
    CHECK(added.events("hip.api", "hipLaunchKernel").size() == 1);
}
