// `keel bandwidth` on the real runtimes, against the simulator's link rates.
#include <unistd.h>

#include <algorithm>
#include <testing/gpu.hpp>
#include <testing/machines.hpp>

using namespace testing;

namespace {

// The built-in machine, in GB/s, and what the simulator adds to each copy.
constexpr double pcie_rate = 32;
constexpr double xgmi_rate = 100;
constexpr double xgmi_engine_rate = 50;
constexpr double memory_rate = 1638.4;
constexpr double copy_latency_ns = 1000;

Result bandwidth(const Simulator& simulator, Arguments arguments, Environment env = {}) {
    arguments.insert(arguments.begin(), {build_dir() / "bin/keel", "bandwidth"});
    env["LD_PRELOAD"] = built("libbandwidth-stand-ins.so");
    return simulator.run(arguments, env);
}

Json measure(const Simulator& simulator, Arguments arguments, const Environment& env = {}) {
    arguments.push_back("--json");
    const Result result = bandwidth(simulator, arguments, env);
    REQUIRE_MESSAGE(result.status == 0, result.err);
    return Json::parse(result.out);
}

bool on_cpu(const Json& result, const char* end) { return result[end] == "CPU 0"; }

double link_rate(const Json& result, double between_gpus) {
    if (on_cpu(result, "src_agent") || on_cpu(result, "dst_agent")) return pcie_rate;
    return result["src_agent"] == result["dst_agent"] ? memory_rate : between_gpus;
}

/// The GPU's clock ticks every 10 ns or so, and the runtime scales it to the host's.
void check_times(const Json& result, double expected_ns) {
    CHECK(result["clock"] == "gpu");
    for (const std::string which : {"mean", "best"}) {
        const double ns = result[which + "_ns"];
        CHECK(std::abs(ns - expected_ns) <= 50 + expected_ns * 0.002);
        CHECK(result[which + "_gb_per_s"].get<double>() ==
              doctest::Approx(result["moved_bytes"].get<double>() / ns));
    }
}

}  // namespace

TEST_CASE("one-way copies between all coarse-grained pools run at the links' rates") {
    const Simulator simulator(each_runtime());
    const Json report = measure(simulator, {"--sizes", "1001,4194313", "--repeats", "3"});
    CHECK(report["results"].size() == 3 * 3 * 2);
    CHECK(report["pools"].size() > 3);
    for (const Json& result : report["results"]) {
        INFO(result.dump());
        CHECK(result["status"] == "verified");
        for (const char* end : {"src_pool", "dst_pool"})
            CHECK(report["pools"][result[end].get<size_t>()]["grain"] == "coarse");
        if (on_cpu(result, "src_agent") && on_cpu(result, "dst_agent"))
            CHECK(result["clock"] == "host");
        else
            check_times(result, copy_latency_ns + result["size_bytes"].get<double>() /
                                                      link_rate(result, xgmi_engine_rate));
    }
}

TEST_CASE("a two-way copy counts its bytes twice over the span of both directions") {
    const Simulator simulator(each_runtime());
    constexpr uint64_t size = 1 << 20;
    const Json results = measure(simulator, {"--mode", "two-way", "--from", "cpu0", "--to", "gpu1",
                                             "--sizes", "1MiB", "--repeats", "1"})["results"];
    REQUIRE(results.size() == 1);
    CHECK(results[0]["moved_bytes"] == 2 * size);

    // The timed pair is the last on the copy engines: the runtime reads back with a kernel.
    std::vector<Json> copies = simulator.truth("copy");
    std::erase_if(copies, [&](const Json& copy) {
        return copy["bytes"] != size || copy["engine"] != "sdma";
    });
    std::sort(copies.begin(), copies.end(),
              [](const Json& a, const Json& b) { return a["begin_ns"] < b["begin_ns"]; });
    REQUIRE(copies.size() >= 4);
    const Json& first = copies[copies.size() - 2];
    const Json& second = copies.back();
    CHECK(first["from_node"] == second["to_node"]);
    CHECK(first["to_node"] == second["from_node"]);
    check_times(results[0], std::max(first["end_ns"], second["end_ns"]).get<double>() -
                                first["begin_ns"].get<double>());

    CHECK(measure(simulator, {"--mode", "two-way", "--sizes", "4KiB", "--repeats", "1"})["results"]
              .size() == 6);
}

TEST_CASE("kernels read and write each pool at the rate of the way to it") {
    const Simulator simulator(each_runtime());
    const Json results = measure(simulator, {"--mode", "read,write", "--gpus", "1", "--sizes",
                                             "16,5000016", "--repeats", "2"})["results"];
    CHECK(results.size() == 2 * 3 * 2);
    for (const Json& result : results) {
        INFO(result.dump());
        CHECK(result["status"] == "verified");
        CHECK(result[result["mode"] == "read" ? "dst_agent" : "src_agent"] == "GPU 1");
        if (result["size_bytes"] > 16)
            check_times(result, result["size_bytes"].get<double>() / link_rate(result, xgmi_rate));
    }
    for (const Json& kernel : simulator.truth("kernel")) CHECK(kernel["node"] == 2);
}

TEST_CASE("a copy of more than 4 GiB is whole and at the link's rate") {
    if (static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)) < 14ULL << 30)
        return skip("needs 8 GiB of memory to spare");
    constexpr uint64_t size = (4ULL << 30) + 4096;
    const Json result = measure(Simulator(system_runtime()),
                                {"--from", "cpu0", "--to", "gpu0", "--sizes", std::to_string(size),
                                 "--repeats", "1"})["results"][0];
    CHECK(result["status"] == "verified");
    CHECK(result["moved_bytes"] == size);
    check_times(result, copy_latency_ns + size / pcie_rate);
}

TEST_CASE("the default size is past the largest cache, unless a pool is too small for that") {
    // No allocation is needed to learn the size: there are no kernels for gfx90c.
    const auto default_bytes = [](const std::string& bank_bytes) {
        const Scratch scratch;
        const fs::path machine = machine_with(scratch, {{"gfx_target_version", "90012"},
                                                        {"device_id", "5686"},
                                                        {"size_in_bytes", bank_bytes}});
        const Result result = bandwidth(Simulator(system_runtime(), {"--topology", machine}),
                                        {"--mode", "write", "--gpus", "0", "--json"});
        return Json::parse(result.out)["results"].at(0)["size_bytes"];
    };
    CHECK(default_bytes("206158430208") == 1 << 30);  // an MI300X's
    CHECK(default_bytes("536870912") == 64 << 20);    // a laptop's
}

TEST_CASE("a transfer that misses its last bytes fails and gives no figure") {
    const Result result = bandwidth(
        Simulator(system_runtime()),
        {"--mode", "one-way,two-way,read,write", "--sizes", "4KiB", "--repeats", "1", "--json"},
        {{"SPOIL", "1"}});
    CHECK(result.status == 1);
    CHECK_CONTAINS(result.err, "(GPU 1), first at byte 408");
    const Json results = Json::parse(result.out)["results"];
    CHECK(results.size() == 9 + 6 + 6 + 6);
    for (const Json& each : results) {
        CHECK(each["status"] == "wrong-data");
        CHECK(each["best_gb_per_s"].is_null());
    }
}

TEST_CASE("a barred pair is skipped among all pairs and refused when named") {
    if (!available(newer_runtime()) || !has_capture("vega10-2018")) return;
    const Scratch scratch;  // there, the CPU has no link to the second GPU
    const Simulator simulator(newer_runtime(),
                              {"--topology", completed_capture(scratch, "vega10-2018")});
    const Json results = measure(simulator, {"--from", "cpu0", "--sizes", "4KiB"})["results"];
    REQUIRE(results.size() == 3);
    CHECK(results[1]["status"] == "verified");
    CHECK(results[2]["status"] == "no-access");

    const Result named = bandwidth(simulator, {"--from", "cpu0", "--to", "gpu0,gpu1"});
    CHECK(named.status == 2);
    CHECK_CONTAINS(named.err, "CPU 0 may not access pool");
    CHECK(simulator.truth("copy").empty());
}

TEST_CASE("a fine-grained pool is measured when named, and a size past a pool is skipped") {
    const Simulator simulator(system_runtime());
    const Json pools = measure(simulator, {"--list"})["pools"];
    REQUIRE(pools[0]["grain"] == "fine");
    const Json results = measure(
        simulator, {"--from", "0", "--to", "gpu0", "--sizes", "1KiB..3KiB,4096GiB"})["results"];
    REQUIRE(results.size() == 4);
    for (size_t i = 0; i < 3; ++i) {
        CHECK(results[i]["size_bytes"] == 1024 * (i + 1));
        CHECK(results[i]["status"] == "verified");
    }
    CHECK(results[3]["status"] == "no-memory");
    CHECK(bandwidth(simulator, {"--sizes", "4096GiB"}).status == 1);
}

TEST_CASE("a peer copy that the runtime may split is not timed by one engine's clock") {
    if (!available(newer_runtime())) return;
    const Json result =
        measure(Simulator(newer_runtime()), {"--from", "gpu0", "--to", "gpu1", "--sizes", "4MiB"},
                {{"HSA_ENABLE_SDMA_GANG", "1"}})["results"][0];
    CHECK(result["clock"] == "host");
    CHECK(result["best_gb_per_s"] <= xgmi_rate);
}

TEST_CASE("one size prints matrices and several a table for each pair") {
    const Simulator simulator(system_runtime());
    const std::string matrices = bandwidth(simulator, {"--sizes", "3200000", "--repeats", "1"}).out;
    CHECK_CONTAINS(matrices, "GB/s, mean (best)");
    CHECK_CONTAINS(matrices, "31.68 (31.68)");
    CHECK_CONTAINS(matrices, "* by the host's clock");
    const std::string sweep =
        bandwidth(simulator, {"--from", "gpu0", "--to", "cpu0", "--sizes", "1MiB,3200000"}).out;
    CHECK_CONTAINS(sweep, "One-way copies: GPU 0 to CPU 0");
    CHECK_CONTAINS(sweep, "31.68");
}

TEST_CASE("a bad request is refused with its cause") {
    const Simulator simulator(system_runtime());
    const std::map<Arguments, std::string> requests = {
        {{"--sizes", "0"}, "at least 1 byte"},
        {{"--sizes", "4GiBs"}, "unknown unit"},
        {{"--sizes", "99999999999GiB"}, "too large"},
        {{"--sizes", "2KiB..1KiB"}, "from small to large"},
        {{"--mode", "read", "--sizes", "100"}, "16 bytes at a time"},
        {{"--mode", "both"}, "not one of one-way, two-way, read, write"},
        {{"--mode", "read", "--to", "gpu0"}, "a read has no --to"},
        {{"--mode", "write", "--gpus", "2"}, "no GPU \"2\""},
        {{"--gpus", "0"}, "--gpus is for"},
        {{"--repeats", "0"}, "--repeats must be"},
        {{"--from", "99"}, "no pool \"99\""}};
    for (const auto& [arguments, cause] : requests) {
        const Result result = bandwidth(simulator, arguments);
        CHECK(result.status == 2);
        CHECK_CONTAINS(result.err, cause);
    }
}

TEST_CASE("without a GPU the command says so, and keel itself needs no ROCm") {
    CHECK(!contains(run({"ldd", build_dir() / "bin/keel"}).out, "libhsa"));
    const Result result = bandwidth(Simulator(system_runtime(), {"--fail", "OPEN=ENOENT"}), {});
    CHECK(result.status == 1);
    CHECK_CONTAINS(result.err, "needs an AMD GPU");
}
