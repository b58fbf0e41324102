// How ranks find one trace under launchers that say little, and how a second launch is kept out.
#include <chrono>
#include <set>

#include "launchers.hpp"

using namespace testing;

namespace {

/// Starts ranks from one shell, with `variables` in which $r is the rank. `then` is "&" or ";".
Arguments launch(const std::string& ranks, const std::string& variables,
                 const std::string& then = "&") {
    return {"sh", "-c",
            "for r in " + ranks + "; do " + variables + " \"$@\" " + then + " done; wait", "sh"};
}

Arguments keel_run(const Arguments& options = {"-o", "trace"}) {
    return Arguments{build_dir() / "bin/keel", "run", "-f", "none"} + options + Arguments{"--"};
}
Arguments worker(const std::string& name = "work") { return {built("mpi-worker"), name}; }

/// "NAME@RANK ..." for the ranges in a trace, sorted.
std::string ranges_in(const fs::path& trace) {
    std::multiset<std::string> ranges;
    for (const Json& event : exported_events(trace))
        if (event["kind"] == "marker.range")
            ranges.insert(event["name"].get<std::string>() + "@" + event["rank"].dump());
    std::string text;
    for (const std::string& range : ranges) text += (text.empty() ? "" : " ") + range;
    return text;
}

using Traces = std::multiset<std::string>;

Traces traces_in(const Scratch& scratch) {
    Traces traces;
    for (const fs::directory_entry& entry : fs::directory_iterator(scratch.path()))
        if (entry.is_directory()) traces.insert(ranges_in(entry));
    return traces;
}

size_t summaries_in(const Result& result) {
    size_t count = 0;
    for (size_t at = 0; (at = result.err.find("keel: trace in", at)) != std::string::npos; ++at)
        ++count;
    return count;
}

constexpr const char* nameless = "PMI_RANK=$r PMI_SIZE=3";

}  // namespace

TEST_CASE("each launcher's ranks share the directory, and a second launch is refused") {
    const std::string flux = "FLUX_TASK_RANK=$r FLUX_JOB_SIZE=3 FLUX_JOB_ID=f$$ ";
    for (const std::string& variables :
         Arguments{flux, flux + nameless,
                   nameless + std::string(" I_MPI_HYDRA_UUID=$$ MPI_LOCALNRANKS=1"), nameless,
                   nameless + std::string(" PBS_JOBID=7"), "RANK=$r WORLD_SIZE=3",
                   "OMPI_COMM_WORLD_RANK=$r OMPI_COMM_WORLD_SIZE=3"}) {
        INFO(variables);
        const Scratch scratch;
        const Arguments command = launch("0 1 2", variables) + keel_run();
        const Result first = run(command + worker("a"), {}, scratch.path());
        CHECK_MESSAGE(summaries_in(first) == 1, first.err);
        const Result second = run(command + worker("b"), {}, scratch.path());
        CHECK(second.out.empty());
        CHECK_CONTAINS(second.err, "holds another run");
        CHECK(traces_in(scratch) == Traces{"a@0 a@1 a@2"});
    }
}

TEST_CASE("nameless ranks meet though each ends before the next starts") {
    const Scratch scratch;
    const auto begin = std::chrono::steady_clock::now();
    const Result result =
        run(launch("2 0 1", nameless, ";") + keel_run() + worker(), {}, scratch.path());
    // Each latecomer gave the ranks of a second launch a second to show themselves.
    CHECK(std::chrono::steady_clock::now() - begin >= std::chrono::seconds(2));
    CHECK(summaries_in(result) == 1);
    CHECK(traces_in(scratch) == Traces{"work@0 work@1 work@2"});
}

TEST_CASE("a nameless launch does not fill the place of a rank that an earlier one lacked") {
    const Scratch scratch;
    run(launch("0 1", nameless) + keel_run({}) + worker("a"), {}, scratch.path());
    run(launch("0 2", nameless, ";") + keel_run({}) + worker("b"), {}, scratch.path());
    CHECK(traces_in(scratch) == Traces{"a@0 a@1", "b@0 b@2"});
}

TEST_CASE("a nameless rank that comes long after a run is neither mixed with it nor refused") {
    const Scratch scratch;
    run(launch("0", nameless) + keel_run() + worker("a"), {}, scratch.path());
    // The last line of this file is the time at which the run began.
    REQUIRE(run({"sed", "-i", "$s/.*/1000/", scratch / "trace/launchers/founder"}).status == 0);
    const Result late = run(launch("1 2", nameless) + keel_run() + worker("b"), {}, scratch.path());
    CHECK_CONTAINS(late.err, "rank 1 writes to ");
    CHECK(traces_in(scratch) == Traces{"a@0", "b@1 b@2"});
}

TEST_CASE("nameless ranks whose script calls keel run twice make two runs") {
    const Scratch scratch;
    const Arguments twice{"sh", "-c", R"("$@" a; "$@" b; true)", "sh"};
    run(launch("0 1 2", nameless) + twice + keel_run({}) + Arguments{built("mpi-worker")}, {},
        scratch.path());
    CHECK(traces_in(scratch) == Traces{"a@0 a@1 a@2", "b@0 b@1 b@2"});
}

TEST_CASE("under a bare preload, nameless ranks and their children meet, and two launches do not") {
    const Scratch scratch;
    Environment env;
    SUBCASE("in directories named for their runs") {}
    SUBCASE("with one directory for all runs") {
        write_file(scratch / "keel.toml", "output.directory = \"trace\"");
        env["KEEL_CONFIG"] = scratch / "keel.toml";
    }
    const std::string preload = " LD_PRELOAD=" + (build_dir() / "lib/libkeel.so").string();
    const Arguments twice{"sh", "-c", R"("$@"; "$@"; true)", "sh"};
    const Arguments job = launch("0 1", "RANK=$r WORLD_SIZE=2" + preload);
    run(job + Arguments{"true"}, env, scratch.path());
    CHECK(traces_in(scratch).empty());
    run(job + twice + worker("a"), env, scratch.path());
    run(job + twice + worker("b"), env, scratch.path());
    run(launch("0 1 2", nameless + preload) + twice + worker("c"), env, scratch.path());
    CHECK(traces_in(scratch) ==
          Traces{"a@0 a@0 a@1 a@1", "b@0 b@0 b@1 b@1", "c@0 c@0 c@1 c@1 c@2 c@2"});
}

TEST_CASE("two elements of an LSF array are two runs") {
    const Scratch scratch;
    const std::string job = nameless + std::string(" LSB_JOBID=9 LSB_JOBINDEX=");
    run(launch("0", job + "1") + keel_run({}) + worker("a"), {}, scratch.path());
    run(launch("1", job + "2") + keel_run({}) + worker("b"), {}, scratch.path());
    CHECK(traces_in(scratch) == Traces{"a@0", "b@1"});
}

TEST_CASE("a RANK that the launcher inherited does not replace its own") {
    Arguments launcher;
    SUBCASE("mpirun") {
        if (!present(built("mpi-late"))) return;
        launcher = mpirun(2);
    }
    SUBCASE("srun, whose daemon does not have the job's variables") {
        launcher = Arguments{"env", "-u", "RANK"} +
                   launch("0 1", "RANK=0 SLURM_PROCID=$r SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=2");
    }
    const Scratch scratch;
    run(launcher + keel_run() + worker(), {{"RANK", "0"}, {"WORLD_SIZE", "8"}}, scratch.path());
    CHECK(traces_in(scratch) == Traces{"work@0 work@1"});
    CHECK(json_report(scratch / "trace")["complete"] == true);
}

TEST_CASE("PALS gives its number of ranks in a file") {
    const Scratch scratch;
    // The version and the size, and then item size, offset and count of profiles, commands and
    // ranks.
    const uint64_t header[] = {5, 4096, 40, 160, 0, 12, 160, 1, 12, 172, 3};
    write_file(scratch / "apinfo", {reinterpret_cast<const char*>(header), sizeof header});
    const Arguments job = keel_run() + worker();
    const std::string pals = "PALS_RANKID=$r PALS_APID=5 PALS_APINFO=apinfo";
    CHECK(summaries_in(run(launch("0 1", pals, ";") + job, {}, scratch.path())) == 0);
    CHECK(json_report(scratch / "trace")["gaps"] == Json{"of 3 ranks, nothing was recorded for 2"});
    CHECK_CONTAINS(run(launch("2", pals) + job, {}, scratch.path()).err, "3 processes");
}

TEST_CASE("with no number of ranks, a late rank prints the summary again") {
    const Scratch scratch;
    const Result result =
        run(launch("0 1", "PALS_RANKID=$r PALS_APID=5", ";") + keel_run() + worker(), {},
            scratch.path());
    CHECK(summaries_in(result) == 2);
    CHECK_CONTAINS(result.err, "2 processes");
}
