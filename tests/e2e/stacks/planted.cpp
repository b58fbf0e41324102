// With no flag, marker or rebuild, a finding names the line of each planted cause.
#include "planted.hpp"

#include "../mpi/launchers.hpp"

using namespace testing;

namespace {

Json report_for(const std::string& program, const std::string& name) {
    return sampled({built(program), name}).report();
}

Json python_report(const std::string& name, const std::string& interpreter = python) {
    return sampled({interpreter, planted_source("planted.py"), name}).report();
}

}  // namespace

TEST_CASE(
    "C: a hot loop is named with its caller, and has the CPU time that the program measured") {
    const Json report = report_for("planted-c", "crunch");
    const Json finding = check_names(report, "hot_function", line_of("planted.c", "crunch"));
    CHECK_CONTAINS(finding["where"], "called from main (" + line_of("planted.c", "main") + ")");
    CHECK(report["functions"][0]["function"] == "crunch");
    CHECK(total_of(report["sampled_programs"], "program", "planted-c", "running_ns") ==
          doctest::Approx(0.6e9).epsilon(0.25));
    CHECK(report["user_ns"].get<double>() + report["system_ns"].get<double>() >= 0.6e9);
    CHECK(report["peak_memory_bytes"] > 1'000'000);
    CHECK(report["sampled_programs"][0]["whole_fraction"] > 0.8);
}

TEST_CASE("C: an inlined function appears, in every form of debug information") {
    for (const std::string form : {"", "-O0", "-split", "-zstd", "-clang"}) {
        CAPTURE(form);
        if (!present(built("planted-c" + form))) return;
        const Json report = report_for("planted-c" + form, "inlined");
        const Json finding = check_names(report, "hot_function", line_of("planted.c", "inlined"));
        CHECK_CONTAINS(finding["where"],
                       "called from relax (" + line_of("planted.c", "relax") + ")");
        const Json& functions = report["functions"];
        CHECK(functions[0]["function"] == "smooth");
        CHECK(total_of(functions, "function", "relax", "with_inlined_ns") >=
              functions[0]["self_ns"]);
    }
}

TEST_CASE("C: a program built without -g gets the names of its functions, and a hint") {
    const Json report = report_for("planted-c-bare", "crunch");
    check_names(report, "hot_function", "crunch (planted-c-bare");
    CHECK_CONTAINS(report["notices"].dump(),
                   "planted-c-bare has no line information; build it with -g");
}

TEST_CASE("an installed program with no names goes by its own, and not by the C library's start") {
    const Json report = sampled({"sh", "-c", "seq 5000000 | gzip -9 > /dev/null"}).report();
    CHECK(findings_of(report).at(0)["where"] == "gzip");
}

TEST_CASE("C: a sleep is named, also where frames need the pointer that the kernel does not tell") {
    for (const char* program : {"planted-c", "planted-c-O0"}) {
        const Json report = report_for(program, "sleep");
        const std::string line = line_of("planted.c", "sleep");
        const Json finding = check_names(report, "blocking_line", line);
        CHECK(finding["what"] == "the program makes no progress while it sleeps");
        CHECK_CONTAINS(finding["where"], "called from main");
        CHECK(total_of(report["lines"], "location", line, "blocked_ns") > 0.5e9);
    }
}

TEST_CASE("C: a wait for a lock or a pipe says what the other side was doing") {
    const Json lock = check_names(report_for("planted-c", "lock"), "waiting_for_workers",
                                  line_of("planted.c", "holder"));
    CHECK(lock["what"] == "the main thread waits for a worker thread, which sleeps");
    CHECK_CONTAINS(lock["where"], line_of("planted.c", "lock"));

    const Json pipe = check_names(report_for("planted-c", "pipe"), "waiting_for_workers",
                                  line_of("planted.c", "crunch"));
    CHECK(pipe["what"] == "the main thread waits for a worker process, which computes");
    CHECK_CONTAINS(pipe["where"], line_of("planted.c", "pipe"));
}

TEST_CASE("C: a join names the thread that it waits for, and not one that sleeps beside it") {
    const Json finding = check_names(report_for("planted-c", "join"), "waiting_for_workers",
                                     line_of("planted.c", "joined"));
    CHECK(finding["where"].get<std::string>().starts_with("fetch ("));
}

TEST_CASE("C: threads that are bound to one core are found") {
    const Json finding = check_names(report_for("planted-c", "one-core"), "waiting_for_core",
                                     line_of("planted.c", "crunch"));
    CHECK(finding["what"] ==
          "3 busy threads are bound to the same core, so only one can run at a time");
}

TEST_CASE("C++: time in the standard library goes to the line that called it") {
    const Json sort = check_names(report_for("planted-cpp", "sort"), "hot_function",
                                  line_of("planted.cpp", "sort"));
    CHECK(sort["what"] == "the program spends this time computing in mesh::Grid<float>::reorder");
    CHECK_CONTAINS(sort["where"], "in its call of std::sort");
    check_names(report_for("planted-cpp", "future"), "waiting_for_workers",
                line_of("planted.cpp", "future"));
}

TEST_CASE("Fortran: a hot loop, a sleep and serial code are named") {
    if (!present(built("planted-gfortran"))) return;
    const std::string advect = line_of("planted.f90", "advect");
    CHECK_CONTAINS(
        check_names(report_for("planted-gfortran", "hot"), "hot_function", advect)["where"],
        "fluid::advect");
    check_names(report_for("planted-gfortran", "sleep"), "blocking_line",
                line_of("planted.f90", "sleep"));
    const Trace serial =
        sampled({built("planted-gfortran"), "serial"}, "[plugins.ompt]\nreplace_libgomp = true\n");
    CHECK_CONTAINS(check_names(serial.report(), "serial", advect)["where"], "; after ");
}

TEST_CASE("Fortran: spinning at one of libgomp's barriers is not the program's computing") {
    if (!present(built("planted-gfortran"))) return;
    const Trace trace({.program = {built("planted-gfortran"), "spin"},
                       .config = usual_sampling(),
                       .env = {{"OMP_WAIT_POLICY", "active"}}});
    const Json finding = findings_of(trace.report()).at(0);
    CHECK_CONTAINS(finding["what"], "inside GCC's OpenMP runtime");
    CHECK_CONTAINS(finding["where"], "planted.f90:");
}

TEST_CASE("Python: a hot line, a collection, a sleep and a command are named") {
    check_names(python_report("crunch"), "hot_function", line_of("planted.py", "crunch"));
    check_names(python_report("collect"), "hot_function", line_of("planted.py", "collect"));
    check_names(python_report("sleep"), "blocking_line", line_of("planted.py", "sleep"));
    CHECK_CONTAINS(check_names(python_report("shell"), "waiting_for_workers",
                               line_of("planted.py", "shell"))["where"],
                   " in sleep");
}

TEST_CASE("Python: what a library imports for a line counts as an import") {
    const Json finding =
        check_names(python_report("import"), "hot_function", line_of("planted.py", "import"));
    CHECK(finding["what"] == "Python imports modules, which is a one-time cost at start-up");
    CHECK_CONTAINS(finding["where"], "in its call of reload");
}

TEST_CASE("Python: a wait for a pool or a loader says what the workers were doing") {
    const Json pool =
        check_names(python_report("pool"), "waiting_for_workers", line_of("planted.py", "crunch"));
    CHECK_CONTAINS(pool["where"], "while pool (" + line_of("planted.py", "pool"));
    // The workers were forked below that line, but it has not called their code.
    CHECK(!contains(pool["where"], "called from"));
    const Json loader = check_names(python_report("loader"), "waiting_for_workers",
                                    line_of("planted.py", "loader"));
    CHECK_CONTAINS(loader["where"], line_of("planted.py", "consumer"));
}

TEST_CASE("Python: each version from 3.9 to 3.14 is sampled, on all its threads") {
    for (const std::string version : {"3.9", "3.10", "3.11", "3.12", "3.13", "3.14"}) {
        CAPTURE(version);
        const fs::path interpreter = conda_prefix("python" + version) / "bin/python";
        if (!present(interpreter)) return;
        check_names(python_report("crunch", interpreter), "hot_function",
                    line_of("planted.py", "crunch"));
        check_names(python_report("loader", interpreter), "waiting_for_workers",
                    line_of("planted.py", "loader"));
    }
}

TEST_CASE("Python: an unknown version gets a notice and native frames") {
    const fs::path interpreter = conda_prefix("python3.8") / "bin/python";
    if (!present(interpreter)) return;
    const Json report = python_report("crunch", interpreter);
    CHECK_CONTAINS(report["notices"].dump(), "a Python before 3.9, whose stacks Keel cannot read");
    CHECK(total_of(report["functions"], "function", "_PyEval_EvalFrameDefault", "total_ns") >
          0.3e9);
}

TEST_CASE("OpenMP: a worker's stack continues into the code that began its region") {
    for (const char* program : {"planted-openmp", "planted-openmp-gcc"}) {
        if (!present(built(program))) return;
        const Json report =
            sampled({built(program)}, "[plugins.ompt]\nreplace_libgomp = true\n").report();
        check_names(report, "imbalance", line_of("planted_openmp.c", "region"));
        const Trace passive(
            {.program = {built(program)},
             .config = usual_sampling() + "[plugins.ompt]\nreplace_libgomp = true\n",
             .env = {{"KMP_BLOCKTIME", "0"}}});
        const Json lines = passive.report()["lines"];
        const auto total_at = [&](const char* mark) {
            return total_of(lines, "location", line_of("planted_openmp.c", mark), "total_ns");
        };
        CHECK(total_at("first") > 0.15e9);
        CHECK(total_at("second") > 2 * total_at("first"));
        CHECK(total_at("first") + total_at("second") >= total_at("crunch"));
    }
}

TEST_CASE("a script's step that only waits is found beside a step that records events") {
    if (!present(built("planted-openmp"))) return;
    // The filter computes for about a sixth of its life, and waits at the pipe for the rest.
    const std::string filter =
        "import sys, time\nwhile time.process_time() < 0.3: pass\nsys.stdin.read()";
    // A busy machine stretches the first step, so the second repeats to keep its share of the run.
    const std::string script = R"({ "$0"; "$0"; "$0"; } | "$1" -c "$3"
        for ((left = SECONDS; left >= 0; left -= 4)); do "$1" "$2" sleep; done)";
    const Json report = sampled({"bash", "-c", script, built("planted-openmp"), python,
                                 planted_source("planted.py"), filter})
                            .report();
    const std::string findings = report["findings"].dump();
    CHECK_CONTAINS(findings, line_of("planted.py", "sleep"));
    CHECK_CONTAINS(findings, line_of("planted_openmp.c", "region"));
    CHECK_MESSAGE(!contains(findings, "waits at a pipe"), findings);
}

TEST_CASE("MPI: a sleeping rank is named with its line, wherever keel run stands") {
    if (!present(built("planted-mpi"))) return;
    const Scratch scratch;
    const Arguments program{built("planted-mpi")};
    const auto keel_run = [&](const char* name) {
        return Arguments{build_dir() / "bin/keel", "run", "-f", "none", "-o", scratch / name, "--"};
    };
    const Result inside = run(mpirun(3) + keel_run("inside") + program);
    run(keel_run("outside") + mpirun(3) + program);
    for (const char* name : {"inside", "outside"}) {
        const Json report = json_report(scratch / name);
        const Json finding = check_names(report, "slow_rank", line_of("planted_mpi.c", "late"));
        CHECK_CONTAINS(finding["what"], "it is outside MPI for");
        for (const Json& other : report["findings"]) {
            CHECK(!contains(other["where"], "keel::"));
            if (other != finding)
                CHECK(!contains(other["where"], line_of("planted_mpi.c", "late") + ")"));
        }
        CHECK_CONTAINS(finding["where"], "rank 1 on ");
        CHECK_CONTAINS(finding["where"],
                       "the other ranks wait at: main (" + line_of("planted_mpi.c", "reduce"));
        if (name == std::string("inside"))
            CHECK_CONTAINS(inside.err, finding["where"].get<std::string>());
    }
}

TEST_CASE("keel diff shows the function that got slower, and fails only on what was measured") {
    const Trace before = sampled({built("planted-c"), "crunch", "0.3"});
    const Trace after = sampled({built("planted-c"), "crunch", "1.2"});
    const Result result = run({build_dir() / "bin/keel", "diff", "--json", "--fail-above", "10",
                               before.directory(), after.directory()});
    const Json row = Json::parse(result.out)["functions"].at(0);
    CHECK(row["name"] == "crunch");
    CHECK(row["verdict"] == "slower");
    CHECK(row["change_ns"].get<double>() == doctest::Approx(0.9e9).epsilon(0.25));
    CHECK(!contains(result.err, "crunch"));
}

TEST_CASE("the known faults get their lines") {
    const fs::path faults = shared_dir() / "faults";
    if (!present(faults / "debug-info-forms.c") || !present(built("planted-openmp"))) return;
    const Scratch scratch;
    for (const char* flag : {"-gsplit-dwarf", "-Wl,--compress-debug-sections=zstd"}) {
        REQUIRE(run({"clang-19", "-O2", "-g", "-fopenmp", flag, faults / "debug-info-forms.c", "-o",
                     "forms"},
                    {}, scratch.path())
                    .status == 0);
        const Json regions = sampled({scratch / "forms"}).report()["openmp_regions"];
        CHECK(regions.at(0)["location"] == "smooth (debug-info-forms.c:3)");
    }
}
