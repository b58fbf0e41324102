// GPU programs that start, end and fork awkwardly, with every plugin on. Each must behave as it
// does untraced, and what it made must be in the trace or be reported as lost.
#include <csignal>
#include <testing/gpu.hpp>

using namespace testing;

namespace {

/// What a step of faults-hsa makes: two kernels, a count for each, and a copy.
constexpr size_t step_events = 5;
/// Likewise, the three kernels and the copy that it leaves in flight.
constexpr size_t stuck_events = 7;

Arguments scenario(const std::string& name, const std::string& argument = "") {
    return {built("faults-hsa"), name, argument};
}

class Run {
public:
    Run(const Runtime& runtime, const Recording& recording)
        : simulator_(
              {runtime.major, built("aqlprofile").string() + ":" + runtime.library_path.string()}),
          untraced_(simulator_.run(recording.program, complete(recording).env)),
          trace_(simulator_.trace(complete(recording))),
          report_(trace_.report()) {
        CHECK_MESSAGE(trace_.result().status == untraced_.status, trace_.result().err);
        CHECK(trace_.result().out == untraced_.out);
    }

    [[nodiscard]] const Result& untraced() const { return untraced_; }
    [[nodiscard]] const Trace& trace() const { return trace_; }
    [[nodiscard]] size_t lost() const { return report_["lost"]; }
    [[nodiscard]] bool is_complete() const { return report_["complete"]; }
    [[nodiscard]] std::string gaps() const { return report_["gaps"].dump(); }
    [[nodiscard]] size_t kernels_run() const { return simulator_.truth("kernel").size(); }

    [[nodiscard]] size_t finished(const std::string& kind, const std::string& name = {}) const {
        return std::ranges::count_if(trace_.events(kind, name),
                                     [](const Json& event) { return !event["end_ns"].is_null(); });
    }
    [[nodiscard]] size_t finished_gpu_work() const {
        return finished("hsa.dispatch") + finished("pal.counter") + finished("hsa.copy");
    }
    /// A kernel whose end alone found no room is in the trace, open.
    [[nodiscard]] size_t written_kernels_and_counts() const {
        return trace_.events("hsa.dispatch").size() + trace_.events("pal.counter").size();
    }

    void check_whole(size_t steps) const {
        REQUIRE_MESSAGE(untraced_.status == 0, untraced_.err);
        CHECK(kernels_run() == 2 * steps);
        CHECK(finished("hsa.dispatch") == 2 * steps);
        CHECK(finished("pal.counter") == 2 * steps);
        CHECK(finished("hsa.copy") == steps);
        CHECK(finished("hsa.free") == steps);
        CHECK(finished("hsa.api", "hsa_amd_memory_pool_free") == steps);
    }

private:
    static Recording complete(Recording recording) {
        recording.config += "\n[plugins.pal-counters]\ncounters = [\"SQ_WAVES\"]\n";
        recording.env["FAULTS_KERNELS"] = code_object();
        return recording;
    }

    Simulator simulator_;
    Result untraced_;
    Trace trace_;
    Json report_;
};

void check_complete(const Run& run, size_t steps) {
    run.check_whole(steps);
    CHECK_MESSAGE(run.is_complete(), run.gaps());
}

/// Only the GPU's work is recorded, so that what was made can be counted.
constexpr const char* gpu_work_only = "[events]\ninclude = [\"hsa.dispatch\", \"pal.counter\"]\n";

}  // namespace

TEST_CASE("work in constructors, destructors and atexit handlers is all recorded") {
    const Runtime runtime = each_runtime();
    Recording recording{.program = scenario("destructors")};
    for (const char* ending : {"leave it running", "shut down"}) {
        recording.env["FAULTS_EARLY"] = ending;
        check_complete(Run(runtime, recording), 7);
    }
    // ROCr 5.2 finds tools only through a variable, which the core alone sets too late for this.
    recording.via = Via::preload;
    recording.env["FAULTS_EARLY"] = "leave it running";
    const Run preloaded(runtime, recording);
    if (runtime.major < 6)
        CHECK_CONTAINS(preloaded.gaps(), "started without Keel's hook");
    else
        check_complete(preloaded, 7);
}

TEST_CASE("a runtime that comes with dlopen is traced, whether it is closed or left open") {
    const Runtime runtime = each_runtime();
    Recording recording{.program = {built("faults-opener"), built("libfaults-hsa-library.so")},
                        .env = {{"FAULTS_EARLY", "leave it running"}}};
    check_complete(Run(runtime, recording), 5);
    recording.program.emplace_back("close");
    recording.env["FAULTS_EARLY"] = "shut down";
    check_complete(Run(runtime, recording), 5);
}

TEST_CASE("a framework that opens libgomp beside a GPU runtime is not lectured on OpenMP") {
    const auto notices = [](const std::string& more) {
        const Trace trace({.program = {"python3", "-c",
                                       "from ctypes import CDLL; CDLL('libgomp.so.1');" + more}});
        CHECK(trace.result().status == 0);
        return trace.result().err;
    };
    CHECK_CONTAINS(notices(""), "libgomp");
    CHECK(!contains(notices("CDLL('" + built("libfaults-hsa-library.so").string() + "')"),
                    "libgomp"));
}

TEST_CASE("HIP calls from constructors, destructors and atexit handlers are all recorded") {
    const Runtime runtime = each_runtime();
    if (!present(runtime.hip_program("faults-hip"))) return;
    for (const Arguments& program :
         {Arguments{runtime.hip_program("faults-hip")},
          Arguments{built("faults-opener"), runtime.hip_program("faults-hip-library")}}) {
        INFO(program.back());
        const Run run(runtime, {.program = program});
        CHECK(run.untraced().out == "call works\natexit works\nstatic destructor works\n");
        CHECK(run.finished("hsa.dispatch") == run.kernels_run());
        CHECK(run.finished("pal.counter") == run.kernels_run());
        CHECK(run.finished("hsa.dispatch", "nothing") == 3);
        CHECK(run.finished("hsa.copy") >= 3);
        CHECK(run.finished("hip.api", "hipLaunchKernel") == 3);
        CHECK(run.finished("hip.api", "hipFree") == 4);
        CHECK_MESSAGE(run.is_complete(), run.gaps());
    }
}

TEST_CASE("exit with work in flight counts that work as lost, from the runtime's thread too") {
    const Runtime runtime = each_runtime();
    for (const auto& [ending, status] : {std::pair{"exit", 3}, std::pair{"exit-in-handler", 4}}) {
        const Run run(runtime, {.program = scenario("end-by", ending)});
        CHECK(run.untraced().status == status);
        CHECK(run.finished_gpu_work() == 10 * step_events);
        CHECK(run.lost() == stuck_events);
    }
}

TEST_CASE("a signal with work in flight leaves that work open, and the trace incomplete") {
    const Runtime runtime = each_runtime();
    for (const auto& [ending, signal] :
         {std::pair{"abort", SIGABRT}, std::pair{"term", SIGTERM}, std::pair{"kill", SIGKILL}}) {
        const Run run(runtime, {.program = scenario("end-by", ending)});
        CHECK(run.untraced().status == 128 + signal);
        CHECK(run.finished_gpu_work() == 10 * step_events);
        CHECK(run.trace().events("hsa.dispatch").size() == 23);
        CHECK(run.trace().events("hsa.copy").size() == 11);
        CHECK(!run.is_complete());
    }
}

TEST_CASE("kernels that another thread launches as the process ends are reported as missing") {
    const Run run(system_runtime(), {.program = scenario("exit-beside-launches")});
    CHECK(run.untraced().status == 0);
    CHECK_CONTAINS(run.gaps(), "launched as the process ended");
}

TEST_CASE("the process ends after pthread_exit in main, once the runtime is shut down") {
    check_complete(Run(each_runtime(), {.program = scenario("main-leaves")}), 11);
}

TEST_CASE("fork, vfork and posix_spawn beside threads that launch lose and repeat nothing") {
    const Run run(each_runtime(), {.program = scenario("children")});
    check_complete(run, 110);
    // The threads share a total, whose readings must come in the order of its changes.
    std::map<std::string, int64_t> totals;
    for (const Json& reading : run.trace().events("hsa.memory_in_use")) {
        const int64_t bytes = reading["args"]["bytes"];
        int64_t& total = totals[reading["process"].dump() + reading["track"].dump()];
        CHECK(std::abs(bytes - std::exchange(total, bytes)) == 4096);
    }
    CHECK(totals.size() == 2 * 11);
}

TEST_CASE("a daemon that takes every descriptor keeps them, and is told of the lost paging") {
    const Run run(each_runtime(), {.program = scenario("close-all")});
    CHECK(run.untraced().status == 0);
    CHECK(run.finished_gpu_work() == 10 * step_events);
    CHECK_CONTAINS(run.gaps(), "closed a KFD event stream");
}

TEST_CASE("a program may have its own malloc, and the tracers allocate nothing at each event") {
    const Run run(each_runtime(), {.program = {built("faults-hsa-malloc"), "own-malloc"}});
    check_complete(run, 120);
    CHECK_CONTAINS(run.trace().result().err, "the tracers allocated at first");
}

TEST_CASE("a tiny buffer loses nothing when it waits, and counts what it drops") {
    for (const std::string policy : {"wait", "drop"}) {
        const Run run(system_runtime(),
                      {.program = scenario("burst", "600"),
                       .config = gpu_work_only +
                                 ("[buffer]\nsize = \"64KiB\"\nwhen_full = \"" + policy + "\"")});
        CHECK(run.kernels_run() == 600);
        CHECK(run.written_kernels_and_counts() + run.lost() == 2 * 600);
        CHECK((policy == "drop" || run.finished_gpu_work() == 2 * 600));
    }
}

TEST_CASE("a disk that fills up while kernels complete costs counted events") {
    if (testing::run({"unshare", "-rm", "true"}).status != 0)
        return skip("no mount namespace to be had");
    const Run run(system_runtime(),
                  {.program = scenario("burst", "2000"),
                   .config = gpu_work_only + std::string("[buffer]\nsize = \"128KiB\""),
                   .wrapper = {"unshare", "-rm", "sh", "-c", R"(
                       mkdir trace && mount -t tmpfs -o size=512k none trace && "$@"; status=$?
                       cp -r trace copy && umount trace && cp -r copy/. trace && exit $status)",
                               "sh"}});
    CHECK(run.kernels_run() == 2000);
    CHECK(run.lost() > 0);
    CHECK(run.written_kernels_and_counts() + run.lost() == 2 * 2000);
}
