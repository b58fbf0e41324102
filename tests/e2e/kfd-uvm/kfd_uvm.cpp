#include <testing/gpu.hpp>

using namespace testing;

namespace {

constexpr uint64_t mib = 1 << 20;

/// No event is dropped, however loaded the machine is.
Simulator patient(const Runtime& runtime, Arguments flags = {}) {
    flags.insert(flags.end(), {"--smi-full", "wait"});
    return Simulator(runtime, flags);
}

Trace play(const Simulator& simulator, const std::string& scenario, const std::string& config = {},
           Via via = Via::keel_run) {
    return simulator.trace({.program = {built("kfd-paging"), scenario},
                            .config = config,
                            .via = via,
                            .env = {{"HSA_XNACK", "0"}}});
}

uint64_t address_in(const std::string& text) { return std::stoull(text, nullptr, 16); }

/// The rows of a table of the report that have `value` in `column`.
std::vector<Json> rows(const Json& table, const char* column, const Json& value) {
    std::vector<Json> chosen;
    for (const Json& row : table)
        if (row[column] == value) chosen.push_back(row);
    return chosen;
}

/// The times that the driver printed in its lines of one kind.
std::vector<uint64_t> printed_times(const Simulator& simulator, const char* id) {
    std::vector<uint64_t> times;
    for (const Json& record : simulator.truth("smi"))
        if (const std::string line = record["line"]; line.starts_with(id))
            times.push_back(std::stoull(line.substr(2)));
    return times;
}

bool is_administrator() {
    const std::string status = read_file("/proc/self/status");
    constexpr int cap_sys_admin = 21;
    return (address_in(status.substr(status.find("CapEff:") + 7)) >> cap_sys_admin & 1) != 0;
}

void check_everything(const Runtime& runtime, const std::string& kernel, Via via) {
    INFO("Linux ", kernel);
    const Simulator simulator = patient(runtime, {"--linux", kernel});
    const Trace trace = play(simulator, "everything", {}, via);
    REQUIRE_MESSAGE(trace.result().status == 0, trace.result().err);

    const std::vector<Json> moves = trace.events("kfd.migrate");
    REQUIRE(moves.size() == 5);
    const Json expected[] = {{"prefetch", "CPU 0", "GPU 0", 4 * mib},
                             {"prefetch", "GPU 0", "CPU 0", 2 * mib},
                             {"prefetch", "CPU 0", "GPU 1", 2 * mib},
                             {"cpu_fault", "GPU 1", "CPU 0", 1 * mib}};
    const std::vector<uint64_t> starts = printed_times(simulator, "5 ");
    const std::vector<uint64_t> ends = printed_times(simulator, "6 ");
    for (size_t i = 0; i < 4; ++i) {
        const Json& args = moves[i]["args"];
        CHECK(Json{args["trigger"], args["src_agent"], args["dst_agent"], args["bytes"]} ==
              expected[i]);
        CHECK(args["address"] == trace.result().out);
        CHECK(args["error"] == (kernel == "6.1" || kernel == "6.12" ? Json() : Json(0)));
        CHECK(moves[i]["begin_ns"] == starts.at(i));
        CHECK(moves[i]["end_ns"] == ends.at(i));
    }
    CHECK(moves[2]["args"]["prefetch_location"] == "GPU 1");
    CHECK(moves[2]["track"]["agent"] == "GPU 1");
    CHECK(moves[4]["end_ns"].is_null());

    const std::vector<Json> evictions = trace.events("kfd.queue_eviction");
    REQUIRE(evictions.size() == 4);
    for (size_t i = 0; i < 4; ++i) {
        CHECK(duration_ns(evictions[i]) > 0);
        CHECK(evictions[i]["args"]["trigger"] == (i < 2 ? "svm" : "userptr"));
        CHECK(evictions[i]["args"]["rescheduled"] == (i < 2 ? 0 : 2));
    }
    CHECK(trace.events("kfd.unmap", "mmu_notify_migrate").size() == 2);
    CHECK(trace.events("kfd.unmap", "unmap_from_cpu").at(0)["args"]["bytes"] == 2 * mib);
    CHECK(trace.events("kfd.vm_fault").at(0)["args"]["task_name"] == "my solver");
    CHECK(trace.events("kfd.throttle").at(0)["args"]["count"] == 3);
    CHECK(trace.events("kfd.reset").at(1)["args"]["cause"] == (kernel == "6.1" ? "" : "HWS hang"));

    const Json report = trace.report();
    CHECK(report["complete"] == true);
    CHECK(rows(report["paging"], "trigger", "cpu_fault").at(0)["bytes"] == mib);
    CHECK(rows(report["paging"], "trigger", "gpu_fault").at(0)["unfinished"] == 1);
    CHECK(report["thrashing"].empty());
    CHECK_CONTAINS(report.dump(), "GPU 0 was reset");
}

std::string doctor(const Arguments& flags, const std::string& xnack = "0") {
    return Simulator(system_runtime(), flags)
        .run({build_dir() / "bin/keel", "doctor"}, {{"HSA_XNACK", xnack}})
        .out;
}

}  // namespace

TEST_CASE("every kind of event has the driver's times and fields") {
    const Runtime runtime = each_runtime();
    check_everything(runtime, "6.1", either_way());
}

TEST_CASE("the lines of later kernels give the same events") {
    for (const char* kernel : {"6.12", "6.13", "6.19"})
        check_everything(system_runtime(), kernel, Via::keel_run);
}

TEST_CASE("Linux 5 gives its few events eight bytes at a time, and a notice") {
    const Trace trace =
        play(patient(system_runtime(), {"--linux", "5.15", "--kfd-version", "1.6"}), "everything");
    CHECK(trace.events("kfd.migrate").empty());
    CHECK(trace.events("kfd.vm_fault").at(0)["args"]["task_name"] == "my solver");
    CHECK(trace.events("kfd.reset").size() == 2);
    CHECK_CONTAINS(trace.report_text(), "Linux 6.0");
}

TEST_CASE("a ping-pong in managed memory is named with its range, bytes and kernel") {
    const Runtime runtime = each_runtime();
    if (!present(runtime.hip_program("kfd-ping-pong"))) return;
    const Trace trace = patient(runtime).trace(
        {.program = {runtime.hip_program("kfd-ping-pong")}, .env = {{"HSA_XNACK", "1"}}});
    REQUIRE_MESSAGE(trace.result().status == 0, trace.result().err);
    const std::string array = trace.result().out;

    const Json report = trace.report();
    REQUIRE(report["thrashing"].size() == 1);
    const Json& range = report["thrashing"][0];
    CHECK(address_in(range["address"]) == address_in(array) + 4 * mib);
    CHECK(range["size_bytes"] == 6 * mib);
    CHECK(range["round_trips"] == 5);
    CHECK(range["moved_bytes"] == 11 * 6 * mib);
    CHECK(range["total_ns"] > 11 * 6 * mib / 32);  // the simulated link moves 32 bytes a nanosecond
    CHECK(range["allocation"] == array);
    CHECK(range["allocation_bytes"] == 16 * mib);
    CHECK(range["kernel"] == "relax");
    CHECK_CONTAINS(trace.result().err, range["address"].get<std::string>());

    const Json costs = rows(report["paging_by_allocation"], "allocation", array);
    const Json during = rows(costs, "kernel", "relax").at(0);
    CHECK(during["faults"] == trace.events("kfd.page_fault").size());
    CHECK(during["to_gpu_bytes"] == (16 + 5 * 6) * mib);
    CHECK(during["to_host_bytes"] == 0);
    CHECK(rows(costs, "kernel", nullptr).at(0)["to_host_bytes"] == 5 * 6 * mib);

    for (const Json& move : trace.events("kfd.migrate", "gpu_fault"))
        CHECK(trace.parent_of(move)["args"]["access"] == "write");
    const std::vector<Json> graph = trace.events("kfd.bandwidth", "migration to host");
    double area = 0;
    for (size_t i = 1; i < graph.size(); ++i)
        area += graph[i - 1]["args"]["value"].get<double>() * 1e-9 *
                (graph[i]["begin_ns"].get<double>() - graph[i - 1]["begin_ns"].get<double>());
    CHECK(area == doctest::Approx(5 * 6 * mib).epsilon(0.001));
}

TEST_CASE("an overflow of either FIFO keeps what fitted and marks the trace incomplete") {
    for (const auto& [kernel, fifo_bytes] : {std::pair{"6.1", 1024}, std::pair{"6.13", 8192}}) {
        const Simulator simulator(system_runtime(), {"--linux", kernel});
        const Trace trace = play(simulator, "overflow");
        const int kept = 200 - std::stoi(trace.result().out);
        CHECK((kept > fifo_bytes / 70 && kept < fifo_bytes / 40));
        int recorded = 0;
        for (const Json& move : trace.events("kfd.migrate"))
            recorded += move["end_ns"].is_null() || move["args"]["start_lost"] == true ? 1 : 2;
        CHECK(recorded == kept);
        CHECK(trace.events("kfd.overflow").size() == 1);
        CHECK(trace.report()["complete"] == false);
        CHECK_CONTAINS(trace.result().err, "overflowed");
    }
}

TEST_CASE("it needs no other tracer, even if its own event is the first of the trace") {
    const Runtime runtime = each_runtime();
    const Trace trace = play(patient(runtime), "neighbour", "enable = [\"kfd-uvm\"]", either_way());
    CHECK(duration_ns(trace.events("kfd.migrate").at(0)) > 0);
    CHECK(trace.events("hsa.api").empty());
}

TEST_CASE("a line in an unknown format is counted as lost") {
    const Trace trace = play(patient(system_runtime()), "garbled");
    CHECK(trace.events("kfd.migrate").size() == 1);
    CHECK(trace.report()["lost"] == 1);
    CHECK_CONTAINS(trace.report_text(), "5 in a format of the future");
}

TEST_CASE("other processes are recorded only on request, even for an administrator") {
    const Simulator simulator = patient(system_runtime(), {"--linux", "6.16"});
    CHECK(play(simulator, "neighbour").events("kfd.migrate").size() == 1);

    const Trace trace = play(simulator, "neighbour", "[plugins.kfd-uvm]\nall_processes = true");
    const std::vector<Json> moves = trace.events("kfd.migrate");
    REQUIRE(moves.size() == (is_administrator() ? 2 : 1));
    CHECK(moves.front()["args"]["other_process"] == false);
    CHECK(moves.back()["args"]["other_process"] == is_administrator());
    CHECK(trace.report()["paging"].at(0)["count"] == 1);
    CHECK(trace.report()["paging_of_other_processes"].size() == moves.size() - 1);
    CHECK(contains(trace.report_text(), "CAP_SYS_ADMIN") != is_administrator());
}

TEST_CASE("the reader keeps out of the way of signals, descriptors, children and the exit") {
    const Runtime runtime = each_runtime();
    for (const char* scenario : {"good-guest", "restart"}) {
        const Trace trace = play(patient(runtime), scenario);
        CHECK_MESSAGE(trace.result().status == 0, trace.result().err);
        CHECK(trace.events("kfd.migrate").size() == 2);
        CHECK(trace.report()["complete"] == true);
    }
}

TEST_CASE("a program that takes the reader's descriptors keeps them, and the loss is shown") {
    const Trace trace = play(Simulator(system_runtime()), "takeover");
    CHECK_MESSAGE(trace.result().status == 0, trace.result().err);
    CHECK_CONTAINS(trace.report_text(), "closed a KFD event stream");
}

TEST_CASE("a GPU whose stream does not open gives a notice, and the other is recorded") {
    const Trace trace =
        play(patient(system_runtime(), {"--fail", "SMI_EVENTS=EINVAL@2"}), "neighbour");
    CHECK(trace.events("kfd.migrate").size() == 1);
    CHECK_CONTAINS(trace.report_text(), "no paging is recorded on GPU 1");
}

TEST_CASE("keel doctor names what stands in the way") {
    CHECK_CONTAINS(doctor({}), "run with HSA_XNACK=1");
    CHECK_CONTAINS(doctor({}, "1"), "GPU page faults are recorded");
    CHECK_CONTAINS(doctor({"--fail", "SET_XNACK_MODE=EPERM"}, "1"), "not supported here");
    CHECK_CONTAINS(doctor({"--fail", "OPEN=EACCES"}), "join the group");
    CHECK_CONTAINS(doctor({"--kfd-version", "1.6"}), "Linux 6.0");
    CHECK_CONTAINS(doctor({"--hide", "2"}), "1 of 2 GPUs");
}

TEST_CASE("the runtime's own reader understands every line that the simulator writes") {
    const Runtime runtime = newer_runtime();
    if (!available(runtime)) return;
    const Scratch scratch;
    const Simulator simulator = patient(runtime);
    const Result result = simulator.run({built("kfd-paging"), "round-trip", code_object()},
                                        {{"HSA_XNACK", "1"}, {"HSA_SVM_PROFILE", scratch / "log"}});
    REQUIRE_MESSAGE(result.status == 0, result.err);
    const std::string log = read_file(scratch / "log");
    CHECK(std::ranges::count(log, '\n') == simulator.truth("smi").size());
    CHECK_CONTAINS(log, "MIGRATE_START PREFETCH CPU->GPU0");  // the first line
    CHECK_CONTAINS(log, "PAGE_FAULT_START Write GPU0");
    CHECK_CONTAINS(log, "MIGRATE_END PAGEFAULT_CPU GPU0");
    CHECK_CONTAINS(log, "UNMAP_FROM_GPU UNMAP_FROM_CPU GPU0");  // the last line
    CHECK_CONTAINS(log, "[" + result.out + ", ");
}
