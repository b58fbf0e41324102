// Tools that libomp finds by itself, and runtimes that differ from libomp.
#include "common.hpp"

using namespace testing;

TEST_CASE("Archer still explains OpenMP to ThreadSanitizer, and a true race is still found") {
    if (!present(built("omp-races")) || !present(LLVM_LIB_DIR "/libarcher.so")) return;
    const Via via = either_way();
    const Environment env{{"LD_LIBRARY_PATH", LLVM_LIB_DIR},
                          {"TSAN_OPTIONS", "ignore_noninstrumented_modules=1"}};
    const Trace sound({{built("omp-races")}, "", via, env});
    CHECK_MESSAGE(sound.result().status == 0, sound.result().err);
    CHECK(sound.events("ompt.mutex_acquired").size() == 4);

    const Trace racy({{built("omp-races"), "racy"}, "", via, env});
    CHECK(racy.result().status == 66);
    CHECK_CONTAINS(racy.result().err, "data race");
}

TEST_CASE("any tool in Archer's place on the runtime's path still runs") {
    if (!present(built("omp-load"))) return;
    const Scratch scratch;
    fs::create_symlink(built("libomp-guest.so"), scratch / "libarcher.so");
    const Environment env{{"LD_LIBRARY_PATH", scratch.path()}};
    const Arguments program{built("omp-load"), "regions", "2", "3"};
    REQUIRE(contains(run(program, env).out, "guest: wrong=0 regions=3"));
    const Trace trace({program, "", Via::keel_run, env});
    CHECK_CONTAINS(trace.result().out, "guest: wrong=0 regions=3");
    CHECK(trace.events("ompt.parallel").size() == 3);
}

TEST_CASE("a tool that a privately opened library links still runs") {
    if (!present(built("libomp-linked-tool.so"))) return;
    const Arguments program{"python3", "-c",
                            "import ctypes, sys; ctypes.CDLL(sys.argv[1]).main(1, 0)",
                            built("libomp-linked-tool.so")};
    const Result alone = run(program);
    REQUIRE(contains(alone.out, "guest: wrong=0 regions=3"));
    const Trace trace({program});
    CHECK_CONTAINS(trace.result().out, "guest: wrong=0 regions=3");
    CHECK(trace.events("ompt.parallel").size() == 3);
}

TEST_CASE("the user is told which events a runtime does not report") {
    CHECK_CONTAINS(Trace({{built("omp-other-runtime")}}).report_text(), "of them: barriers\n");
    if (!present(built("omp-load"))) return;
    const Trace whole(
        {{built("omp-load"), "regions", "2", "1"}, "[plugins.ompt]\ncategories = [\"all\"]"});
    CHECK_FALSE(contains(whole.report_text(), "does not report"));
}

TEST_CASE("the runtime learns the numbers that a tool with the older callbacks was given") {
    const Trace trace({.program = {built("omp-other-runtime")},
                       .env = {{"OMP_TOOL_LIBRARIES", built("libomp-guest.so")}}});
    CHECK(printed(trace, "kernel") > 0);
    CHECK(printed(trace, "copy") > printed(trace, "kernel"));
}

TEST_CASE("an OpenMP callback takes at most 2 KiB of the caller's stack") {
    const long bytes = printed(Trace({{built("omp-other-runtime")}}), "stack");
    CHECK(bytes > 0);
    CHECK(bytes <= 2048);
}
