// Keel among other libraries, and in programs that it cannot enter.
#include <unistd.h>

#include "fault_case.hpp"

using namespace faults;

TEST_CASE("Python loads a library that needs a newer libstdc++, and then starts OpenMP by dlopen") {
    const fs::path library = conda_prefix("rocm6") / "lib/libamdhip64.so";
    if (!programs_exist() || !present(library)) return;
    const std::string script =
        "import ctypes, sys; ctypes.CDLL(sys.argv[1]); ctypes.CDLL(sys.argv[2]).make_regions(3)";
    CHECK(
        compare_and_count({{"/usr/bin/python3", "-c", script, library, built("libfaults-work.so")}},
                          Tracer::keel_run)
            .complete);
}

TEST_CASE("a program with the old string ABI throws and prints as usual") {
    if (!programs_exist()) return;
    CHECK(compare_and_count({{built("faults-old-strings")}}, each_tracer()).complete);
}

TEST_CASE("a runtime may start in a library's constructor, and work in its destructor") {
    if (!programs_exist()) return;
    const ReportedTotals account = compare_and_count(
        {.program = scenario("marks"), .env = {{"FAULTS_EARLY_AND_LATE", "1"}}}, each_tracer());
    CHECK(account.written.regions == 4);
    CHECK(account.complete);
}

TEST_CASE("the user's own LD_PRELOAD stays, and comes before Keel") {
    if (!programs_exist()) return;
    const FaultCase preloaded{
        .program = {"sh", "-c", R"(echo "$LD_PRELOAD" | sed 's/work.so.*//'; exec "$0" marks)",
                    built("faults")},
        .env = {{"LD_PRELOAD", built("libfaults-work.so")}}};
    CHECK(compare_and_count(preloaded, each_tracer()).complete);
}

TEST_CASE("a second copy of Keel stays out of the way") {
    if (!programs_exist()) return;
    const Scratch scratch;
    fs::copy(build_dir() / "lib/libkeel.so", scratch / "libkeel.so");
    const std::string script = R"([ -z "$KEEL_RUN" ] || LD_PRELOAD="$LD_PRELOAD $0"; exec "$@")";
    const FaultCase twice{{"sh", "-c", script, scratch / "libkeel.so", built("faults"), "marks"}};
    CHECK(compare_and_count(twice, each_tracer()).processes == 1);
}

TEST_CASE("keel run under keel run records once, in the inner trace") {
    if (!programs_exist()) return;
    const FaultCase nested{.program = scenario("marks", 5),
                           .script = "'" + (build_dir() / "bin/keel").string() +
                                     "' run -q -f none -o outer -- \"$@\""};
    CHECK(compare_and_count(nested, Tracer::keel_run).complete);
}

TEST_CASE("a program's own allocator gets no call from Keel's thread, and none for an event") {
    if (!programs_exist()) return;
    CHECK(compare_and_count({{built("faults-own-allocator")}}, each_tracer()).complete);
}

TEST_CASE("a program built with AddressSanitizer starts, and finds no leak of Keel's") {
    if (!programs_exist()) return;
    CHECK(
        compare_and_count({{built("faults-asan"), "marks", "100000"}}, Tracer::keel_run).complete);
}

TEST_CASE("a static or setuid program runs, and the user is told why it left no events") {
    if (!programs_exist()) return;
    const Result statically = keel({"run", "--", built("faults-static")});
    CHECK(statically.status == 0);
    CHECK_CONTAINS(statically.err, "is linked statically");

    const Scratch scratch;
    fs::path program = "/usr/bin/mount";
    if (geteuid() == 0) {
        fs::copy(program, scratch / "mount");
        program = scratch / "mount";
        if (chown(program.c_str(), 65534, 65534) != 0) return skip("there is no other user");
        fs::permissions(program, fs::perms::set_uid, fs::perm_options::add);
    }
    if ((fs::status(program).permissions() & fs::perms::set_uid) == fs::perms::none)
        return skip("no setuid program to be had");
    const Result setuid = keel({"run", "--", program, "--version"});
    CHECK(setuid.status == 0);
    CHECK(setuid.out == run({program, "--version"}).out);
    CHECK_CONTAINS(setuid.err, "setuid");
}
