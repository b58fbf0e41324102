// Keel among other libraries, and on storage that fails. Every default plugin is on.
#include <csignal>
#include <testing/traces.hpp>

#include "counts.hpp"

using namespace testing;

namespace {

const std::string keel_command = build_dir() / "bin/keel";

}  // namespace

TEST_CASE("regions in a library's constructor and destructor are recorded") {
    if (!present(built("libearly.so"))) return;
    const Trace trace(
        {{"sh", "-c", "LD_PRELOAD=\"$LD_PRELOAD $0\" exec true", built("libearly.so")},
         "",
         either_way()});
    CHECK(trace.result().status == 0);
    CHECK(trace.events("ompt.parallel").size() == 2);
    CHECK(trace.report()["complete"] == true);
}

TEST_CASE("the user's own LD_PRELOAD stays, and stays first") {
    const Result result =
        keel({"run", "-q", "--", "printenv", "LD_PRELOAD"}, {{"LD_PRELOAD", "libm.so.6"}});
    CHECK(result.out.starts_with("libm.so.6:"));
}

TEST_CASE("Python can still load a library that needs a newer libstdc++") {
    const fs::path library = conda_prefix("rocm6") / "lib/libamdhip64.so";
    if (!present(library)) return;
    const Trace trace({{"/usr/bin/python3", "-c",
                        "import ctypes, sys; ctypes.CDLL(sys.argv[1]); print('loaded')", library},
                       "",
                       either_way()});
    CHECK_MESSAGE(trace.result().out == "loaded\n", trace.result().err);
}

TEST_CASE("a full disk costs counted events, not the program") {
    const Scratch scratch;
    fs::create_directory(scratch / "disk");
    if (run({"unshare", "-rm", "true"}).status != 0) return skip("no mount namespace to be had");
    const Result result =
        run({"unshare", "-rm", "sh", "-c", R"(mount -t tmpfs -o size=1m none disk &&
        "$0" run -q -s buffer.size=256KiB -o disk/t -- "$1" steps 1 100000; echo $?; cp -r disk/t t)",
             keel_command, built("recorder")},
            {}, scratch.path());
    CHECK(result.out == "0\n");
    const Json report = json_report(scratch / "t");
    CHECK(report["lost"] > 0);
    CHECK(count_of(report, "test.step") + report["lost"].get<uint64_t>() == 100000);
    CHECK(report["complete"] == false);
}

TEST_CASE("a trace directory that is deleted leaves the exit status alone") {
    const Scratch scratch;
    Process launcher(
        {keel_command, "run", "-o", scratch / "t", "--", built("recorder"), "signals"});
    REQUIRE(launcher.wait_for_output("waiting"));
    fs::remove_all(scratch / "t");
    kill(launcher.pid(), SIGUSR1);
    const Result result = launcher.wait();
    CHECK(result.status == 0);
    CHECK(result.out == "waiting\nreceived 1\n");
    CHECK_CONTAINS(result.err, scratch / "t");
}

TEST_CASE("trace files follow the umask and hold no environment") {
    const Scratch scratch;
    const Result result = run({"sh", "-c", R"(umask 077; "$0" run -q -o "my trace" -- "$1" steps 1 5
        find "my trace" -perm /077; grep -rl hunter2 "my trace")",
                               keel_command, built("recorder")},
                              {{"SECRET", "hunter2"}}, scratch.path());
    CHECK(result.out == "");
    CHECK(count_of(json_report(scratch / "my trace"), "test.step") == 5);
}

TEST_CASE("a buffer in a folder of its own is collected from there") {
    const Scratch local;
    const Trace trace({{built("recorder"), "ending", "50", "kill"},
                       "buffer.directory = \"" + local.path().string() + "\""});
    CHECK(fs::is_empty(local.path()));
    CHECK(count_of(trace.report(), "test.step") == 50);
}
