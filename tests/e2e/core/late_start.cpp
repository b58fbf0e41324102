// A process loads its plugins only once it may need them: see keel/ext/late_start.h.
#include <testing/traces.hpp>

using namespace testing;

namespace {

const std::string program = built("late-starter");

/// The output of the program, as a child of a shell that runs `script` first.
std::string output_of(const std::string& steps, Via via, const std::string& config = {},
                      const std::string& script = ":") {
    const Trace trace({{"sh", "-c", script + "; exec " + program + " " + steps}, config, via});
    CHECK(trace.result().status == 0);
    return trace.result().out;
}

}  // namespace

TEST_CASE("a process loads no plugin until its first dlopen") {
    CHECK(output_of("show dlopen show", either_way()) == "no plugins\nplugins\n");
}

TEST_CASE("keel env lets processes start late") {
    const Scratch scratch;
    const std::string script = R"sh(eval "$("$0" env)"; "$1" show dlopen show)sh";
    const Result result =
        run({"sh", "-c", script, build_dir() / "bin/keel", program}, {}, scratch.path());
    CHECK(result.out == "no plugins\nplugins\n");
}

TEST_CASE("plugins that start late record, also in a forked child") {
    for (const std::string steps : {"mark", "dlopen mark", "fork mark"}) {
        CAPTURE(steps);
        const Trace trace({{"sh", "-c", "exec " + program + " show " + steps}});
        CHECK(trace.result().out == "no plugins\n");
        CHECK(trace.events("marker.mark").size() == (steps == "fork mark" ? 2 : 1));
        CHECK(trace.report()["complete"] == true);
    }
}

TEST_CASE("a child that is forked during a late start runs, and records or says that it cannot") {
    const Trace trace({{"sh", "-c", "exec " + program + " fork-while-loading"}});
    CHECK(trace.result().out.starts_with("0 of "));
    if (contains(trace.result().err, "forked while another thread loaded the plugins"))
        CHECK(trace.report()["complete"] == false);
    else
        CHECK_FALSE(trace.events("marker.mark").empty());
}

TEST_CASE("dlopen still searches the RUNPATH of its caller, and reports its own errors") {
    CHECK(output_of("dlopen-by-runpath dlopen-missing", Via::keel_run) == "found\nmissing.so\n");
}

TEST_CASE("plugins start before main if one of them needs that") {
    const Via via = either_way();
    const std::string with_other_plugin = output_of("show", via, "[plugins.fine]\n");
    CHECK_CONTAINS(with_other_plugin, "plugins\n");
    CHECK_FALSE(contains(with_other_plugin, "no plugins"));
    CHECK(output_of("show", via, "plugins.recording.delay = \"1s\"\n") == "plugins\n");
}

TEST_CASE("plugins start before main if a script has changed a variable that they need") {
    CHECK(output_of("show", either_way(), {}, "export KOKKOS_TOOLS_LIBS=/their/tool.so") ==
          "plugins\n");
}

TEST_CASE("plugins start before main in a program that has markers") {
    const Trace trace({{"sh", "-c", "exec " + built("early-starter").string() + " show"}});
    CHECK(trace.result().out == "plugins\n");
}

TEST_CASE("a config that is changed after keel env is checked again by each process") {
    const Scratch scratch;
    write_file(scratch / "keel.toml", "[plugins.recording]\nrepeat = 1\n");
    const std::string script =
        R"sh(eval "$("$0" env -c keel.toml)"; echo 'repaet = 2' >>keel.toml; /bin/true)sh";
    const Result result = run({"sh", "-c", script, build_dir() / "bin/keel"}, {}, scratch.path());
    CHECK_CONTAINS(result.err, "did you mean");
    CHECK_CONTAINS(result.err, "the program runs untraced");
}

TEST_CASE("a process that can no longer load its plugins says so only if it would have recorded") {
    const Trace idle({{program, "use-up-descriptors", "dlopen"}});
    CHECK_FALSE(contains(idle.result().err, "untraced"));

    const Trace busy({{program, "use-up-descriptors", "mark"}});
    CHECK(busy.result().status == 0);
    CHECK_CONTAINS(busy.result().err, "cannot load the plugins");
    CHECK(busy.report()["complete"] == false);
}
