// The report's findings on planted faults, and keel diff.
#include <optional>
#include <random>
#include <sstream>
#include <testing/analysers.hpp>
#include <testing/gpu.hpp>

using namespace testing;

namespace {

/// The findings of one kind; their times are added up.
struct Found {
    Found(const Trace& trace, const std::string& kind) : Found(trace.report(), kind) {}
    Found(const Json& report, const std::string& kind) : text(report["findings"].dump(1)) {
        for (const Json& finding : report["findings"]) {
            if (finding["kind"] != kind) continue;
            ns += finding["time_ns"].get<double>();
            where += finding["where"].get<std::string>();
        }
    }
    /// `unplanted_ns` of the time has another cause, which may be too small for a finding.
    void check_near(double planted_ns, double unplanted_ns = 0) const {
        INFO(text);
        CHECK(ns > 0.9 * (planted_ns - unplanted_ns));
        CHECK(ns < 1.1 * planted_ns);
    }

    std::string text;
    double ns = 0;
    std::string where;
};

double gaps_between(const std::vector<Json>& kernels, const std::string& name, double longest_ns) {
    double total_ns = 0;
    for (size_t i = 1; i < kernels.size(); ++i) {
        const double gap_ns =
            kernels[i]["begin_ns"].get<double>() - kernels[i - 1]["end_ns"].get<double>();
        if (kernels[i - 1]["name"] == name && gap_ns <= longest_ns) total_ns += gap_ns;
    }
    return total_ns;
}

double total_of(const std::vector<Json>& operations) {
    double total_ns = 0;
    for (const Json& operation : operations)
        total_ns += static_cast<double>(duration_ns(operation));
    return total_ns;
}

double uncovered_copy_time(const Simulator& simulator) {
    double total_ns = total_of(simulator.truth("copy"));
    const std::vector<Json> kernels = simulator.truth("kernel");
    for (const Json& copy : simulator.truth("copy")) {
        for (const Json& kernel : kernels) {
            const double begin_ns = std::max(copy["begin_ns"], kernel["begin_ns"]);
            const double end_ns = std::min(copy["end_ns"], kernel["end_ns"]);
            total_ns -= std::max(end_ns - begin_ns, 0.0);
        }
    }
    return total_ns;
}

struct GpuFault {
    std::string kind;
    std::string place;
    std::string table;
    std::string column = "total_ns";
    Arguments flags = {};
};

/// The report between two of the events' times.
Json report_between(const Trace& trace, int64_t from_ns, std::optional<int64_t> to_ns = {}) {
    const int64_t origin_ns = trace.report()["begin_ns"];
    Arguments command{"report", trace.directory(), "--json", "--from",
                      std::to_string(from_ns - origin_ns) + "ns"};
    if (to_ns) command.insert(command.end(), {"--to", std::to_string(*to_ns - origin_ns) + "ns"});
    return Json::parse(testing::keel(command).out);
}

/// The report from the program's first GPU work on. Before that, the runtime takes as long to start
/// as the machine makes it, and could push the fault under a twentieth of the run.
Json report_of_work(const Trace& trace, const Simulator& simulator) {
    constexpr int64_t largest_code_bytes = 1 << 20;  // the runtime copies its code to the GPU
    int64_t first_ns = INT64_MAX;
    for (const Json& kernel : simulator.truth("kernel"))
        if (!kernel["name"].get<std::string>().starts_with("__amd"))
            first_ns = std::min<int64_t>(first_ns, kernel["begin_ns"]);
    for (const Json& copy : simulator.truth("copy"))
        if (copy["bytes"] > largest_code_bytes)
            first_ns = std::min<int64_t>(first_ns, copy["begin_ns"]);
    return report_between(trace, first_ns);
}

/// The report of the time that faulty-openmp measures. The program's start and exit are serial too,
/// and take as long as the machine makes them.
Json report_of_regions(const Trace& trace, const std::string& fault) {
    const std::vector<Json> regions = trace.events("ompt.parallel");
    REQUIRE_FALSE(regions.empty());
    const bool warms_up = fault == "openmp_overhead";
    return report_between(trace, regions.front()[warms_up ? "end_ns" : "begin_ns"],
                          regions.back()["end_ns"].get<int64_t>());
}

/// Runs the faulty program and the repaired one. A busy machine changes what the fault costs in
/// each, and its share of the run, so `cost_of` takes that from the truth file.
void check_gpu_fault(const GpuFault& fault,
                     const std::function<double(const Simulator&)>& cost_of) {
    const fs::path program = system_runtime().hip_program("faulty-hip");
    if (!present(program)) return;
    const Scratch scratch;
    Arguments flags = fault.flags;
    flags.insert(flags.end(), {"--topology", machine_with_slow_links(scratch)});
    const Simulator simulator(system_runtime(), flags);
    const Environment env{{"HSA_XNACK", fault.kind == "thrashing" ? "1" : "0"}};

    const Trace trace = simulator.trace({.program = {program, fault.kind}, .env = env});
    const Json report = trace.report();
    const double cost_ns = cost_of(simulator);
    double listed_ns = 0;
    for (const Json& row : report[fault.table]) listed_ns += row[fault.column].get<double>();
    CHECK(std::abs(listed_ns - cost_ns) < 0.1 * cost_ns + 2e6);
    CHECK_CONTAINS(report["gpu_set_up"].dump(), "hip");

    const Found found(report_of_work(trace, simulator), fault.kind);
    REQUIRE(cost_ns > 0);
    // The GPU is also idle while a busy machine holds the host up inside a call.
    double in_calls_ns = 0;
    for (const Json& row : report["gpu_idle"])
        if (fault.kind == "gpu_idle" && row["activity"] != "own code")
            in_calls_ns += row["total_ns"].get<double>();
    REQUIRE(in_calls_ns < cost_ns / 2);
    found.check_near(cost_ns, in_calls_ns);
    CHECK_CONTAINS(found.where, fault.place);

    const Found repaired(
        simulator.trace({.program = {program, fault.kind, "repaired"}, .env = env}), fault.kind);
    CHECK_MESSAGE(repaired.ns <= 1.1 * cost_of(simulator), repaired.text);
}

Trace scripted(const std::string& script) {
    const Scratch scratch;
    write_file(scratch / "script", script);
    return Trace({{"true"},
                  "enable = [\"scripted\", \"agent-topology\"]\nplugins.scripted.script = \"" +
                      (scratch / "script").string() + "\""});
}

/// Lines of a script: durations that scatter by a tenth, of which one in fifty was preempted.
std::string noisy(const std::string& name, double ns, int count, unsigned seed) {
    std::mt19937 random(seed);
    std::normal_distribution<double> scatter(ns, ns / 10);
    std::string lines;
    for (int i = 0; i < count; ++i)
        lines += std::to_string(std::llround(scatter(random) * (random() % 50 == 0 ? 20 : 1))) +
                 " " + name + "\n";
    return lines;
}

}  // namespace

TEST_CASE("OpenMP's faults are found at their size and place, and not once repaired") {
    if (!present(built("faulty-openmp"))) return;
    for (const std::string kind : {"imbalance", "lock_contention", "serial", "openmp_overhead"}) {
        CAPTURE(kind);
        const Trace trace(
            {.program = {built("faulty-openmp"), kind}, .env = {{"OMP_WAIT_POLICY", "passive"}}});
        const Found found(report_of_regions(trace, kind), kind);
        found.check_near(std::stod(trace.result().out));
        CHECK_CONTAINS(found.where, "faulty.c:");
        CHECK_CONTAINS(trace.result().err, "What costs most");
        const Found repaired(
            report_of_regions(Trace({{built("faulty-openmp"), kind, "repaired"}}), kind), kind);
        CHECK_MESSAGE(repaired.ns == 0, repaired.text);
    }
}

TEST_CASE("a GPU that idles while the host works is found") {
    check_gpu_fault({"gpu_idle", "solve", "gpu_idle"}, [](const Simulator& simulator) {
        return gaps_between(simulator.truth("kernel"), "solve", 1e12);
    });
}

TEST_CASE("a launch-bound run of tiny kernels is found") {
    check_gpu_fault({"launch_bound", "tiny", "short_kernels", "gap_ns"},
                    [](const Simulator& simulator) {
                        return gaps_between(simulator.truth("kernel"), "tiny", 500e3);
                    });
}

TEST_CASE("copies that overlap nothing are found") {
    check_gpu_fault({"exposed_copy", "host_to_device", "exposed_copies"}, uncovered_copy_time);
}

TEST_CASE("copies that move the same buffer again are found") {
    check_gpu_fault({"repeated_copy", "8.00 MiB", "repeated_copies"},
                    [](const Simulator& simulator) {
                        const std::vector<Json> copies = simulator.truth("copy");
                        return total_of(copies) * (1 - 1 / static_cast<double>(copies.size()));
                    });
}

TEST_CASE("pages that thrash are found") {
    // The time from each migration's start to its end, in the lines that the driver wrote.
    const auto migrating = [](const Simulator& simulator) {
        double total_ns = 0;
        for (const Json& event : simulator.truth("smi")) {
            const std::string line = event["line"];
            if (line.starts_with("5 ") || line.starts_with("6 "))
                total_ns += std::stod(line.substr(2)) * (line[0] == '5' ? -1 : 1);
        }
        return total_ns;
    };
    check_gpu_fault({"thrashing", "sweep", "thrashing", "total_ns", {"--smi-full", "wait"}},
                    migrating);
}

TEST_CASE("the manual lists every key of the report, table by table, and of the diff") {
    const std::string manual = read_file(source_dir() / "docs/json.md");
    const auto quoted = [](const std::string& key) { return "`" + key + "`"; };
    const auto row_for = [&](const std::string& key) {
        std::istringstream lines(manual);
        for (std::string line; std::getline(lines, line);)
            if (const size_t end = line.find(" | ");
                line.starts_with('|') && contains(line.substr(0, end), quoted(key)))
                return line.substr(end);
        FAIL_CHECK("docs/json.md has no row for ", key);
        return std::string();
    };
    const Trace trace = scripted("1000 a\n");
    const Json report = trace.report();
    for (const auto& [key, value] : report.items()) row_for(key);

    // The JSON shows no keys for a table without rows.
    const std::vector<keel::analysis::Table> tables = report_of(trace.directory()).tables;
    CHECK(report.contains("openmp_locks"));
    for (const keel::analysis::Table& table : tables) {
        CAPTURE(table.key);
        const std::string row = row_for(table.key);
        auto columns = table.columns;
        std::erase_if(columns,
                      [](const auto& column) { return column.flags & KEEL_COLUMN_PRIVATE; });
        for (const auto& column : columns) CHECK_CONTAINS(row, quoted(column.key));
        CHECK(std::ranges::count(row, '`') == 2 * std::ssize(columns));
    }

    const std::string comparing = read_file(source_dir() / "docs/diff.md");
    const Json diff =
        Json::parse(testing::keel({"diff", trace.directory(), trace.directory(), "--json"}).out);
    for (const Json& object : {diff, diff["changes"].at(0)})
        for (const auto& [key, value] : object.items()) CHECK_CONTAINS(comparing, quoted(key));
}

TEST_CASE("diff tells a change from noise, and fails above a limit") {
    const Trace before = scripted(noisy("steady", 1e6, 300, 1) + noisy("regressed", 1e6, 300, 2) +
                                  noisy("tuned", 1e6, 300, 3) + "9000000 gone\n10 speck\n");
    const Trace after = scripted(noisy("steady", 1e6, 300, 4) + noisy("regressed", 1.5e6, 300, 5) +
                                 noisy("tuned", 0.5e6, 300, 6) + "9000000 new\n90 speck\n");
    const Result result = testing::keel({"diff", before.directory(), after.directory(), "--json"});
    CHECK(result.status == 0);
    Json verdicts;
    const Json diff = Json::parse(result.out);
    for (const Json& row : diff["changes"])
        verdicts[row["name"].get<std::string>()] = row["verdict"];
    CHECK(verdicts == Json{{"steady", "noise"},
                           {"regressed", "slower"},
                           {"tuned", "faster"},
                           {"gone", "removed"},
                           {"new", "added"},
                           {"speck", "negligible"}});

    const Result failed =
        testing::keel({"diff", before.directory(), after.directory(), "--fail-above", "10"});
    CHECK(failed.status == 1);
    CHECK(failed.err == "keel: more than 10% slower: regressed\n");
    CHECK(testing::keel({"diff", before.directory(), after.directory(), "--fail-above", "150"})
              .status == 0);
    CHECK_CONTAINS(
        testing::keel({"diff", before.directory(), before.directory(), "--fail-above", "0"}).out,
        "nothing changed");
    CHECK(testing::keel({"diff", before.directory(), scripted("").directory(), "--fail-above", "5"})
              .status == 1);
    CHECK(
        testing::keel({"diff", before.directory(), after.directory(), "--fail-above", "10%"}).err ==
        failed.err);
    for (const char* limit : {"", "%", "ten", "10%%", "-1", "nan"}) {
        const Result refused = testing::keel({"diff", "old", "new", "--fail-above", limit});
        CHECK(refused.status == 2);
        CHECK_CONTAINS(refused.err, "takes a percentage");
    }
    CHECK(testing::keel({"diff", before.directory(), "absent"}).status == 2);
}

TEST_CASE("collect refuses what is no trace, and leaves it as it is") {
    const Scratch scratch;
    for (const fs::path& path : {scratch.path(), scratch / "absent", source_dir() / "README.md"})
        CHECK(testing::keel({"collect", path}).status == 2);
    CHECK(fs::is_empty(scratch.path()));
}

TEST_CASE("diff follows a region that an edit has moved, after its program was replaced") {
    if (!present(built("faulty-openmp"))) return;
    const Scratch scratch;
    const std::string source = read_file(source_dir() / "tests/programs/findings/faulty.c");
    const auto record = [&](const std::string& text, const std::string& name,
                            const Arguments& extra) {
        write_file(scratch / "p.c", text);
        REQUIRE(run({"clang-19", "-g", "-fopenmp", "p.c", "-o", "p"}, {}, scratch.path()).status ==
                0);
        Arguments command{"run", "-q", "-f", "none", "-o", name, "--", "./p", "imbalance"};
        command.insert(command.end(), extra.begin(), extra.end());
        testing::keel(command, {}, scratch.path());
    };
    record(source, "old", {"repaired"});
    record("\n\n\n" + source, "new", {});
    const Json changes = Json::parse(
        testing::keel({"diff", "old", "new", "--json"}, {}, scratch.path()).out)["changes"];
    REQUIRE(changes.size() == 1);
    CHECK(changes[0]["verdict"] == "slower");
    CHECK_CONTAINS(changes[0]["name"].get<std::string>(), "imbalance (p.c:");
}
