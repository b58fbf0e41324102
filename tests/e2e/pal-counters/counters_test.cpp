// pal-counters on the real runtimes and the simulator's counter registers. aqlprofile is our
// stand-in, unless KEEL_TEST_AQLPROFILE names the folder of a real one.
#include <testing/gpu.hpp>

using namespace testing;

namespace {

const char* real_aqlprofile() { return getenv("KEEL_TEST_AQLPROFILE"); }

/// A simulated machine with aqlprofile.
struct Rig {
    Runtime runtime = system_runtime();
    std::string chip = "gfx90a";
    Via via = Via::keel_run;
    Environment env = {};
    std::string library = real_aqlprofile() ? real_aqlprofile() : built("aqlprofile").string();
    Arguments habits = {};  ///< flags of the simulator

    [[nodiscard]] Simulator simulator() const {
        Arguments flags = habits;
        flags.insert(flags.end(), {"--topology", chip});
        return Simulator({runtime.major, library + ":" + runtime.library_path.string()}, flags);
    }
    [[nodiscard]] Trace trace_of(const Arguments& program, const std::string& options) const {
        return simulator().trace({.program = program,
                                  .config = "[plugins.pal-counters]\n" + options,
                                  .via = via,
                                  .env = env});
    }
    [[nodiscard]] Trace trace(const std::string& options, int launches = 2,
                              const char* scenario = "in-order") const {
        return trace_of({built("counted-kernels"), scenario, code_object("kernels", chip),
                         std::to_string(launches)},
                        options);
    }
    [[nodiscard]] Result keel(Arguments arguments) const {
        arguments.insert(arguments.begin(), build_dir() / "bin/keel");
        return simulator().run(arguments);
    }
};

/// What the simulator makes an event count, summed over XCCs, engines and the first instances.
uint64_t simulated(uint64_t waves, uint64_t event, uint64_t xccs, uint64_t engines,
                   uint64_t instances) {
    const uint64_t samples = xccs * engines * instances;
    return waves * samples *
           (2 * event * 1000000 + (xccs - 1) * 10000 + (engines - 1) * 100 + (instances - 1)) / 2;
}

/// "LAUNCH=VALUE ..." of one counter and kernel.
std::string values(const Trace& trace, const std::string& counter, const char* kernel = "idle") {
    std::map<uint64_t, Json> by_launch;
    for (const Json& event : trace.events("pal.counter", counter))
        if (event["args"]["kernel"] == kernel)
            CHECK(by_launch.emplace(event["args"]["launch"], event["args"]["value"]).second);
    std::string text;
    for (const auto& [launch, value] : by_launch)
        text += (text.empty() ? "" : " ") + std::to_string(launch) + "=" + value.dump();
    return text;
}

Json first_value(const Trace& trace, const std::string& counter) {
    return trace.events("pal.counter", counter).at(0)["args"]["value"];
}

Json row(const Json& report, const std::string& kernel, const std::string& counter) {
    for (const Json& candidate : report["counters"])
        if (candidate["kernel"] == kernel && candidate["name"] == counter) return candidate;
    FAIL("no row for ", kernel, " and ", counter);
    return {};
}

/// The points of the timeline's counter tracks, by track.
Json timeline(const Trace& trace) {
    const fs::path file = trace.directory() / "timeline.json";
    REQUIRE(keel({"export", trace.directory(), "-f", "chrome", "-o", file}).status == 0);
    const Json exported = Json::parse(read_file(file));
    Json tracks;
    for (const Json& event : exported["traceEvents"])
        if (event["ph"] == "C")
            tracks[event["name"].get<std::string>()].push_back(event["args"].front());
    return tracks;
}

void check_undisturbed(const Trace& trace, const std::string& output = "done\n") {
    CHECK_MESSAGE(trace.result().status == 0, trace.result().err);
    CHECK(trace.result().out == output);
}

// GRBM counts two events at a time.
const std::string two_passes = "counters = ['GPU_UTIL', 'GRBM_CP_BUSY']\n";

}  // namespace

TEST_CASE("each launch gets its counters and metrics, under its dispatch") {
    Rig rig{each_runtime()};
    rig.via = either_way();
    const Trace trace = rig.trace(
        "counters = ['SQ_WAVES', 'L2CacheHit', 'TCC_HIT', 'TCC_HIT[5]', 'TA_TA_BUSY_max', "
        "'OccupancyPercent', 'GPU_UTIL', 'SPI_CSN_WAVE', 'CPC_CPC_STAT_BUSY', 'TCP_TCC_READ_REQ']");
    check_undisturbed(trace);
    CHECK(values(trace, "SQ_WAVES") == "1=1 2=2");
    CHECK(values(trace, "SQ_WAVES", "store_value") == "1=100");
    const double hits = simulated(1, 17, 1, 1, 32);
    CHECK(first_value(trace, "TCC_HIT") == hits);
    CHECK(first_value(trace, "TCC_HIT[5]") == 17000005);
    CHECK(first_value(trace, "TA_TA_BUSY_max") == 15000715);
    CHECK(first_value(trace, "SPI_CSN_WAVE") == simulated(1, 52, 1, 8, 1));
    CHECK(first_value(trace, "CPC_CPC_STAT_BUSY") == 25000000);
    CHECK(first_value(trace, "TCP_TCC_READ_REQ") == simulated(1, 69, 1, 8, 16));
    const std::map<std::string, double> metrics = {
        {"L2CacheHit", 100 * hits / (hits + simulated(1, 19, 1, 1, 32))},
        {"GPU_UTIL", 100.0 * 64 / 10064},
        {"OccupancyPercent", 400.0 * simulated(1, 74, 1, 8, 1) / 64 / 104 / 32}};
    for (const auto& [name, value] : metrics)
        CHECK(first_value(trace, name).get<double>() == doctest::Approx(value).epsilon(1e-12));

    CHECK(trace.events("pal.counter").size() == 30);
    for (const Json& event : trace.events("pal.counter")) {
        const Json dispatch = trace.parent_of(event);
        REQUIRE(dispatch["kind"] == "hsa.dispatch");
        CHECK(dispatch["name"] == event["args"]["kernel"]);
        CHECK(dispatch["begin_ns"] == event["begin_ns"]);
        CHECK(event["track"]["agent"] == "GPU 0");
    }
    CHECK_CONTAINS(trace.events("pal.plan").at(0)["args"]["library"].get<std::string>(),
                   rig.library);

    const Json waves = row(trace.report(), "idle", "SQ_WAVES");
    CHECK(waves["count"] == 2);
    CHECK(waves["mean"] == 1.5);
    CHECK(waves["min"] == 1);
    CHECK(waves["max"] == 2);
    CHECK(row(trace.report(), "idle", "L2CacheHit")["unit"] == "%");
    CHECK_CONTAINS(trace.report_text(), "L2CacheHit");
}

TEST_CASE("counts add up over the eight XCCs of a gfx942") {
    if (!available(newer_runtime())) return;
    const Trace trace = Rig{newer_runtime(), "gfx942"}.trace(
        "counters = ['SQ_WAVES', 'TCC_HIT', 'TA_TA_BUSY', 'GRBM_GUI_ACTIVE_max']");
    check_undisturbed(trace);
    CHECK(values(trace, "SQ_WAVES", "store_value") == "1=100");
    CHECK(first_value(trace, "TCC_HIT") == simulated(1, 17, 8, 1, 16));
    CHECK(first_value(trace, "TA_TA_BUSY") == simulated(1, 13, 8, 4, 16));
    CHECK(first_value(trace, "GRBM_GUI_ACTIVE_max") == 64);
}

TEST_CASE("ORCA block numbers reach the instances of their rule, without hsa-tracer") {
    const Trace trace = Rig().trace(
        "counters = ['orca:16:4', 'orca:30:15', 'orca:50:17']\norca_numbering = 'gfx9-legacy'\n"
        "[plugins.hsa-tracer]\nenabled = false");
    check_undisturbed(trace);
    CHECK(trace.events("hsa.dispatch").empty());
    CHECK(values(trace, "orca:16:4") == "1=1 2=2");
    CHECK(first_value(trace, "orca:30:15") == simulated(1, 15, 1, 8, 1) + 8 * 3);  // each TA3
    CHECK(first_value(trace, "orca:50:17") == 17000005);                           // TCC5
}

TEST_CASE("only the chosen launches of the chosen kernels are counted") {
    const Trace trace =
        Rig().trace("counters = ['SQ_WAVES']\nkernels = ['id*']\nlaunches = [1, '4-5', '8-']", 9);
    CHECK(values(trace, "SQ_WAVES") == "1=1 4=4 5=5 8=8 9=9");
    CHECK(trace.events("pal.counter").size() == 5);
    CHECK_CONTAINS(Rig().trace("counters = ['SQ_WAVES']\nkernels = ['other']").report_text(),
                   "no launch was counted");
}

TEST_CASE("passes rotate over a kernel's launches, and one that never met it is not 0") {
    const Trace trace = Rig().trace(two_passes, 4);
    check_undisturbed(trace);
    CHECK(values(trace, "GRBM_CP_BUSY") == "2=6000000 4=12000000");
    CHECK(trace.events("pal.counter", "GPU_UTIL").size() == 3);
    const Json missed = row(trace.report(), "store_value", "GRBM_CP_BUSY");
    CHECK(missed["count"] == 0);
    CHECK(missed["mean"].is_null());
    CHECK_CONTAINS(trace.report_text(), "1 of 4 values were not counted");
}

TEST_CASE("keel run reruns the program for each pass, and the report merges them") {
    const Trace trace = Rig().trace(two_passes + "passes = 'rerun'");
    check_undisturbed(trace, "done\ndone\n");
    CHECK(values(trace, "GRBM_CP_BUSY") == "1=3000000 2=6000000");
    const Json report = trace.report();
    CHECK(row(report, "idle", "GPU_UTIL")["count"] == 2);
    CHECK(row(report, "store_value", "GPU_UTIL")["count"] == 1);
    CHECK(row(report, "store_value", "GRBM_CP_BUSY")["mean"] == 300000000);

    const Trace alone = Rig{.via = Via::preload}.trace(two_passes + "passes = 'rerun'");
    CHECK(values(alone, "GRBM_CP_BUSY") == "2=6000000");
    CHECK_CONTAINS(alone.report_text(), "rotate over launches instead");
}

TEST_CASE("racing queues never add to each other's counts") {
    const Trace trace = Rig{each_runtime()}.trace(
        "counters = ['SQ_WAVES', 'TCC_HIT[0]']\nkernels = ['idle']", 40, "racing");
    check_undisturbed(trace, "");
    std::map<std::string, int> seen;
    for (const Json& event : trace.events("pal.counter"))
        ++seen[event["track"]["agent"].get<std::string>() + " " + event["args"]["value"].dump()];
    CHECK(Json(seen) ==
          Json{{"GPU 0 5", 80}, {"GPU 1 5", 80}, {"GPU 0 85000000", 80}, {"GPU 1 85000000", 80}});
}

TEST_CASE("with exclusive off, a kernel runs beside a counted one and adds to its count") {
    const Trace trace = Rig().trace(
        "counters = ['TCC_HIT[0]']\nkernels = ['idle']\nexclusive = false", 0, "together");
    check_undisturbed(trace, "");
    CHECK(first_value(trace, "TCC_HIT[0]") == (5 + 7) * 17000000);
}

TEST_CASE("taking turns does not deadlock kernels that wait for later ones") {
    const Trace trace = Rig{each_runtime()}.trace("counters = ['SQ_WAVES']", 0, "backwards");
    check_undisturbed(trace, "");
    CHECK(values(trace, "SQ_WAVES") == "1=1 2=2");
}

TEST_CASE("a kernel that never runs is lost, and holds up no other") {
    const Trace trace = Rig{each_runtime()}.trace("counters = ['SQ_WAVES']", 0, "stuck");
    check_undisturbed(trace, "");
    CHECK(values(trace, "SQ_WAVES") == "1=1 3=3");
    CHECK(trace.report()["complete"] == false);
    CHECK_CONTAINS(trace.report_text(), "a counted kernel had not finished");
}

TEST_CASE("counting goes on after a queue is destroyed with a kernel in it") {
    const Trace trace = Rig{each_runtime()}.trace("counters = ['SQ_WAVES']", 1, "stuck");
    check_undisturbed(trace, "");
    CHECK(values(trace, "SQ_WAVES") == "1=1 3=3 4=4");
}

TEST_CASE("a burst longer than the queue is counted in full") {
    const Trace trace = Rig{each_runtime()}.trace("counters = ['SQ_WAVES']", 300);
    check_undisturbed(trace);
    const Json waves = row(trace.report(), "idle", "SQ_WAVES");
    CHECK(waves["count"] == 300);
    CHECK(waves["mean"] == 150.5);
}

TEST_CASE("a HIP program is counted, and its own checks hold") {
    const Rig rig{each_runtime()};
    if (!present(rig.runtime.hip_program("gpusim-hip"))) return;
    const Trace trace = rig.trace_of({rig.runtime.hip_program("gpusim-hip")},
                                     "counters = ['SQ_WAVES']\nkernels = ['add']");
    check_undisturbed(trace, "2 devices\n");
    const Json waves = row(trace.report(), "add", "SQ_WAVES");
    CHECK(waves["count"] == 60);
    CHECK(waves["min"] == 4);
    CHECK(waves["max"] == ((1 << 20) + 256) / 64);
}

TEST_CASE("a library whose stop packet copies the counts works too") {
    const Rig rig{.env = {{"AQLPROFILE_READ_API", "0"}}};
    CHECK(values(rig.trace("counters = ['SQ_WAVES']"), "SQ_WAVES") == "1=1 2=2");
}

TEST_CASE("a 32-bit sample is widened, and a missing one is in neither report nor timeline") {
    Rig rig{.env = {{"STAND_IN_SQ_DWORDS", "1"}}, .library = built("aqlprofile")};
    const std::string options = "counters = ['SQ_WAVES', 'VALUInsts', 'GRBM_GUI_ACTIVE']";
    CHECK(values(rig.trace(options), "SQ_WAVES") == "1=1 2=2");

    rig.env["STAND_IN_SQ_DWORDS"] = "0";
    const Trace trace = rig.trace(options);
    CHECK(values(trace, "SQ_WAVES") == "1=null 2=null");
    CHECK(values(trace, "VALUInsts") == "1=null 2=null");
    CHECK(values(trace, "GRBM_GUI_ACTIVE") == "1=64 2=128");
    CHECK(row(trace.report(), "idle", "SQ_WAVES")["mean"].is_null());
    Json tracks = timeline(trace);
    CHECK(tracks["GPU 0: GRBM_GUI_ACTIVE"] == Json{64, 128, 6400});
    CHECK(!tracks.contains("GPU 0: SQ_WAVES"));
}

TEST_CASE("counters that stood still are not counted, and a true 0 is") {
    const std::string options = "counters = ['orca:41:0']";  // event 0 of TCC0, which adds nothing
    CHECK(values(Rig().trace(options), "orca:41:0") == "1=0 2=0");

    const Rig frozen{.habits = {"--counters", "frozen"}};
    CHECK(values(frozen.trace(options), "orca:41:0") == "1=null 2=null");
    const Trace trace = frozen.trace("counters = ['SQ_WAVES', 'GRBM_CP_BUSY', 'GRBM_TA_BUSY']");
    check_undisturbed(trace);
    CHECK(values(trace, "SQ_WAVES") == "1=null 2=null");
    CHECK(row(trace.report(), "idle", "GRBM_CP_BUSY")["mean"].is_null());
    CHECK_CONTAINS(trace.result().err, "counters stood still");
}

TEST_CASE("on a Radeon, 0 is a count only in a stable power state") {
    const Scratch scratch;  // the simulator has no Radeon's registers, so a gfx90a passes for one
    write_file(scratch / "radeon.toml",
               "[chips.gfx90a]\nfamily = 'rdna'\n[blocks.TCC]\nregisters = { gfx90a = 4 }\n");
    const std::string options = "counters = ['SQ_WAVES', 'orca:41:0']\ncatalogue = '" +
                                (scratch / "radeon.toml").string() + "'";
    const Trace trace = Rig().trace(options);
    CHECK(values(trace, "SQ_WAVES") == "1=1 2=2");
    CHECK(values(trace, "orca:41:0") == "1=null 2=null");
    CHECK_CONTAINS(trace.result().err, "the power state of gfx90a is \"auto\"");

    const Trace stable = Rig{.habits = {"--power-level", "profile_standard"}}.trace(options);
    CHECK(values(stable, "orca:41:0") == "1=0 2=0");
    CHECK(!contains(stable.result().err, "power state"));
}

TEST_CASE("a kernel without times is still counted") {
    const Trace trace = Rig{.habits = {"--timestamps", "zero"}}.trace("counters = ['SQ_WAVES']");
    check_undisturbed(trace);
    CHECK(values(trace, "SQ_WAVES") == "1=1 2=2");
}

TEST_CASE("after the runtime starts again, the program runs on with a notice") {
    const Trace trace = Rig{each_runtime()}.trace("counters = ['SQ_WAVES']", 2, "restart");
    check_undisturbed(trace, "done\ndone\n");
    CHECK(values(trace, "SQ_WAVES") == "1=1 2=2");
    CHECK(trace.events("hsa.dispatch").size() == 6);
    CHECK_CONTAINS(trace.report_text(), "started the HSA runtime again");
    CHECK(!contains(trace.result().err, "leak"));  // ROCr 5 lists signals that outlive it
}

TEST_CASE("without aqlprofile there is a notice and the rest of the trace") {
    const Scratch empty;
    const Rig rig{.runtime = each_runtime(), .library = empty.path()};
    const Trace trace = rig.trace("counters = ['SQ_WAVES']");
    check_undisturbed(trace);
    CHECK(trace.events("pal.counter").empty());
    CHECK(trace.events("hsa.dispatch").size() == 3);
    CHECK_CONTAINS(trace.result().err, "could not load libhsa-amd-aqlprofile64.so");
}

TEST_CASE("a GPU outside the catalogue gets a notice and the rest of the trace") {
    // A gfx908 that the runtime takes for a gfx90a, whose events would mean something else on it.
    const Scratch scratch;
    fs::copy(build_dir() / "share/keel/gpusim/gfx90a", scratch / "m", fs::copy_options::recursive);
    for (const char* file : {"m/nodes/1/properties", "m/nodes/2/properties"}) {
        std::string text = read_file(scratch / file);
        write_file(scratch / file, text.replace(text.find("90010"), 5, "90008"));
    }
    const Rig rig{.chip = scratch / "m", .env = {{"HSA_OVERRIDE_GFX_VERSION", "9.0.10"}}};
    const Trace trace = rig.trace_of({built("counted-kernels"), "in-order", code_object(), "2"},
                                     "counters = ['SQ_WAVES']");
    check_undisturbed(trace);
    CHECK(trace.events("pal.counter").empty());
    CHECK(trace.events("hsa.dispatch").size() == 3);
    CHECK_CONTAINS(trace.result().err, "no counters are known for gfx908");
}

TEST_CASE("an unknown or impossible request fails before the program starts") {
    const std::map<std::string, std::string> refused = {
        {"counters = ['SQ_WAVES', 'l2cachehit']", "(it has L2CacheHit)"},
        {"counters = ['GL2C_HIT']", "gfx90a has no counter \"GL2C_HIT\""},
        {"counters = ['orca:36:15']", "has no TA13"},
        {"counters = ['SQ_WAVES']\nlaunches = ['5-2']", "launches: \"5-2\""},
        {"counters = ['SQ_WAVES']\ncatalogue = 'absent.toml'", "absent.toml"}};
    for (const auto& entry : refused) {
        const Result result = Rig().trace_of({"echo", "ran"}, entry.first).result();
        CHECK(result.status == 2);
        CHECK(result.out.empty());
        CHECK_CONTAINS(result.err, entry.second);
    }
}

TEST_CASE("a metric from the user's catalogue is listed and counted") {
    const Scratch scratch;
    write_file(scratch / "mine.toml",
               "[metrics.WavesPerCU]\ndescription = 'Mine'\nformula = 'SQ_WAVES / CU_NUM'\n");
    write_file(scratch / "keel.toml", "[plugins.pal-counters]\ncatalogue = 'mine.toml'\n");
    const Result listed = Rig().keel({"counters", "mine", "--json", "-c", scratch / "keel.toml"});
    CHECK(Json::parse(listed.out) == Json::parse(R"([{"name": "WavesPerCU", "description": "Mine",
        "unit": "", "derived": true, "chips": {"gfx90a": {"formula": "SQ_WAVES / CU_NUM"}}}])"));
    const Trace trace = Rig().trace("counters = ['WavesPerCU']\ncatalogue = '" +
                                    (scratch / "mine.toml").string() + "'");
    CHECK(first_value(trace, "WavesPerCU") == 1.0 / 104);
}

TEST_CASE("keel counters lists this machine's chip, or the one that is named") {
    const std::string here = Rig().keel({"counters"}).out;
    CHECK_CONTAINS(here, "Share of L2 requests that hit");
    CHECK_CONTAINS(here, "TCC_HIT");
    CHECK(!contains(here, "GL2C_HIT"));
    const Json named =
        Json::parse(keel({"counters", "--json", "--chip", "gfx1100", "GL2C_HIT"}).out);
    CHECK(named.at(0)["chips"] == Json::parse(R"({"gfx11": {"block": "GL2C", "event": 42}})"));
    CHECK(keel({"counters", "--chip", "gfx803"}).status == 2);
}

TEST_CASE("keel doctor finds aqlprofile, or says where to get it") {
    CHECK_CONTAINS(Rig().keel({"doctor"}).out, "aqlprofile 2.0");
    const Scratch empty;
    const Result result =
        Simulator(system_runtime())
            .run({build_dir() / "bin/keel", "doctor"}, {{"ROCM_PATH", empty.path()}});
    CHECK_CONTAINS(result.out, "hsa-amd-aqlprofile package");
}

TEST_CASE("the example config suits both simulated chips") {
    const fs::path example = source_dir() / "config/counters.toml";
    for (const char* chip : {"gfx90a", "gfx942"}) {
        const Result result = Rig{.chip = chip}.keel({"config", "-c", example});
        CHECK_MESSAGE(result.status == 0, result.err);
    }
}
