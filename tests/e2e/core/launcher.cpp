// The keel command and the preload, as a user meets them: statuses, signals, plugins and faults.
#include <algorithm>
#include <csignal>
#include <testing/traces.hpp>

using namespace testing;

namespace {

const std::string keel_command = build_dir() / "bin/keel";
const std::string core = build_dir() / "lib/libkeel.so";
const std::string test_plugins = "plugin_path=" + built("plugins").string();

Result quietly(Arguments program, const Scratch& scratch) {
    program.insert(program.begin(), {"run", "-q", "-f", "none", "--"});
    return keel(program, {}, scratch.path());
}

long lines_in(const std::string& text) { return std::count(text.begin(), text.end(), '\n'); }

}  // namespace

TEST_CASE("keel run leaves arguments, output and exit status alone") {
    const Scratch scratch;
    const Result result = quietly(
        {"sh", "-c", "printf '%s|' \"$@\"; echo e >&2; exit 9", "sh", "[a,b]", "--", "-o", ""},
        scratch);
    CHECK(result.out == "[a,b]|--|-o||");
    CHECK(result.err == "e\n");
    CHECK(result.status == 9);
    CHECK(quietly({"sh", "-c", "kill -TERM $$"}, scratch).status == 143);
    CHECK(keel({"run", "-q", "echo", "-n", "bare"}).out == "bare");
    CHECK(quietly({"ls", "/proc/self/fd"}, scratch).out == run({"ls", "/proc/self/fd"}).out);
    const Arguments masks{"grep", "^Sig[BI]", "/proc/self/status"};
    CHECK(quietly(masks, scratch).out == run(masks).out);
}

TEST_CASE("a program that cannot start gives the shell's status and leaves no trace") {
    const Scratch scratch;
    CHECK(quietly({"no-such-program"}, scratch).status == 127);
    CHECK(quietly({"/etc/passwd"}, scratch).status == 126);
    CHECK(fs::is_empty(scratch.path()));
    CHECK(keel({"run"}).status == 2);
    CHECK_CONTAINS(keel({"reprot"}).err, "did you mean \"report\"?");
    CHECK(keel({"report", scratch.path()}).status == 2);
}

TEST_CASE("a misspelt flag gets the nearest of its command's flags") {
    CHECK_CONTAINS(keel({"report", "--jsno", "trace"}).err, "--jsno; did you mean \"--json\"?");
    CHECK_CONTAINS(keel({"run", "--ouput=trace", "--", "true"}).err, "did you mean \"--output\"?");
    CHECK_CONTAINS(keel({"plugin", "new", "x", "--knid", "tracer"}).err,
                   "did you mean \"--kind\"?");
    CHECK_CONTAINS(keel({"report", "--zzzzzzzz", "trace"}).err, "; see keel report --help");
}

TEST_CASE("a signal reaches the program once, whether sent to the launcher or to the group") {
    for (const int sign : {1, -1}) {
        Process launcher({keel_command, "run", "-q", "--", built("recorder"), "signals"});
        REQUIRE(launcher.wait_for_output("waiting"));
        kill(sign * launcher.pid(), SIGUSR1);
        CHECK(launcher.wait().out == "waiting\nreceived 1\n");
    }
}

TEST_CASE("Ctrl-C ends the program, and the launcher still closes and summarises the trace") {
    Process launcher(
        {keel_command, "run", "-p", "", "--", built("recorder"), "ending", "100", "hang"});
    REQUIRE(launcher.wait_for_output("waiting"));
    kill(-launcher.pid(), SIGINT);
    const Result result = launcher.wait();
    CHECK(result.status == 130);
    CHECK_CONTAINS(result.err, "101 events");
    CHECK_CONTAINS(result.err, "trace.pftrace");
}

TEST_CASE("a second run never mixes with the first") {
    const Scratch scratch;
    const Arguments command{"run",   "-p", "", "-o", scratch / "t", "--", built("recorder"),
                            "steps", "1",  "5"};
    REQUIRE(keel(command).status == 0);
    const Result again = keel(command);
    CHECK(again.status == 2);
    CHECK_CONTAINS(again.err, "holds another run");

    write_file(scratch / "keel.toml", "enable = []\n[output]\ndirectory = \"t\"");
    const Result bare = run({built("recorder"), "steps", "1", "6"},
                            {{"LD_PRELOAD", core}, {"KEEL_CONFIG", "keel.toml"}}, scratch.path());
    CHECK(json_report(scratch / "t")["events"] == 5);
    const std::string moved = bare.err.substr(bare.err.rfind(' ') + 1);
    CHECK(json_report(moved.substr(0, moved.size() - 1))["events"] == 6);
}

TEST_CASE("the processes of a script share one trace, wherever they move") {
    const std::string recorder = built("recorder");
    const Trace trace(
        {{"bash", "-c", recorder + " steps 1 2; cd /; " + recorder + " steps 1 3; true"},
         "enable = []",
         either_way()});
    CHECK(trace.report()["processes"].size() == 2);
    CHECK(trace.report()["events"] == 5);
}

TEST_CASE("a process that records nothing gets no file and no thread") {
    const Scratch scratch;
    const Result result = run({"ls", "/proc/self/task"}, {{"LD_PRELOAD", core}}, scratch.path());
    CHECK(lines_in(result.out) == 1);
    CHECK(result.err.empty());
    CHECK(fs::is_empty(scratch.path()));
}

TEST_CASE("keel env does what keel run does") {
    const Scratch scratch;
    write_file(scratch / "it's.toml", "plugin_path = [\"" + built("plugins").string() +
                                          "\"]\nenable = [\"fine\"]\n[output]\ndirectory = \"t\"");
    const Result result = run(
        {"sh", "-c", R"sh(eval "$("$0" env -c "it's.toml")"; echo $TEST_SET_BY_fine; exec true)sh",
         keel_command},
        {}, scratch.path());
    CHECK(result.out == "yes\n");
    CHECK(exported_events(scratch / "t").at(0)["kind"] == "fine.hello");
}

TEST_CASE("the user is told why an idle program left no events") {
    // The sampler is off, since on a busy machine it finds even this program waiting for a core.
    CHECK_CONTAINS(keel({"run", "-p", "markers", "--", "true"}).err,
                   "did nothing that these plugins trace: markers");
}

TEST_CASE("a plugin gets its options and variables, and flags outrank the file") {
    const Trace trace({{"printenv", "TEST_SET_BY_fine"},
                       "[plugins.fine]\ngreeting = \"ciao\"\namount = \"2 MiB\"",
                       either_way()});
    CHECK(trace.result().out == "yes\n");
    CHECK(trace.events("fine.hello").at(0)["args"] ==
          Json{{"greeting", "ciao"}, {"bytes", 2 << 20}});

    const Scratch scratch;
    write_file(scratch / "a.toml",
               "[plugins.fine]\nenabled = false\ngreeting = \"file\"\n[output]\ndirectory = \"x\"");
    keel({"run", "-c", "a.toml", "-s", test_plugins, "-s", "plugins.fine.greeting=12", "-p", "fine",
          "-o", "t", "true"},
         {}, scratch.path());
    CHECK(exported_events(scratch / "t").at(0)["name"] == "12");
}

TEST_CASE("a needed service loads and starts its provider first") {
    const Trace trace({{"true"}, "enable = [\"taker\"]", either_way()});
    REQUIRE(trace.events().size() == 2);
    CHECK(trace.events()[0]["kind"] == "giver.hello");
    CHECK(trace.events()[1]["name"] == "a gift from giver");
}

TEST_CASE("a subscriber hears what a plugin that started before it records as it stops") {
    const Trace trace({{"true"}, R"(enable = ["farewell", "statistics"])"});
    const Json row = trace.report()["statistics"].at(0);
    CHECK(row["kind"] == "farewell.hello");
    CHECK(row["count"] == 1);
}

TEST_CASE("a fault stops keel run with status 2, and under the preload gives one message") {
    const std::vector<std::pair<std::string, std::vector<std::string>>> faults{
        {"[buffer]\nsise = 1", {"keel.toml:3:", "did you mean \"size\"?"}},
        {"[plugins.fone]", {"keel.toml:2:", "did you mean \"fine\"?", "interface 1.2"}},
        {"[plugins.fine]\ngreting = 1", {"keel.toml:3:", "did you mean \"greeting\"?"}},
        {"[plugins.newer-major]", {"newer-major.so", "interface 7.3", "interface 1.2"}},
        {"[plugins.no-entry]", {"no-entry.so", "keel_plugin_entry"}},
        {"[plugins.bad-schema]", {"bad-schema.so", "\"hello\" is invalid"}},
        {"[plugins.misnamed]", {"calls itself \"other\""}},
        {"[plugins.lonely]", {"needs the service test.giver/2", "did you mean \"test.giver/1\"?"}},
        {"[plugins.ping]", {"cycle: ping -> pong -> ping"}},
        {"[plugins.taker]\n[plugins.giver]\nenabled = false", {"giver is switched off"}}};
    const Via via = either_way();
    for (const auto& [config, parts] : faults) {
        const Trace trace({{"sh", "-c", "/bin/echo ran"}, config, via});
        CHECK(trace.result().status == (via == Via::keel_run ? 2 : 0));
        CHECK(trace.result().out == (via == Via::keel_run ? "" : "ran\n"));
        CHECK(lines_in(trace.result().err) == 1);
        for (const std::string& part : parts) CHECK_CONTAINS(trace.result().err, part);
        CHECK_FALSE(fs::exists(trace.directory()));
    }
}

TEST_CASE("a plugin that fails to start is named, and the others go on") {
    const Trace trace({{"true"}, "enable = [\"failing\", \"fine\"]", either_way()});
    CHECK(trace.result().status == 0);
    for (const char* part :
         {"failing.so", "the widget is unplugged", "built for interface 1.2", "with interface 1.2"})
        CHECK_CONTAINS(trace.result().err, part);
    CHECK(trace.events("fine.hello").size() == 1);
    CHECK(trace.report()["complete"] == false);
    CHECK_CONTAINS(trace.report_text(), "failing did not start");
}

TEST_CASE("keel plugins shows what a plugin declared") {
    const Scratch scratch;
    write_file(scratch / "keel.toml", "plugin_path = [\"" + built("plugins").string() + "\"]");
    const Json plugin =
        Json::parse(keel({"plugins", "fine", "--json", "-c", scratch / "keel.toml"}).out);
    CHECK(plugin["version"] == "2.5");
    CHECK(plugin["options"][2]["name"] == "amount");
    CHECK(plugin["events"][0]["kind"] == "fine.hello");
    CHECK(plugin["events"][0]["fields"][1]["unit"] == "bytes");
    CHECK_CONTAINS(keel({"plugins", "-c", scratch / "keel.toml"}).out, "library  ");
    CHECK_CONTAINS(keel({"plugins"}).out, "export-perfetto");
    CHECK_CONTAINS(keel({"doctor"}).out, "clock source");
}

TEST_CASE("every example config loads, and what keel config prints is a config for the same") {
    size_t examples = 0;
    for (const auto& entry : fs::directory_iterator(source_dir() / "config")) {
        INFO(entry.path().string());
        const Result first = keel({"config", "-c", entry.path()});
        REQUIRE_MESSAGE(first.status == 0, first.err);
        const Scratch scratch;
        write_file(scratch / "again.toml", first.out);
        CHECK(keel({"config", "-c", scratch / "again.toml"}).out == first.out);
        ++examples;
    }
    CHECK(examples >= 3);
}

TEST_CASE("reports and exports can be cut by time and kind") {
    const Trace trace({{built("recorder"), "clock"}, "enable = []"});
    const auto start_ns = trace.events().at(0)["begin_ns"].get<int64_t>();
    const auto after = [&](size_t index) {
        // The trace starts a little before its first event; marks are 60 ms apart.
        return std::to_string(trace.events().at(index)["begin_ns"].get<int64_t>() - start_ns +
                              55'000'000) +
               "ns";
    };
    const std::vector<Json> middle =
        parse_lines(keel({"export", trace.directory(), "-f", "jsonl", "-o", "-", "--from", after(0),
                          "--to", after(2)})
                        .out);
    REQUIRE(middle.size() == 2);
    CHECK(middle[0]["args"]["number"] == 1);
    const Result none = keel({"report", trace.directory(), "--json", "--kind", "test.makr"});
    CHECK(Json::parse(none.out)["events"] == 0);
    CHECK_CONTAINS(none.err, "did you mean \"test.mark\"?");
    CHECK_CONTAINS(keel({"report", trace.directory(), "--kind", "test"}).err, "\"test.*\"");
}
