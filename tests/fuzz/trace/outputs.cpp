// What is made of a trace: reports, comparisons, pictures and exports.
#include <analysis/diff.hpp>
#include <analysis/html.hpp>
#include <testing/analysers.hpp>

#include "frames.hpp"

using namespace fuzz;

namespace {

// Loaded before libFuzzer starts, so that it sees their coverage.
const std::vector<const keel_exporter*> exporters = [] {
    std::vector<const keel_exporter*> tables;
    for (const fs::path& path : std::set<fs::path>(fs::directory_iterator(EXPORTERS), {})) {
        if (!path.filename().string().starts_with("export-")) continue;
        tables.push_back(
            static_cast<const keel_exporter*>(testing::plugin_in(path).provides[0].table));
    }
    return tables;
}();

const analysis::Analysers& analysers = testing::installed_analysers();

void show(trace::Reader& reader, const analysis::Report& report, size_t choice) {
    if (choice == 0) {
        require(to_json(report).ends_with("}\n"), "the JSON is whole");
        require(to_text(report, 60, 20).find('\x1b') == std::string::npos, "names stay text");
        to_text(compare(report, report), 60);
    } else if (choice == 1) {
        const analysis::AnalysedTrace trace(reader, analysers);
        require(to_html(trace).size() < 5'000'000, "the page is small");
        to_html(compare(report, report), trace, trace);
    } else {
        static const keel_setting setting{.integer = 1, .text = "wall"};
        static const keel_host host{
            .option = [](const keel_host*, const char*) { return &setting; },
            .log = [](const keel_host*, keel_log_level, const char*) {}};
        const char* failure =
            exporters[choice - 2]->write(&host, &reader.view(), (folder.path / "export").c_str());
        require(failure == nullptr, failure);
    }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    write_trace({reinterpret_cast<const char*>(data), size});
    trace::Reader reader(folder.path);
    const analysis::Report report = analysis::make_report(reader, analysers);
    uint64_t found_ns = 0;
    for (const analysis::Finding& finding : report.findings) found_ns += finding.time_ns;
    require(found_ns <= report.recorded_ns, "findings fit into the run");
    uint64_t path_ns = 0;
    for (const analysis::Row& row : rows_of(report.tables, "breakdown"))
        path_ns += row.integer("time_ns");
    require(path_ns <= report.recorded_ns, "the critical path fits into the run");
    // One further step for each input, which keeps the runs short.
    const size_t choice = XXH3_64bits(data, size) % (exporters.size() + 3);
    if (choice == 0) {
        trace::Reader part(
            folder.path,
            {.from_ns = report.duration_ns / 3, .to_ns = report.duration_ns / 2, .clip = true});
        require(analysis::make_report(part, analysers).events <= report.events,
                "a part has no more events");
    } else {
        show(reader, report, choice - 1);
    }
    return 0;
}
