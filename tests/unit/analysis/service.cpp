// What "keel.analysis/1" promises a third party, and the meanings that it rests on.
#include <analysis/diff.hpp>
#include <keel/cpp/analysis.hpp>

#include "fallback_meanings.hpp"
#include "script.hpp"

using namespace script;

namespace {

constexpr keel_column write_columns[] = {
    column::name("file", "file"), column::count("count", "count"),
    column::durations("total_ns", "time").judged(), column::percentile("p50_ns", "median", 0.5)};
constexpr keel_table write_tables[] = {
    table({"events", "Writes", write_columns, "total_ns", 0, KEEL_TABLE_IN_SUMMARY})};

struct Writes {
    static uint32_t wants(const keel_schema& schema) {
        return std::string_view(schema.kind) == "io.write" ? KEEL_WANT_EVENTS : 0;
    }

    void on_event(const keel_event& event, const keel_moment& /*moment*/) const {
        const std::string_view name = event.name;
        if (name == "throws") throw std::runtime_error("it cannot cope");
        if (name == "enough") analysis->ignore(analysis.get());
        if (name == "short row") return analysis.add_row("events", {1});
        if (name == "no table") return analysis.add_row("others", {1});
        analysis.add_row("events", {event.name, 1, event.end_ns - event.begin_ns});
        analysis.claim(name == "no cause" ? 99 : analysis.cause("writing"), event.begin_ns,
                       event.end_ns);
    }
    static void conclude(Conclusion run) {
        run.footer("events", "Of " + run.count(run.sum("events", "count"), "write") + ".");
        run.finding({.kind = "slow_writes",
                     .cause = "writing",
                     .what = "the program waits for its writes"});
    }

    Analysis analysis;
};

Report report_with(Run& run, const keel_analyser& service) {
    analysis::Analysers analysers = testing::installed_analysers();
    analysers.add("mine", "io", nullptr, &service);
    trace::Reader reader(run.directory());
    return make_report(reader, analysers);
}

/// One rank for each list of the lengths of writes.
Report report_of_writes(const std::vector<Values>& ranks, const std::string& file = "out") {
    Run run;
    for (const Values& lengths : ranks) {
        Process& process = run.process(1000 * ms, std::ssize(run.processes));
        for (size_t i = 0; i < lengths.size(); ++i)
            process.thread().span(i * 200 * ms, i * 200 * ms + lengths[i], plain,
                                  {process.name(file)});
    }
    return report_with(run, analyser<Writes>(write_tables));
}

}  // namespace

TEST_CASE("a third party's table and finding get its prefix, and merge as histograms") {
    const Report report = report_of_writes({{ms, ms, ms, ms}, {196 * ms}});
    CHECK(findings_of(report) == found("io.slow_writes", 100 * ms, ""));
    CHECK(only_row(report, "io.events").number("p50_ns") == doctest::Approx(ms).epsilon(0.02));
    CHECK_CONTAINS(to_summary(report, 200), "Of 5 writes.");
    CHECK_CONTAINS(to_json(report), "\"events\": 9,");
}

TEST_CASE("an analyser that has seen enough gets no more events of that process") {
    const Report report = report_of_writes({{ms, ms, ms}, {ms, ms}}, "enough");
    CHECK(only_row(report, "io.events").number("count") == 2);
}

TEST_CASE("diff judges the columns that ask for it") {
    const analysis::Diff diff =
        compare(report_of_writes({{10 * ms}}), report_of_writes({{15 * ms}}));
    CHECK(diff.slower_by(0.4) == std::vector<std::string>{"out"});
    CHECK(diff.slower_by(0.6).empty());
}

TEST_CASE("an analyser that fails or misuses the service loses only its own results") {
    for (const auto& [file, cause] : {std::pair{"throws", "it cannot cope"},
                                      {"short row", "has 1 cells, and needs 3"},
                                      {"no table", "no table \"others\""},
                                      {"no cause", "had not named"}}) {
        const Report report = report_of_writes({{500 * ms}}, file);
        CHECK_CONTAINS(report.notices.at(0), "the analyser mine failed");
        CHECK_CONTAINS(report.notices.at(0), cause);
        CHECK(report.findings.empty());
        CHECK(rows_of(report.tables, "io.events").empty());
        CHECK(only_row(report, "names").text("name") == file);
    }
}

TEST_CASE("a malformed analyser is left out, with the cause") {
    Run run;
    run.process(ms);
    CHECK_CONTAINS(
        report_with(run, analyser<Writes>(write_tables, KEEL_ANALYSER_NO_PREFIX)).notices.at(0),
        "already has the key \"events\"");
    static constexpr keel_table unsorted[] = {table({"t", "T", write_columns, "absent"})};
    CHECK_CONTAINS(report_with(run, analyser<Writes>(unsorted)).notices.at(0),
                   "in its table io.t, it has no column \"absent\"");
    CHECK_CONTAINS(report_with(run, {}).notices.at(0), "lacks its size");
}

TEST_CASE("our plugins declare the meanings that their stored traces get") {
    size_t declared = 0;
    for (const char* folder : {"lib/keel/plugins", "lib/keel/on-request"}) {
        for (const auto& file :
             std::filesystem::directory_iterator(testing::build_dir() / folder)) {
            const keel_plugin& plugin = testing::plugin_in(file);
            for (const keel_schema& schema : std::span(plugin.events, plugin.event_count)) {
                format::SchemaMeta stored{
                    0, schema.shape,
                    std::string(plugin.prefix != nullptr ? plugin.prefix : plugin.name) + "." +
                        schema.kind,
                    schema.name != nullptr ? schema.name : schema.kind};
                if (stored.kind == "ompt.dependence_wait" || stored.kind == "mpi.polling" ||
                    stored.kind.starts_with("kokkos.") || stored.kind.starts_with("io.") ||
                    (stored.kind == "hsa.dispatch" && schema.cases != nullptr))
                    continue;  // no stored trace lacks its meaning
                for (const keel_field& field : std::span(schema.fields, schema.field_count))
                    stored.fields.push_back({.role = field.role});
                const format::MeaningMeta fallback = trace::fallback_meaning(stored);
                CAPTURE(stored.kind);
                CHECK(fallback.meaning == std::max<uint32_t>(schema.meaning, KEEL_MEANING_PLAIN));
                size_t index = 0;
                for (const keel_enumerator* e = schema.cases; e != nullptr && e->name != nullptr;
                     ++e, ++index)
                    CHECK((fallback.cases.at(index).value == e->value &&
                           fallback.cases.at(index).name == e->name));
                declared += schema.meaning != KEEL_MEANING_UNDECLARED;
            }
        }
    }
    CHECK(declared >= 6);
}

TEST_CASE("only the table of fallbacks names a plugin's kinds") {
    std::string prefixes;
    for (const char* folder : {"lib/keel/plugins", "lib/keel/on-request"}) {
        for (const auto& file :
             std::filesystem::directory_iterator(testing::build_dir() / folder)) {
            const keel_plugin& plugin = testing::plugin_in(file);
            prefixes += std::string(prefixes.empty() ? "" : "|") +
                        (plugin.prefix != nullptr ? plugin.prefix : plugin.name);
        }
    }
    const std::string pattern =
        "\"(" + prefixes + ")\\.[a-z_]*\"|\"\\*?\\.(api|dispatch|kernel|copy|counter)\"";
    const testing::Result result = testing::run(
        {"grep", "-rlE", pattern, "tools/analysis", "tools/trace", "plugins/exporting"}, {},
        testing::source_dir());
    CHECK(result.out == "tools/trace/fallback_meanings.cpp\n");
}
