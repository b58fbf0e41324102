// Settings as people type them: in another letter case, with "~", or with a typo in a pattern.
#include <testing/traces.hpp>

using namespace testing;

namespace {

const Arguments two_steps{built("recorder"), "steps", "1", "2"};

Result config_with(const Arguments& assignments, const Environment& env = {}) {
    Arguments words{"config"};
    for (const std::string& assignment : assignments) words.insert(words.end(), {"-s", assignment});
    return keel(words, env);
}

}  // namespace

TEST_CASE("a choice is accepted in any letter case, and printed as it is declared") {
    const Result result = config_with(
        {"buffer.when_full=DROP", "log.level=Error", "output.formats=JSONL,Csv",
         "plugins.ompt.categories=Regions,TASKS", "plugins.ompt.replace_libgomp=False",
         "plugins.agent-topology.detail=LINKS", "plugins.hip-tracer.api=DEFAULT,hipX*"});
    CHECK(result.err == "");
    for (const char* line :
         {R"(when_full = "drop")", R"(level = "error")", R"(formats = ["jsonl", "csv"])",
          R"(categories = ["regions", "tasks"])", "replace_libgomp = false", R"(detail = "links")",
          R"(api = ["default", "hipX*"])"})
        CHECK_CONTAINS(result.out, line);
    CHECK_CONTAINS(config_with({"buffer.when_full=DORP"}).err, R"(did you mean "drop"?)");
    CHECK_CONTAINS(config_with({"output.formats=JSNOL"}).err, R"(did you mean "jsonl"?)");
}

TEST_CASE("a run acts on a choice in another letter case") {
    const Trace trace({{built("recorder"), "steps", "1", "100000"},
                       "[buffer]\nsize = '64KiB'\nwhen_full = 'WAIT'",
                       either_way()});
    CHECK(trace.report()["events"] >= 100'000);  // any policy but "wait" would lose some

    const Scratch scratch;
    CHECK(keel({"run", "-f", "JSONL", "-o", scratch / "a", "--", "true"}).status == 0);
    CHECK(fs::exists(scratch / "a/trace.jsonl"));
    CHECK(keel({"run", "-f", "None", "-o", scratch / "b", "--", "true"}).status == 0);
}

TEST_CASE("a path that starts with a tilde is in the home folder") {
    const Scratch scratch;
    const fs::path home = scratch / "my {home}";
    const fs::path work = scratch / "work";
    fs::create_directories(home / "plugins");
    fs::copy(built("plugins/fine.so"), home / "plugins");
    write_file(work / "k.toml",
               "plugin_path = ['~/plugins']\noutput.directory = '~/traces/{program}'\n"
               "output.formats = []\nbuffer.directory = '~'\n[plugins.fine]\n");
    std::string script = R"("$0" run -c k.toml -- "$@")";
    SUBCASE("under keel run") {}
    SUBCASE("under keel env") { script = R"sh(eval "$("$0" env -c k.toml)"; exec "$@")sh"; }
    SUBCASE("under a bare preload") {
        script = R"(KEEL_CONFIG=k.toml LD_PRELOAD="$LD_PRELOAD ${0%bin/keel}lib/libkeel.so" "$@")";
    }
    const Result result =
        run({"sh", "-c", script, build_dir() / "bin/keel", "/bin/true"}, {{"HOME", home}}, work);
    REQUIRE_MESSAGE(result.status == 0, result.err);
    CHECK(exported_events(home / "traces/true").at(0)["kind"] == "fine.hello");
    CHECK(json_report(home / "traces/true")["notices"].empty());  // buffer.directory was usable
    CHECK(std::distance(fs::directory_iterator(work), {}) == 1);
}

TEST_CASE("a tilde means the home folder only where a shell would take it so") {
    const auto printed = [](const std::string& path) {
        return config_with({"buffer.directory=" + path}, {{"HOME", "/h"}}).out;
    };
    CHECK_CONTAINS(printed("~/x"), "directory = \"/h/x\"");
    CHECK_CONTAINS(printed("~root/x"), "directory = \"/root/x\"");
    CHECK_CONTAINS(printed("/a/~/x"), "directory = \"/a/~/x\"");
    CHECK_CONTAINS(printed("./~"), "/~\"");
    CHECK_CONTAINS(printed("~no-such-user/x"), "/~no-such-user/x\"");
}

TEST_CASE("an include list of nothing but typos is refused before the program starts") {
    const Scratch scratch;
    for (const auto& [config, meant] : std::map<std::string, std::string>{
             {"events.include = ['marker.rnage']", "marker.range"},
             {"events.include = ['marker']", "marker.*"},
             {"events.include = ['hip.apj:hipMemcpy*']", "hip.api:hipMemcpy*"},
             {"plugins.statistics.include = ['marker.makr']", "marker.mark"}}) {
        write_file(scratch / "k.toml", config);
        for (const Arguments& command :
             {Arguments{"run", "-c", "k.toml", "--", "echo", "ran"},
              Arguments{"env", "-c", "k.toml"}, Arguments{"config", "-c", "k.toml"}}) {
            const Result result = keel(command, {}, scratch.path());
            CHECK(result.status == 2);
            CHECK(result.out == "");
            CHECK_CONTAINS(result.err, "k.toml:1: ");
            CHECK_CONTAINS(result.err, "did you mean \"" + meant + "\"?");
        }
    }
}

TEST_CASE("any other pattern that matches nothing gives a warning") {
    const std::string own_plugins = "plugin_path=" + built("plugins").string();
    for (const auto& [assignments, warning] : std::map<Arguments, std::string>{
             {{"events.include=marker.mark,marker.rnage"}, R"(did you mean "marker.range"?)"},
             {{"events.exclude=marker.rnage"}, R"(did you mean "marker.range"?)"},
             {{"events.include=markr.*"}, R"(did you mean "marker.*"?)"},
             {{"events.include=*.rnage"}, R"(did you mean "*.range"?)"},
             {{"events.include=marker.range:solve"}, "the name of a schema"},
             {{"events.include=marker.*", "enable=recording"}, "markers, which is off"},
             {{"events.include=marker.rnage", "plugins.statistics.enabled=true"}, "did you mean"},
             {{"events.include=fine.helo", own_plugins, "enable=fine"}, R"("fine.hello"?)"}}) {
        const Result result = config_with(assignments);
        CHECK(result.status == 0);
        CHECK_CONTAINS(result.err, warning);
    }
}

TEST_CASE("right patterns give no warning, and a program's own kinds are still recorded") {
    const Result result =
        config_with({"events.include=*,marker.*,*.api,marker.m[a-z]rk,hip.api:hipMemcpy*,*Memcpy*",
                     "events.exclude=marker.range:range,statistics.*"});
    CHECK(result.status == 0);
    CHECK(result.err == "");

    const Trace trace({two_steps, "events.include = ['test.step']"});
    CHECK(trace.events("test.step").size() == 2);
    CHECK_CONTAINS(trace.result().err, "only if one is declared at run time");
}

TEST_CASE("valgrind finds no leak in a program that has none") {
    if (!present("/usr/bin/valgrind")) return;
    const Trace trace({.program = {"/usr/bin/valgrind", "-q", "--leak-check=full",
                                   "--error-exitcode=9", "/bin/true"},
                       .via = either_way()});
    CHECK_MESSAGE(trace.result().status == 0, trace.result().err);
}
