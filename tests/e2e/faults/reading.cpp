// Reading a trace, or a copy of it, never changes what it holds.
#include <testing/traces.hpp>

#include "fault_case.hpp"

using namespace faults;

namespace {

uint64_t marks_in(const fs::path& trace) {
    uint64_t marks = 0;
    for (const Json& event : exported_events(trace)) marks += event["kind"] == "marker.mark";
    return marks;
}

}  // namespace

TEST_CASE("reading or collecting a copy of a killed trace leaves the original whole") {
    if (!programs_exist()) return;
    for (const char* how : {"-r", "-rl", "-rs"}) {
        CAPTURE(how);
        ProgramRun attempt({footprint("kill", 1000)}, Tracer::preload);
        attempt.result();
        REQUIRE(run({"cp", how, attempt.trace(), attempt.file("copy")}).status == 0);
        CHECK(marks_in(attempt.file("copy")) == 1000);
        testing::keel({"collect", attempt.file("copy")});
        CHECK(marks_in(attempt.trace()) == 1000);
        CHECK(attempt.account().complete);
        if (std::string(how) != "-r") continue;
        CHECK(marks_in(attempt.file("copy")) == 1000);
        CHECK(fs::is_empty(attempt.node_local()));
    }
}

TEST_CASE("a killed trace that was renamed still owns its buffer") {
    if (!programs_exist()) return;
    ProgramRun attempt({footprint("kill", 1000)}, Tracer::preload);
    attempt.result();
    fs::rename(attempt.trace(), attempt.file("moved"));
    CHECK(marks_in(attempt.file("moved")) == 1000);
    CHECK(fs::is_empty(attempt.node_local()));
}

TEST_CASE("a running program whose buffer has lost its lock keeps its trace") {
    if (!programs_exist()) return;
    Arguments in_container;
    SUBCASE("beside the reader") {}
    SUBCASE("with pids of its own") {
        if (run({"unshare", "-rpf", "--mount-proc", "true"}).status != 0)
            return skip("no mount namespace to be had");
        in_container = {"unshare", "-rpf", "--mount-proc"};
    }
    const auto read_it = [](ProgramRun& it) {
        CHECK_CONTAINS(it.account().gaps, "still running");
        testing::keel({"collect", it.trace()});
        it.go();
    };
    FaultCase fault_case{
        .program = footprint("wait", 20000), .env = stalling(), .meanwhile = read_it};
    fault_case.env["FAULTS_NO_LOCKS"] = "1";
    fault_case.program.insert(fault_case.program.begin(), in_container.begin(), in_container.end());
    ProgramRun attempt(fault_case, Tracer::preload);
    CHECK(attempt.result().err == "");
    CHECK(attempt.account().written.marks == 40000);
    CHECK(attempt.account().complete);
}

TEST_CASE("on overlayfs a running program's trace can be read, and a killed one's is collected") {
    if (!programs_exist()) return;
    const Scratch scratch;
    const std::string script = R"(
        mkdir disk && mount -t tmpfs none disk && cd disk && mkdir lower upper work root &&
        mount -t overlay -o lowerdir=lower,upperdir=upper,workdir=work none root && cd root || exit 77
        mkfifo said
        "$0" run -q -f none -o t -- "$1" wait 20000 >said &
        read -r line <said
        "$0" report t >/dev/null; touch go; wait
        "$0" run -q -f none -o killed -- "$1" kill 1000
        find . -name '*.pool'; cp -r t killed "$2")";
    const Result result = run({"unshare", "-rm", "sh", "-c", script, build_dir() / "bin/keel",
                               built("faults-footprint"), scratch.path()},
                              {}, scratch.path());
    if (result.status == 77 || contains(result.err, "unshare:"))
        return skip("no mount namespace to be had with overlayfs");
    CHECK(result.out == "");
    CHECK(marks_in(scratch / "t") == 40000);
    CHECK(json_report(scratch / "t")["complete"] == true);
    CHECK(marks_in(scratch / "killed") == 1000);
}

TEST_CASE("a process is read whatever its host is called") {
    if (!programs_exist()) return;
    ProgramRun attempt({{built("faults-confined"), "1000"}}, Tracer::keel_run);
    attempt.result();
    for (const std::string prefix : {".", "._"}) {
        for (const fs::path& file :
             std::vector<fs::path>(fs::directory_iterator(attempt.trace()), {}))
            if (file.extension() == ".meta" || file.extension() == ".log")
                fs::rename(file, attempt.trace() / (prefix + file.filename().string()));
        CHECK(marks_in(attempt.trace()) == 1000);
    }
}

TEST_CASE("files that users and other systems leave in a trace are ignored") {
    if (!programs_exist()) return;
    ProgramRun attempt({{built("faults-confined"), "1000"}}, Tracer::keel_run);
    attempt.result();
    const Json before = json_report(attempt.trace());
    const std::vector<fs::path> files(fs::directory_iterator(attempt.trace()), {});
    for (const fs::path& file : files) {
        const std::string stem = file.stem();
        const std::string suffix = file.extension();
        write_file(attempt.trace() / ("._" + stem + suffix), std::string("\0\5\26\7", 4));
        for (const std::string& name : {stem + " copy" + suffix, stem + suffix + "~"})
            fs::copy(file, attempt.trace() / name);
    }
    for (const char* suffix : {".meta", ".log", ".pool", ".symbols", ".unrecorded"})
        write_file(attempt.trace() / (std::string("notes") + suffix), "mine");
    CHECK(json_report(attempt.trace()) == before);
    CHECK(testing::keel({"collect", attempt.trace()}).status == 0);
    CHECK(read_file(attempt.trace() / "notes.meta") == "mine");
    CHECK(read_file(attempt.trace() / "notes.pool") == "mine");
}
