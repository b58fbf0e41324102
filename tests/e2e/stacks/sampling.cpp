// The sampler: what it leaves alone, what applies to it, and where it cannot do all.
#include <csignal>
#include <thread>

#include "planted.hpp"

using namespace testing;

namespace {

const Arguments crunch{built("planted-c"), "crunch"};

size_t count_files(const fs::path& directory, const std::string& suffix = "") {
    return static_cast<size_t>(std::ranges::count_if(
        fs::directory_iterator(directory),
        [&](const auto& entry) { return entry.path().string().ends_with(suffix); }));
}

double sampled_ns(const Json& report) {
    double total = 0;
    for (const Json& row : report["lines"])
        total += row["self_ns"].get<double>() + row["blocked_ns"].get<double>();
    return total;
}

}  // namespace

TEST_CASE("a sampled program gets no signal, thread, descriptor or interrupted call") {
    const Arguments program{"sh", "-c", "ulimit -Sn 200; exec \"$0\"",
                            built("sampled-undisturbed")};
    const std::string alone = run(program).out;
    CHECK(alone.starts_with("0 interrupted; 1 threads"));
    const Trace trace({.program = {built("sampled-undisturbed")},
                       .wrapper = {"sh", "-c", "ulimit -Sn 200; exec \"$@\"", "sh"}});
    CHECK(trace.result().out == alone);
    CHECK(trace.report()["samples"] > 20);

    const Trace by_signal({.program = program, .config = "[plugins.sampler]\nsignal = true"});
    CHECK(by_signal.result().out == alone.substr(0, alone.rfind(';')) + "; 1 handlers\n");
}

TEST_CASE("samples stay out of what released scripts count") {
    const Trace trace = sampled(crunch);
    const Json report = trace.report();
    CHECK(report["samples"] > 20);
    CHECK(report["events"] == 0);
    CHECK(report["processes"].empty());
    CHECK(report["names"].empty());
    CHECK(report["complete"] == true);
    const Result exported = keel({"export", trace.directory(), "-f", "jsonl", "-o", "-"});
    CHECK(exported.out.empty());
    CHECK_CONTAINS(exported.err, "the trace has only samples");
    CHECK(!contains(trace.result().err, "no events were recorded"));
    CHECK_CONTAINS(trace.result().err, "; peak memory: ");
}

TEST_CASE("a set of plugins without the sampler samples nothing") {
    const Trace trace({.program = crunch, .config = R"(enable = ["ompt"])"});
    CHECK(trace.report()["samples"] == 0);
    CHECK(count_files(trace.directory()) == 2);  // keel-run and keel-command
    CHECK(Trace({.program = crunch, .config = R"(enable = ["sampler"])"}).report()["samples"] > 20);
}

TEST_CASE("a rate that makes no sense is refused before the program starts") {
    const Result result = keel({"run", "-s", "plugins.sampler.rate=0", "--", "true"});
    CHECK(result.status == 2);
    CHECK_CONTAINS(result.err, "rate must be from 1 to 2000, not 0");
}

TEST_CASE(
    "where perf is barred, Python and blocked threads are sampled, and a setting does the rest") {
    const Arguments barred{built("without-perf")};
    const Trace script(
        {.program = {python, planted_source("planted.py"), "crunch"}, .wrapper = barred});
    check_names(script.report(), "hot_function", line_of("planted.py", "crunch"));
    const Trace sleeper({.program = {built("planted-c"), "sleep"}, .wrapper = barred});
    check_names(sleeper.report(), "blocking_line", line_of("planted.c", "sleep"));

    const Trace native({.program = crunch, .wrapper = barred});
    CHECK_CONTAINS(native.result().err, "-s plugins.sampler.signal=true");
    CHECK(findings_of(native.report()).empty());
    CHECK(native.report()["functions"][0]["function"] == "(not sampled)");

    for (const char* name : {"crunch", "pipe", "one-core"}) {  // a thread, a child and new threads
        const Trace by_signal({.program = {built("planted-c"), name},
                               .config = "[plugins.sampler]\nsignal = true",
                               .wrapper = barred});
        CHECK(total_of(by_signal.report()["lines"], "location", line_of("planted.c", "crunch"),
                       "self_ns") > 0.4e9);
        CHECK(!contains(by_signal.result().err, "barred"));
    }
}

TEST_CASE("64 launchers of an ordinary user sample within the usual limit on locked memory") {
    if (geteuid() != 0) return skip("only root can become another user");
    const Scratch scratch;
    // That user may not be able to reach the build.
    const fs::path prefix = scratch / "keel";
    fs::create_directories(prefix / "lib");
    for (const char* part : {"bin", "lib/libkeel.so", "lib/keel"})
        fs::copy(build_dir() / part, prefix / part, fs::copy_options::recursive);
    fs::copy(built("planted-c"), scratch / "planted-c");
    write_file(scratch / "keel.toml", usual_sampling());
    fs::permissions(scratch.path(), fs::perms::all);
    const Result result = run(
        {"prlimit", "--memlock=8388608", "setpriv", "--reuid=65534", "--regid=65534",
         "--clear-groups", "sh", "-c",
         R"(for i in $(seq 64); do keel/bin/keel run -c keel.toml -q -f none -o $i -- ./planted-c crunch 0.15 & done; wait)"},
        {}, scratch.path());
    CHECK(result.err.empty());
    for (int i = 1; i <= 64; ++i) {
        const Json report = json_report(scratch / std::to_string(i));
        CHECK(report["notices"] == Json::array());
        CHECK(total_of(report["functions"], "function", "crunch", "self_ns") > 0);
    }
}

TEST_CASE(
    "a process that could not be sampled is named with the remedy, and keeps its stacks at calls") {
    if (!present(built("planted-openmp"))) return;
    const Json report = Trace({.program = {built("planted-openmp")}, .via = Via::preload}).report();
    CHECK_CONTAINS(report["notices"].dump(), "planted-openmp was not sampled");
    CHECK_CONTAINS(report["notices"].dump(), "srun keel run");
    CHECK(Trace({.program = {built("planted-openmp")},
                 .config = "[plugins.sampler]\nenabled = false"})
              .report()["notices"]
              .empty());

    const Scratch scratch;
    fs::create_symlink("/bin/true", scratch / "srun");
    CHECK_CONTAINS(Trace({.program = {scratch / "srun"}}).result().err,
                   "use: srun ... keel run -- PROGRAM");
}

TEST_CASE("a script with a thousand short processes leaves no file for each") {
    const Trace trace = sampled({"sh", "-c", "for i in $(seq 1000); do /bin/true; done"});
    CHECK(trace.result().status == 0);
    CHECK(count_files(trace.directory(), ".samples") == 1);
    CHECK(count_files(trace.directory()) <= 4);
}

TEST_CASE("windows, a pause at the start and rank filters apply to samples") {
    const Arguments wait{python, "-c", "import time; time.sleep(1.2)"};
    const Json window =
        sampled(wait, "[plugins.recording]\ndelay = \"400ms\"\nduration = \"400ms\"").report();
    CHECK(sampled_ns(window) == doctest::Approx(0.4e9).epsilon(0.3));
    CHECK(window["recorded_ns"].get<double>() == doctest::Approx(0.4e9).epsilon(0.3));
    CHECK(sampled(crunch, "[plugins.recording]\nstart_paused = true").report()["samples"] == 0);
    CHECK(sampled(crunch, "[plugins.recording]\nranges = [\"step\"]").report()["samples"] == 0);
    CHECK(sampled(crunch, "[plugins.recording]\nranks = [1]").report()["samples"] == 0);
}

TEST_CASE("keel pause stops the samples of a program that records no event") {
    const Scratch scratch;
    const fs::path directory = scratch / "trace";
    write_file(scratch / "steps.py",
               "import os, time\n"
               "def before(): time.sleep(0.3)\n"
               "def during(): time.sleep(0.3)\n"
               "before()\n"
               "print('waiting', flush=True)\n"
               "while not os.path.exists('go'): time.sleep(0.01)\n"
               "time.sleep(0.5)\n"
               "during()\n");
    Process launcher({build_dir() / "bin/keel", "run", "-o", directory, "--", python, "steps.py"},
                     {}, scratch.path());
    REQUIRE(launcher.wait_for_output("waiting"));
    CHECK(keel({"pause", directory}).status == 0);
    write_file(scratch / "go", "");
    launcher.wait();
    const Json lines = json_report(directory)["lines"];
    CHECK(total_of(lines, "function", "before", "blocked_ns") > 0.2e9);
    CHECK(total_of(lines, "function", "during", "blocked_ns") == 0);
}

TEST_CASE("when the launcher and the program are killed, the samples up to then are there") {
    const Scratch scratch;
    write_file(scratch / "keel.toml", usual_sampling());
    Process launcher({build_dir() / "bin/keel", "run", "-c", scratch / "keel.toml", "-o",
                      scratch / "trace", "--", built("planted-c"), "crunch", "100"});
    const auto has_samples = [&] {
        return fs::exists(scratch / "trace/keel-run") &&
               count_files(scratch / "trace", ".samples") != 0 &&
               json_report(scratch / "trace")["samples"] > 50;
    };
    for (int attempt = 0; attempt < 600 && !has_samples(); ++attempt)
        std::this_thread::sleep_for(std::chrono::milliseconds(100));
    kill(-launcher.pid(), SIGKILL);
    launcher.wait();
    check_names(json_report(scratch / "trace"), "hot_function", line_of("planted.c", "crunch"));
}

TEST_CASE("a flight recorder keeps the last samples, and counts the others apart from events") {
    const Scratch scratch;
    write_file(
        scratch / "threads.py",
        "import threading, time\n"
        "def tick(end):\n"
        "    while time.monotonic() < end: time.sleep(0.0005)\n"
        "for _ in range(8): threading.Thread(target=tick, args=[time.monotonic() + 4]).start()\n");
    const Trace trace({.program = {python, scratch / "threads.py"},
                       .config = "[buffer]\nsize = \"64KiB\"\nwhen_full = "
                                 "\"overwrite\"\n[plugins.sampler]\nrate = 2000"});
    const Json report = trace.report();
    CHECK(count_files(trace.directory(), ".samples") <= 2);
    CHECK(report["lost_samples_by_cause"]["overwritten"] > 0);
    CHECK(report["samples"] > 0);
    CHECK(report["lost"] == 0);
    CHECK(report["complete"] == true);
}

TEST_CASE("a moved trace keeps its lines when its program is gone") {
    const Scratch scratch;
    fs::copy(built("planted-c"), scratch / "program");
    const Trace trace = sampled({scratch / "program", "inlined"});
    const Json before = trace.report();
    fs::remove(scratch / "program");
    fs::copy(trace.directory(), scratch / "moved");
    CHECK(json_report(scratch / "moved") == before);
    check_names(before, "hot_function", line_of("planted.c", "inlined"));
}

TEST_CASE("a setting moves the border of the user's code, and the trace remembers it") {
    const Arguments program{python, planted_source("planted.py"), "shell"};
    const Trace usual = sampled(program);
    CHECK(!contains(usual.report()["lines"].dump(), "subprocess.py"));
    CHECK_CONTAINS(
        sampled(program, "[stacks]\nown_code = [\"*/subprocess.py\"]").report()["lines"].dump(),
        "subprocess.py");

    const Scratch scratch;
    write_file(scratch / "keel.toml", "[stacks]\nlibrary_code = [\"*/planted.py\"]");
    CHECK(
        Json::parse(
            keel({"report", "--json", "-c", scratch / "keel.toml", usual.directory()}).out)["lines"]
            .empty());
}

TEST_CASE("keel diff applies stacks.own_code to both traces") {
    const Trace trace = sampled({python, planted_source("planted.py"), "shell"});
    const auto longest_function = [&](const std::string& config) {
        const Scratch scratch;
        write_file(scratch / "keel.toml", config);
        const Json rows = Json::parse(keel({"diff", "--json", "-c", scratch / "keel.toml",
                                            trace.directory(), trace.directory()})
                                          .out)["functions"];
        REQUIRE(!rows.empty());
        for (const Json& row : rows) CHECK(row["old_ns"] == row["new_ns"]);
        return std::ranges::max(
                   rows, {}, [](const Json& row) { return row["new_ns"].get<uint64_t>(); })["name"]
            .get<std::string>();
    };
    CHECK(longest_function("") == "shell");
    CHECK_CONTAINS(longest_function("[stacks]\nown_code = [\"*/subprocess.py\"]"), "_try_wait");
}
