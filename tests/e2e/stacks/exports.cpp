// The exports of stacks, as the tools that they are for read them.
#include "planted.hpp"

using namespace testing;

namespace {

fs::path export_as(const Trace& trace, const std::string& format, const Arguments& more = {}) {
    const fs::path path = trace.directory() / ("export." + format);
    Arguments command{"export", trace.directory(), "-f", format, "-o", path};
    command.insert(command.end(), more.begin(), more.end());
    const Result result = testing::keel(command);
    REQUIRE_MESSAGE(result.status == 0, result.err);
    return path;
}

double folded_total(const fs::path& file, const std::string& part) {
    double total = 0;
    std::istringstream text(read_file(file));
    for (std::string line; std::getline(text, line);)
        if (contains(line, part)) total += std::stod(line.substr(line.rfind(' ')));
    return total;
}

/// The flat and the cumulative nanoseconds of a function, from pprof's table.
std::pair<double, double> pprof_times(const fs::path& file, const std::string& type,
                                      const std::string& function) {
    const Result result = run({"go", "tool", "pprof", "-top", "-unit=ns", "-nodefraction=0",
                               "-sample_index=" + type, file});
    REQUIRE_MESSAGE(result.status == 0, result.err);
    CHECK(result.err.empty());
    std::istringstream text(result.out);
    for (std::string line; std::getline(text, line);) {
        std::istringstream words(line);
        std::array<std::string, 6> cells;
        for (std::string& cell : cells) words >> cell;
        if (cells[5] == function) return {std::stod(cells[0]), std::stod(cells[3])};
    }
    return {};
}

}  // namespace

TEST_CASE("pprof reads its export, with the report's times and inlined functions") {
    const Trace trace = sampled({"sh", "-c", R"("$0" inlined && "$0" sleep)", built("planted-c")});
    const Json functions = trace.report()["functions"];
    const fs::path file = export_as(trace, "pprof");
    for (const char* function : {"smooth", "relax", "main"}) {
        const auto [flat_ns, cumulative_ns] = pprof_times(file, "cpu", function);
        CHECK(flat_ns == total_of(functions, "function", function, "self_ns"));
        CHECK(cumulative_ns == total_of(functions, "function", function, "total_ns"));
        CHECK(cumulative_ns > 0.3e9);
    }
    CHECK(pprof_times(file, "blocked", "poll_for_input").second ==
          total_of(functions, "function", "poll_for_input", "blocked_ns"));
    CHECK_CONTAINS(run({"go", "tool", "pprof", "-top", "-lines", file}).out,
                   line_of("planted.c", "inlined") + " (inline)");
}

TEST_CASE("folded stacks have the report's times, and a name cannot split a line") {
    const Scratch scratch;
    fs::copy(planted_source("planted.py"), scratch / "a;b\nc.py");
    const Trace trace = sampled({python, scratch / "a;b\nc.py", "sleep"});
    const Json functions = trace.report()["functions"];
    const double blocked_ns = total_of(functions, "function", "wait", "blocked_ns");
    CHECK(blocked_ns > 0.4e9);
    CHECK(folded_total(export_as(trace, "folded"), ";wait (a:b") ==
          blocked_ns + total_of(functions, "function", "wait", "total_ns"));
    CHECK(folded_total(export_as(trace, "folded",
                                 {"-s", "plugins.export-folded.weight=blocked", "-s",
                                  "plugins.export-folded.lines=false"}),
                       ";<module>;wait;") == blocked_ns);
}

TEST_CASE("an exporter gets the stacks of OpenMP's workers continued") {
    if (!present(built("planted-openmp"))) return;
    const Trace trace = sampled({built("planted-openmp")});
    const fs::path file = export_as(trace, "folded");
    std::istringstream text(read_file(file));
    size_t stacks = 0;
    for (std::string line; std::getline(text, line);) {
        if (!contains(line, ";crunch (")) continue;
        CHECK_CONTAINS(line, ";main (planted_openmp.c:");
        ++stacks;
    }
    CHECK(stacks >= 2);
}

TEST_CASE("Perfetto shows the samples on their threads, with their stacks") {
    if (!present(conda_prefix("perfetto")) || !present(built("planted-openmp"))) return;
    const Trace trace = sampled(
        {"sh", "-c", R"("$0" crunch && "$1")", built("planted-c"), built("planted-openmp")});
    const Json queries{
        {"leaves",
         "select process.name as program, frame.name as leaf, count(*) as samples from perf_sample "
         "join thread using (utid) join process using (upid) "
         "join stack_profile_callsite site on site.id = callsite_id "
         "join stack_profile_frame frame on frame.id = site.frame_id "
         "where frame.name glob 'crunch*' group by 1, 2 order by 3 desc limit 2"},
        {"stats", "select name from stats where value > 0 and severity != 'info'"}};
    const Result result =
        run({"python3", source_dir() / "tests/browser/perfetto_ui.py", conda_prefix("perfetto"),
             "--queries", queries.dump(), export_as(trace, "perfetto")});
    REQUIRE_MESSAGE(result.status == 0, result.err);
    const Json view = Json::parse(result.out).at(0);
    CHECK(view["stats"] == Json::array());
    CHECK(total_of(view["leaves"], "leaf", "crunch (" + line_of("planted.c", "crunch") + ")",
                   "samples") > 30);
    CHECK(total_of(view["leaves"], "program", "planted-openmp", "samples") > 50);
}
