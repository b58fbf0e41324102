// The GPU tables and findings on scripted times. The GPU is a third party's, which only declares
// the meanings of its events.
#include <sstream>

#include "script.hpp"

using namespace script;

namespace {

void upload(Process& process, uint64_t begin_ns, uint64_t end_ns, uint64_t source) {
    process.thread().emit(begin_ns, end_ns, copy,
                          {process.name("upload"), 1, 0, 1, source, 0x9000, 1 << 20});
}

}  // namespace

TEST_CASE("an idle GPU is split by what its host was doing") {
    Run run;
    Process& process = run.process(1000 * ms);
    process.launch(0, 1 * ms, 100 * ms);
    process.thread().span(100 * ms, 300 * ms, call, {process.name("npuMalloc")});
    process.thread().span(300 * ms, 700 * ms, range, {process.name("load data")});
    process.launch(700 * ms, 700 * ms + us, 1000 * ms, "next");
    const Report report = run.report();
    CHECK(
        findings_of(report) ==
        found("gpu_idle", 400 * ms, "in range load data; the longest idle period is before next") +
            found("gpu_idle", 200 * ms, "the longest idle period is before next"));
    CHECK(report.findings[1].what == "the GPU is idle once while the host is in npuMalloc");
    CHECK(only_row(report, "gpu_time").integer("busy_ns") == 399 * ms - us);
    CHECK(row_with(report, "gpus", "label", "NPU 1").text("name") == "Model 9");

    const Report window = run.report(260 * ms, 360 * ms);
    CHECK(findings_of(window) ==
          found("gpu_idle", 60 * ms, "in range load data; the longest idle period is before next") +
              found("gpu_idle", 40 * ms, "the longest idle period is before next"));
}

TEST_CASE("short kernels are counted without the copies and fills between them") {
    Run run;
    Process& process = run.process(20 * ms);
    for (uint64_t i = 0; i < 200; ++i) {
        process.launch(i * 100 * us, i * 100 * us + 10 * us, i * 100 * us + 20 * us, "tiny");
        process.thread().emit(i * 100 * us + 50 * us, i * 100 * us + 55 * us, fill, {1});
    }
    const Report report = run.report();
    CHECK(findings_of(report) ==
          found("launch_bound", 200 * 30 * us + 199 * 55 * us, "kernels tiny"));
    CHECK_CONTAINS(report.findings[0].what, "200 kernels");
    CHECK(only_row(report, "gpu_time").integer("busy_ns") == 200 * 15 * us);
}

TEST_CASE("only the part of a copy that no kernel overlaps is found") {
    Run run;
    Process& process = run.process(1000 * ms);
    upload(process, 0, 400 * ms, 0x1000);
    process.launch(0, 100 * ms, 200 * ms);
    process.launch(ms, 350 * ms, 1000 * ms);
    const Report report = run.report();
    CHECK(findings_of(report) == found("exposed_copy", 250 * ms, "upload"));
    CHECK(only_row(report, "copies").integer("bytes") == 1 << 20);
}

TEST_CASE("a repeated copy keeps its time, and is not found again as exposed") {
    Run run;
    Process& process = run.process(1000 * ms);
    for (uint64_t i = 0; i < 4; ++i) upload(process, i * 100 * ms, (i + 1) * 100 * ms, 0x1000);
    process.launch(0, 400 * ms, 1000 * ms);
    const Report report = run.report();
    CHECK(findings_of(report) == found("repeated_copy", 300 * ms, "upload of 1.00 MiB at 0x1000") +
                                     found("exposed_copy", 100 * ms, "upload"));
    CHECK(report.findings[0].also == std::vector<std::string>{"exposed_copy"});
}

TEST_CASE("setting up a second GPU is one finding, though the first is idle meanwhile") {
    Run run;
    Process& process = run.process(1000 * ms);
    process.launch(0, us, 50 * ms);
    process.thread().begin(50 * ms, call, {process.name("npuCopyPeer")});
    process.thread().span(800 * ms, 900 * ms, call, {process.name("load")});
    process.thread().end(910 * ms);
    process.launch(910 * ms, 911 * ms, 1000 * ms);
    const Report report = run.report();
    CHECK(findings_of(report) == found("gpu_set_up", 850 * ms, "npuCopyPeer"));
    CHECK(report.findings[0].also == std::vector<std::string>{"gpu_idle"});
}

TEST_CASE("pages that thrash are found, and those that move once are not") {
    Run run;
    Process& process = run.process(1000 * ms);
    for (uint64_t i = 0; i < 6; ++i)
        process.thread().emit(i * 100 * ms, i * 100 * ms + 20 * ms, migration,
                              {1, 0x10000, 4096, i % 2});
    process.thread().emit(700 * ms, 900 * ms, migration, {1, 0x50000, 4096, 0});
    CHECK(findings_of(run.report()) == found("thrashing", 120 * ms, "4.00 KiB at 0x10000"));
}

TEST_CASE("an idle GPU beside a busy one costs half of that time") {
    Run run;
    Process& process = run.process(1000 * ms);
    process.launch(0, us, 1000 * ms, "long", 2);
    process.launch(ms, 2 * ms, 100 * ms);
    process.launch(700 * ms, 700 * ms, 1000 * ms);
    CHECK(findings_of(run.report()) ==
          found("gpu_idle", 300 * ms, "the longest idle period is before solve"));
}

TEST_CASE("a pause is in no share, and is nobody's idle time") {
    Run run;
    Process& process = run.process(100'000 * ms);
    process.launch(0, us, 100 * ms);
    process.thread().emit(200 * ms, 99'200 * ms, paused, {by_program, by_program});
    process.launch(99'300 * ms, 99'300 * ms, 99'400 * ms);
    process.launch(99'900 * ms, 99'900 * ms, 100'000 * ms);
    const Report report = run.report();
    CHECK(report.recorded_ns == 1000 * ms);
    CHECK(findings_of(report) ==
          found("gpu_idle", 500 * ms, "the longest idle period is before solve"));
    CHECK_CONTAINS(to_text(report, 200, 20), "500 ms (50% of the recorded time)");
    CHECK(only_row(run.report(99'200 * ms), "gpu_time").number("busy_fraction") == 0.25);
}

TEST_CASE("time in which events were lost is not idle time") {
    Run run;
    Process& process = run.process(1000 * ms);
    process.lost = 5;
    process.launch(0, us, 100 * ms);
    process.thread().span(100 * ms, 200 * ms, range, {process.name("seen")});
    process.thread().lose_events();
    process.launch(900 * ms, 900 * ms, 1000 * ms);
    const Report report = run.report();
    CHECK(report.recorded_ns == 300 * ms);
    CHECK(findings_of(report) == "");
    CHECK(row_with(report, "states", "track", "NPU 1").integer("not_recorded_ns") == 700 * ms);
}

TEST_CASE("a kernel is in the range that launched it, in every table and from any thread") {
    Run run;
    Process& process = run.process(100 * ms);
    Thread& main = process.thread();
    main.begin(0, range, {process.name("step")});
    // Each runs 20 ms after its launch, when the host is in another range.
    const auto launch_ten = [&](uint64_t from_ns, const char* name, uint32_t thread) {
        for (uint64_t ns = from_ns; ns < from_ns + ms; ns += 100 * us)
            process.launch(ns, ns + 20 * ms, ns + 20 * ms + 10 * us, name, 1, thread);
    };
    main.begin(0, range, {process.name("forward")});
    launch_ten(0, "gemm", 0);
    main.end(ms);
    main.span(ms, 2 * ms, range, {process.name("backward")});
    launch_ten(ms, "gradient", 1);
    main.end(2 * ms);
    main.span(2 * ms, 90 * ms, range, {process.name("logging")});
    process.launch(95 * ms, 96 * ms, 97 * ms, "stray");

    const Report report = run.report();
    for (const auto& [name, kernels] :
         {std::pair{"step", 20}, {"forward", 10}, {"backward", 10}, {"logging", 0}})
        CHECK(row_with(report, "ranges", "name", name).integer("kernels") == kernels);
    CHECK(row_with(report, "short_kernels", "name", "gemm").text("range") == "forward");
    CHECK(row_with(report, "short_kernels", "name", "gradient").text("range") == "backward");
    CHECK_CONTAINS(to_text(report, 200, 20),
                   "their own thread has none: 10. Kernels launched outside any range of "
                   "their thread: 1.");
}

TEST_CASE("a kernel finds its range through an OpenMP worker, an async span, and any depth") {
    Run run;
    Process& process = run.process(100 * ms);
    Thread& main = process.thread();
    for (int depth = 0; depth < 3000; ++depth)
        main.begin(0, range, {process.name(depth == 0 ? "outer" : "deep")});
    const keel_id team = main.begin(0, region, {0x10});
    process.thread(1).begin(0, share, {2, 1, 0x10}, team);
    process.thread(1).begin(0, range, {process.name("worker's own")});
    process.launch(ms, 2 * ms, 3 * ms, "solve", 1, 1);
    for (int i = 0; i < 2; ++i) process.thread(1).end(5 * ms);
    const keel_id queued = main.emit(0, ms, migration, {1, 0, 0, 0}, team);
    main.emit(10 * ms, 12 * ms, kernel, {process.name("solve"), 1}, queued);
    for (int depth = 0; depth <= 3000; ++depth) main.end(50 * ms);

    const Report report = run.report();
    CHECK(row_with(report, "ranges", "name", "outer").integer("kernel_ns") == 3 * ms);
    CHECK(row_with(report, "ranges", "name", "outer").integer("regions") == 1);
    CHECK(row_with(report, "ranges", "name", "worker's own").integer("kernel_ns") == ms);
}

TEST_CASE("every export has a place for a third party's kernels and copies") {
    Run run;
    Process& process = run.process(10 * ms);
    process.launch(0, ms, 2 * ms);
    upload(process, 3 * ms, 4 * ms, 0x1000);
    const testing::Scratch out;
    for (const char* format : {"csv", "chrome", "sqlite"})
        REQUIRE(
            testing::keel({"export", run.directory(), "-f", format, "-o", out / format}).status ==
            0);
    CHECK_CONTAINS(testing::run({"sh", "-c", "cat csv/*/*kernel_trace.csv"}, {}, out.path()).out,
                   "\"solve\"");
    CHECK_CONTAINS(
        testing::run({"sh", "-c", "cat csv/*/*memory_copy_trace.csv"}, {}, out.path()).out,
        "MEMORY_COPY");
    CHECK_CONTAINS(testing::read_file(out / "chrome"), "\"gpu_memcpy\"");
    const char* query =
        "import sqlite3; d = sqlite3.connect('sqlite'); print(*d.execute('select name from "
        "kernels'), *d.execute('select size from memory_copies'))";
    CHECK(testing::run({"python3", "-c", query}, {}, out.path()).out == "('solve',) (1048576,)\n");
}

TEST_CASE("allocating in a loop costs the GPU's idle time in those calls") {
    for (const uint64_t steps : {9, 10}) {
        Run run;
        Process& process = run.process(10 * ms * (steps + 1));
        process.launch(0, 0, 10 * ms);
        for (uint64_t ns = 10 * ms; ns < process.end_ns; ns += 10 * ms) {
            process.thread().span(ns - 1 * ms, ns + 4 * ms, call, {process.name("npuMalloc")});
            process.launch(ns + 4 * ms, ns + 4 * ms, ns + 10 * ms);
        }
        CHECK(time_found(run.report(), "frequent_allocation") == (steps == 10 ? 40 * ms : 0));
    }
}

TEST_CASE("pageable memory costs the GPU's idle time while the call stages the data") {
    for (const uint64_t is_pageable : {0, 1}) {
        Run run;
        Process& process = run.process(100 * ms);
        process.launch(0, 0, 20 * ms);
        const keel_id id =
            process.thread().span(20 * ms, 60 * ms, call, {process.name("npuMemcpy")});
        process.thread().emit(50 * ms, 60 * ms, staged, {1, 1 << 20, is_pageable}, id);
        process.launch(60 * ms, 60 * ms, 100 * ms);
        const Report report = run.report();
        CHECK(time_found(report, "pageable_copy") == is_pageable * 30 * ms);
        CHECK(time_found(report, "exposed_copy") == 10 * ms);
    }
}

TEST_CASE("no two kernels look the same in the text, and no line is cut off") {
    const std::string head = "void at::native::vectorized_elementwise_kernel<4, at::native::";
    const std::string tail = ", std::array<char*, 2ul> >(int, std::array<char*, 2ul>)";
    const std::vector<std::string> names{head + "FillFunctor<float>" + tail,
                                         head + "FillFunctor<double>" + tail,
                                         "sm90_xmma_fprop_implicit_gemm_f32f32_tf32f32_f32_"
                                         "tilesize128x64x32_warpgroupsize1x1x1_execute_kernel",
                                         "sm90_xmma_fprop_implicit_gemm_f32f32_tf32f32_f32_"
                                         "tilesize256x64x32_warpgroupsize1x1x1_execute_kernel"};
    Run run;
    Process& process = run.process(1000 * ms);
    for (uint64_t i = 0; i < names.size(); ++i)
        process.launch(i * 100 * ms, i * 100 * ms + us, (i + 1) * 100 * ms, names[i]);
    const Report report = run.report();
    const auto kernels = std::ranges::find(report.tables, "kernels", &analysis::Table::key);
    for (const size_t width : {40, 80, 120, 160}) {
        const std::string text = format_table(*kernels, width);
        CAPTURE(text);
        std::istringstream lines(text);
        std::set<std::string> shown;
        for (std::string line; std::getline(lines, line);)
            if (testing::contains(line, "100 ms")) shown.insert(line.substr(0, line.find("  ", 2)));
        CHECK(shown.size() == names.size());
    }
    CHECK(analysis::shortened(names[0] + " (a_long_name_for_a_file.cpp:1234)", 30)
              .ends_with(" (a_long_name_for_a_file.cpp:1234)"));
}
