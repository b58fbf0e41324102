// Many processes, one trace: under each launcher, on several hosts, and when ranks fail.
#include <set>

#include "launchers.hpp"

using namespace testing;

namespace {

Arguments keel_run() { return {build_dir() / "bin/keel", "run", "--"}; }
Arguments worker(const std::string& name = "work") { return {built("mpi-worker"), name}; }
/// A wrapper script that stays the parent of what it starts.
Arguments script() { return {"sh", "-c", "\"$@\"; exit $?", "sh"}; }

/// Starts `ranks` copies of what follows, side by side, with `variables`; in those, $r is the rank.
Arguments launcher(int ranks, const std::string& variables) {
    return {"sh", "-c",
            "for r in $(seq 0 " + std::to_string(ranks - 1) + "); do " + variables +
                " \"$@\" & done; wait",
            "sh"};
}

/// The environment that Slurm 22.05 gives the tasks of a step. `started` of `ranks` do start.
Arguments srun(int ranks, int step = 0, int started = 0) {
    return launcher(started != 0 ? started : ranks,
                    "SLURM_CLUSTER_NAME=one SLURM_JOB_ID=17 SLURM_PROCID=$r SLURM_STEP_ID=" +
                        std::to_string(step) + " SLURM_STEP_NUM_TASKS=" + std::to_string(ranks));
}

/// That of PyTorch 1.13's torchrun, on one of `hosts` that Slurm has numbered.
Arguments torchrun(int ranks, int hosts = 1) {
    const std::string count = std::to_string(ranks);
    return launcher(ranks, "LOCAL_RANK=$r RANK=$((${SLURM_PROCID:-0} * " + count +
                               " + r)) LOCAL_WORLD_SIZE=" + count +
                               " WORLD_SIZE=" + std::to_string(ranks * hosts) +
                               " MASTER_ADDR=127.0.0.1 MASTER_PORT=29500 TORCHELASTIC_RUN_ID=none"
                               " TORCHELASTIC_RESTART_COUNT=0");
}

size_t count_of(const std::string& text, const std::string& part) {
    size_t count = 0;
    for (size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + 1))
        ++count;
    return count;
}

std::vector<fs::path> traces_in(const Scratch& scratch) {
    return {fs::directory_iterator(scratch.path()), {}};
}

void check_one_trace(const Arguments& command, size_t ranks) {
    const Scratch scratch;
    const Result result = run(command, {}, scratch.path());
    INFO(result.err);
    CHECK(result.status == 0);
    REQUIRE(traces_in(scratch).size() == 1);
    CHECK(count_of(result.err, "keel: trace in") == 1);
    CHECK(count_of(result.err, std::to_string(ranks) + " processes") == 1);
    CHECK(count_of(result.err, "none lost") == 1);
    CHECK(count_of(result.err, "perfetto export in") == 1);
    const fs::path trace = traces_in(scratch).front();
    CHECK(fs::file_size(trace / "trace.pftrace") > 0);
    const Json report = json_report(trace);
    CHECK(report["complete"] == true);
    CHECK(report["ranks"].size() == ranks);
}

}  // namespace

TEST_CASE("Open MPI gives one trace, summary and timeline") {
    if (!present(built("mpi-late"))) return;
    const Arguments program{built("mpi-late"), "0"};
    SUBCASE("mpirun keel run") { check_one_trace(mpirun(8) + keel_run() + program, 8); }
    SUBCASE("keel run mpirun") { check_one_trace(keel_run() + mpirun(8) + program, 8); }
}

TEST_CASE("MPICH's mpiexec gives one trace, summary and timeline") {
    if (!present(built("mpi-calls-mpich"))) return;
    const Arguments job = keel_run() + worker();
    SUBCASE("directly") { check_one_trace(mpirun(3, "mpich") + job, 3); }
    SUBCASE("through a script") { check_one_trace(mpirun(3, "mpich") + script() + job, 3); }
    SUBCASE("with a proxy for each of two hosts") {
        const Arguments hosts{"-launcher", "fork", "-hosts", "localhost,127.0.0.1"};
        check_one_trace(mpirun(4, "mpich") + hosts + job, 4);
    }
}

TEST_CASE("srun and torchrun give one trace, summary and timeline") {
    SUBCASE("srun keel run") { check_one_trace(srun(4) + keel_run() + worker(), 4); }
    SUBCASE("keel run srun") { check_one_trace(keel_run() + srun(4) + worker(), 4); }
    SUBCASE("torchrun keel run") { check_one_trace(torchrun(4) + keel_run() + worker(), 4); }
    SUBCASE("torchrun script keel run") {
        check_one_trace(torchrun(4) + script() + keel_run() + worker(), 4);
    }
    SUBCASE("keel run torchrun") { check_one_trace(keel_run() + torchrun(4) + worker(), 4); }
    SUBCASE("srun keel run torchrun") {
        check_one_trace(srun(2) + keel_run() + torchrun(3, 2) + worker(), 6);
    }
}

TEST_CASE("two runs in a row never mix") {
    Arguments first = srun(2, 0);
    Arguments second = srun(2, 1);
    SUBCASE("in two Slurm steps") {}
    SUBCASE("in one Slurm step") { second = first; }
    SUBCASE("under torchrun") { first = second = torchrun(2); }
    SUBCASE("under mpirun") {
        if (!present(built("mpi-late"))) return;
        first = second = mpirun(2);
    }
    const Scratch scratch;
    run(first + keel_run() + worker("first"), {}, scratch.path());
    run(second + keel_run() + worker("second"), {}, scratch.path());
    std::multiset<std::string> contents;
    for (const fs::path& trace : traces_in(scratch)) {
        std::string names;
        for (const Json& event : exported_events(trace))
            if (event["kind"] == "marker.range") names += event["name"].get<std::string>() + " ";
        contents.insert(names);
    }
    CHECK(contents == std::multiset<std::string>{"first first ", "second second "});
}

TEST_CASE("a rank that never started is named, and the rest report") {
    const Scratch scratch;
    run(srun(4, 0, 3) + keel_run() + worker(), {}, scratch.path());
    const Json report = json_report(traces_in(scratch).at(0));
    CHECK(report["complete"] == false);
    CHECK(report["gaps"] == Json{"of 4 ranks, nothing was recorded for 3"});
    CHECK(report["ranks"].size() == 3);
}

TEST_CASE("a rank that died is named, and the rest report") {
    if (!present(built("mpi-late"))) return;
    const Arguments program{built("mpi-late"), "0", "1", "die"};
    Arguments command;
    SUBCASE("keel run mpirun") { command = keel_run() + mpirun(3) + program; }
    SUBCASE("mpirun keel run") { command = mpirun(3) + keel_run() + program; }
    const Scratch scratch;
    CHECK(run(command, {}, scratch.path()).status != 0);
    const Json report = json_report(traces_in(scratch).at(0));
    CHECK(report["complete"] == false);
    CHECK(report["ranks"].size() == 3);
    std::string about_rank_1;
    for (const std::string gap : report["gaps"])
        if (gap.starts_with("rank 1 (")) about_rank_1 = gap;
    CHECK_CONTAINS(about_rank_1, "killed");
}

TEST_CASE("hosts with equal pids and IDs, and different boot times, share one timeline") {
    const std::string unshare = "unshare --map-root-user --uts --pid --time --fork --mount-proc";
    if (run({"sh", "-c", unshare + " --boottime 1 true"}).status != 0)
        return skip("namespaces are not permitted here");
    const Arguments on_own_host{
        "sh", "-c",
        "exec " + unshare + R"( --boottime $((SLURM_PROCID * 5000)) sh -c )" +
            R"('hostname node$SLURM_PROCID; sleep 0.$((SLURM_PROCID * 3)); exec "$@"' sh "$@")",
        "sh"};
    const Scratch scratch;
    const Scratch clocks;
    // The shell must not fork the worker, which would then race the launcher's threads for a pid.
    const Result result = run(srun(2) + on_own_host + keel_run() +
                                  Arguments{"sh", "-c", R"(exec "$0" >"$1/$SLURM_PROCID")",
                                            built("mpi-worker"), clocks.path()},
                              {}, scratch.path());
    CHECK(count_of(result.err, "2 hosts are aligned by their wall clocks") == 1);
    REQUIRE(traces_in(scratch).size() == 1);

    Json ranges[2];
    for (const Json& event : exported_events(traces_in(scratch).front()))
        if (event["kind"] == "marker.range") ranges[event["rank"].get<int>()] = event;
    CHECK(ranges[0]["pid"] == ranges[1]["pid"]);
    CHECK(ranges[0]["id"] == ranges[1]["id"]);
    CHECK(ranges[0]["process"] != ranges[1]["process"]);
    CHECK(ranges[1]["host"] == "node1");

    const int64_t wall_ns[] = {std::stoll(read_file(clocks / "0")),
                               std::stoll(read_file(clocks / "1"))};
    const int64_t apart_ns =
        ranges[1]["begin_ns"].get<int64_t>() - ranges[0]["begin_ns"].get<int64_t>();
    // Each read the wall clock somewhere in its range, and may have been preempted between anchors.
    const int64_t slack_ns = duration_ns(ranges[0]) + duration_ns(ranges[1]) + 50'000'000;
    CHECK(std::abs(apart_ns - (wall_ns[1] - wall_ns[0])) < slack_ns);
}

TEST_CASE("the summary of a job has one row for a name that its ranks' statistics share") {
    const Scratch scratch;
    const Arguments counting{build_dir() / "bin/keel", "run", "-c",
                             source_dir() / "config/statistics.toml", "--"};
    const std::string summary = run(srun(2) + counting + worker(), {}, scratch.path()).err;
    INFO(summary);
    REQUIRE(contains(summary, "marker.range"));
    CHECK(summary.find("marker.range") == summary.rfind("marker.range"));
}
