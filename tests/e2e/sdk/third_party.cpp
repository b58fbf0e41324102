// The traps that the author of an accelerator's plugin or of a subscriber can meet, and the
// mistakes that keel plugin check names.
#include <unistd.h>

#include <csignal>

#include "installation.hpp"

using namespace testing;

namespace {

Trace with_gadget(const Environment& env, const std::string& others = "") {
    return Trace({.program = {"true"}, .config = "enable = [" + others + "'gadget']", .env = env});
}

Result check_careless(const Environment& env, const fs::path& directory = {}) {
    return keel({"plugin", "check", built("unruly/careless.so")}, env, directory);
}

std::vector<pid_t> pids_in(const fs::path& file) {
    std::istringstream text(fs::exists(file) ? read_file(file) : "");
    return {std::istream_iterator<pid_t>(text), {}};
}

}  // namespace

TEST_CASE("the commands for tracing an accelerator work, through its counter's drift and wrap") {
    const Installation keel;
    static_cast<void>(keel.shell(shell_blocks(source_dir() / "docs/accelerators.md")));
    const Json report = json_report(keel.scratch / "toy-trace");
    CHECK(report["complete"] == true);
    CHECK_FALSE(contains(report["notices"].dump(), "toy."));
    CHECK(report["gpu_time"].at(0)["agent"] == "Toy 0");
    CHECK(report["gpu_time"][0]["kernels"] == 20);
    CHECK(report["gpu_time"][0]["copies"] == 10);
    CHECK(report["kernels"].at(0)["name"] == "convolve");
    // At the counter's nominal rate it would be 80.8 ms.
    CHECK(std::abs(report["kernels"][0]["total_ns"].get<int64_t>() - 80'000'000) < 100'000);
}

TEST_CASE("plugins that chose one agent number keep their own devices") {
    const Trace trace = with_gadget({{"AGENT", "0"}}, "'agent-topology', 'gizmo', ");
    CHECK(trace.events("agent.device").at(0)["args"]["agent"] == "CPU 0");
    for (const std::string name : {"gadget", "gizmo"}) {
        CHECK(trace.events(name + ".kernel").at(0)["track"]["agent"] == name + " 0");
        CHECK(trace.events(name + ".copy").at(0)["args"] == Json{{"agent", name + " 0"},
                                                                 {"src_agent", "agent 77"},
                                                                 {"dst_agent", name + " 0"},
                                                                 {"bytes", 4096}});
    }
    const Json report = trace.report();
    std::map<std::string, uint64_t> kernel_ns;
    for (const Json& row : report["gpu_time"]) kernel_ns[row["agent"]] = row["kernel_ns"];
    CHECK(kernel_ns == decltype(kernel_ns){{"gadget 0", 2'000'000}, {"gizmo 0", 2'000'000}});
}

TEST_CASE("an accelerator's near miss gets a notice, and a sound plugin none") {
    CHECK(with_gadget({}).report()["notices"] == Json::array());
    const std::map<std::string, std::string> notices{
        {"no track", "gadget.kernel names no device"},
        {"no size", "gadget.copy has no size"},
        {"no meaning", "gadget.job runs on a device but is no kernel"},
        {"no description", "gadget.kernel runs on agent 0, which is CPU 0"},
        {"early", "gadget.kernel sometimes begins well before the call"},
        {"ahead", "they end well after they were reported"},
        {"late", "gadget.kernel events have impossible times: they lie outside the run"}};
    for (const auto& [miss, notice] : notices)
        CHECK_CONTAINS(with_gadget({{"MISS", miss}, {"AGENT", "0"}}, "'agent-topology', ")
                           .report()["notices"]
                           .dump(),
                       notice);
}

TEST_CASE("impossible times are named, and reach no figure") {
    const std::map<std::string, std::string> causes{{"swapped", "they end before they begin"},
                                                    {"swapped END", "they end before they begin"},
                                                    {"ticks", "they lie far outside the run"},
                                                    {"wall clock", "they lie far outside the run"}};
    for (const auto& [miss, cause] : causes) {
        const Json report = with_gadget({{"MISS", miss}}).report();
        CHECK_CONTAINS(report["notices"].dump(), "kernel events have impossible times: " + cause);
        CHECK(report["kernels"].empty());
        CHECK(report["untimed_operations"].at(0)["name"] == "gadget_work");
        CHECK(report["duration_ns"] < 300'000'000'000);
    }
}

TEST_CASE("keel plugins --json shows all of a schema") {
    const auto event = [](const std::string& plugin, const std::string& kind) {
        const Json described = Json::parse(keel({"plugins", plugin, "--json"}).out);
        for (const Json& each : described["events"])
            if (each["kind"] == kind) return each;
        return Json();
    };
    const Json device = event("agent-topology", "agent.device");
    CHECK(device.at("cases").at(0) == Json{{"pattern", "CPU *"}, {"meaning", "plain"}});
    CHECK(device.at("stack") == "never");
    CHECK(device["fields"][0].at("label") == false);
    CHECK(device["fields"][1].at("label") == true);
    CHECK(device["fields"][4].at("optional") == true);
    const Json pause = event("recording", "recording.paused");
    CHECK(pause.at("case_field") == "ended_by");
    CHECK(pause.at("track").is_string());
    CHECK(event("kfd-uvm", "kfd.page_fault").at("fields").dump().find(R"("track":true)") !=
          std::string::npos);
}

TEST_CASE("a new subscriber gets an async span whole, and the events of a library's destructor") {
    const Installation keel;
    write_file(keel.scratch / "last.c", R"(#include <keel/markers.h>
        __attribute__((destructor)) static void last(void) { keel_mark("last"); }
        void use_library(void) {})");
    write_file(keel.scratch / "app.c", R"(#include <keel/markers.h>
        #include <unistd.h>
        void use_library(void);
        int main(void) {
            const uint64_t range = keel_range_start("nap");
            usleep(10000);
            keel_range_stop(range);
            use_library();
        })");
    const Result result = keel.shell(R"(export CPATH=moved/include
        cc -shared -fPIC last.c -o last.so; cc app.c ./last.so -o app
        keel plugin new mine --lang c --kind subscriber; mkdir mine/build
        cc -shared -fPIC mine/mine.c -o mine/build/mine.so
        keel run -q -c mine/keel.toml -s plugins.mine.kinds='marker.*' -o t -- ./app)");
    const std::string start = "mine: 2 events, lasting ";
    REQUIRE_MESSAGE(result.err.starts_with(start), result.err);
    const int64_t ns = std::stoll(result.err.substr(start.size()));
    CHECK(ns >= 10'000'000);
    CHECK(ns <= json_report(keel.scratch / "t")["duration_ns"]);
}

TEST_CASE("a program linked by pkg-config finds Keel, and resolves an address as it runs") {
    const Installation keel;
    fs::copy(source_dir() / "tests/e2e/sdk/watcher.c", keel.scratch.path());
    std::istringstream lines(keel.shell(R"(export PKG_CONFIG_PATH=$PWD/moved/lib/pkgconfig
        cc -g watcher.c $(pkg-config --cflags --libs keel) -o watcher
        ./watcher; strip watcher; ./watcher)")
                                 .out);
    const auto next = [&lines] {
        std::string line;
        std::getline(lines, line);
        return line;
    };
    const std::string resolved = next();
    CHECK(resolved == next());
    CHECK(next() == "kept 0x10");
    CHECK(next() == "0 signals, 0 children, 0 descriptors");
    CHECK(next().starts_with("watcher+0x"));
}

TEST_CASE("keel plugin check names wrong calls, changed settings and useless shims") {
    const Result sound = check_careless({});
    CHECK_MESSAGE(sound.status == 0, sound.out);
    const std::pair<Environment, std::string> failures[] = {
        {{{"MISTAKE", "text"}}, "keel_begin of careless.step has a KEEL_STRING that did not come"},
        {{{"MISTAKE", "no values"}}, "has NULL for its values, but needs the field what"},
        {{{"MISTAKE", "begin of async"}}, "keel_begin of careless.job does not suit"},
        {{{"MISTAKE", "instant of span"}}, "keel_instant of careless.step does not suit"},
        {{{"MISTAKE", "emit of span"}}, "keel_emit of careless.step does not suit"},
        {{{"MISTAKE", "no end"}}, "a span of careless.step began and never ended"},
        {{{"MISTAKE", "no END"}}, "a span of careless.job began and never ended"},
        {{{"MISTAKE", "ticks"}}, "careless.job events have impossible times"},
        {{{"MISTAKE", "chdir"}}, "it changes the program's working directory"},
        {{{"MISTAKE", "umask"}}, "it changes the program's umask"},
        {{{"MISTAKE", "descriptor"}}, "it changes the program's first free descriptor from 3 to 4"},
        {{{"MISTAKE", "output"}}, "it writes to the program's standard output: hello"},
        {{{"SHIM", "gone.so"}}, "gone.so is missing"},
        {{{"SHIM", source_dir() / "README.md"}}, "README.md is not a shared library"},
        {{{"SHIM", "libmute-shim.so"}}, "libmute-shim.so exports nothing"}};
    for (const auto& [env, cause] : failures) {
        const Result result = check_careless(env, "/");
        CHECK(result.status == 1);
        CHECK_CONTAINS(result.out, cause);
    }
}

TEST_CASE("keel plugin check does not take a file that is open for a moment for a leak") {
    const Result result = check_careless({{"BRIEF_FILE", "1"}});
    CHECK_MESSAGE(result.status == 0, result.out);
}

TEST_CASE("keel plugin check names the process that hung, and leaves none behind") {
    const std::map<std::string, std::string> verdicts{
        {"child hangs in fork", "fork: a forked child hung for 2 seconds in fork;"},
        {"child hangs at exit", "fork: a forked child hung for 2 seconds at exit;"},
        {"parent hangs in fork", "fork: the parent hung for 4 seconds in fork\n"},
        {"hangs with a daemon", "it hung for 2 seconds while starting"},
        {"killed", ""}};
    const Scratch scratch;
    std::map<std::string, Process> checks;  // side by side, since each only waits
    for (const auto& [mistake, verdict] : verdicts) {
        const bool is_killed = mistake == "killed";
        checks.try_emplace(mistake,
                           Arguments{build_dir() / "bin/keel", "plugin", "check", "--timeout",
                                     is_killed ? "90" : "2", built("unruly/careless.so")},
                           Environment{{"MISTAKE", is_killed ? "hangs with a daemon" : mistake},
                                       {"HUNG", scratch / mistake},
                                       {"TMPDIR", scratch.path()}});
    }
    const auto wait_until = [](const auto& holds) {
        for (int i = 0; i < 6000 && !holds(); ++i) usleep(10'000);
    };
    wait_until([&] { return pids_in(scratch / "killed").size() == 2; });
    kill(checks.at("killed").pid(), SIGKILL);
    for (const pid_t pid : pids_in(scratch / "killed"))
        wait_until([pid] { return kill(pid, 0) != 0; });

    for (const auto& [mistake, verdict] : verdicts) {
        const std::string out = checks.at(mistake).wait().out;
        CHECK_CONTAINS(out, verdict);
        CHECK(contains(out, "the parent hung") == mistake.starts_with("parent"));
        const std::vector<pid_t> hung = pids_in(scratch / mistake);
        CHECK(!hung.empty());
        for (const pid_t pid : hung) CHECK(kill(pid, 0) != 0);
    }
}
