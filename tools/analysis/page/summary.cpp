#include "page/summary.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <trace/run_facts.hpp>

#include "page/colours.hpp"
#include "render/short_names.hpp"

namespace keel::analysis::page {
namespace {

using trace::Stretch;

/// "a, b, c and 5 more"
std::string some_of(const std::vector<std::string>& words) {
    constexpr size_t most = 6;
    return fmt::format("{}{}",
                       fmt::join(std::span(words).first(std::min(words.size(), most)), ", "),
                       words.size() > most ? fmt::format(" and {} more", words.size() - most) : "");
}

std::string counted(uint64_t count, const char* one, const char* many) {
    return format_cell(count, Unit::count) + " " + (count == 1 ? one : many);
}

/// A trace that `keel run` did not close has only its processes' own arguments.
std::string command_of(const keel_trace& view) {
    std::string stored = trace::stored_command(view.directory);
    if (!stored.empty() || view.process_count == 0) return stored;
    const keel_process* process = view.process(&view, 0);
    if (process->argument_count == 0) return process->program;
    std::vector<std::string> words;
    for (const std::string word : std::span(process->arguments, process->argument_count))
        words.push_back(word.empty() || word.find(' ') != word.npos ? "'" + word + "'" : word);
    return fmt::format("{}", fmt::join(words, " "));
}

std::string hosts_of(const PartialReport& partial) {
    std::set<std::string> hosts;
    for (const ProcessFacts& process : partial.processes) hosts.insert(process.host);
    for (const MainProcess& main_process : partial.main_processes) hosts.insert(main_process.host);
    return some_of({hosts.begin(), hosts.end()});
}

std::string gpus_of(const Report& report) {
    std::map<std::string, size_t> counts;
    for (const Row& row : rows_of(report.tables, "gpus"))
        ++counts[row.text("name").empty() ? "GPU of an unknown kind" : row.text("name")];
    std::vector<std::string> kinds;
    kinds.reserve(counts.size());
    for (const auto& [name, count] : counts)
        kinds.push_back(count == 1 ? name : fmt::format("{} \u00d7 {}", count, name));
    return some_of(kinds);
}

std::string size_of(const Report& report) {
    std::vector<std::string> parts;
    if (report.ranks > 1) parts.push_back(counted(report.ranks, "rank", "ranks"));
    if (report.processes != 0)
        parts.insert(parts.end(), {counted(report.processes, "process", "processes"),
                                   counted(report.threads, "thread", "threads"),
                                   counted(report.events, "event", "events")});
    if (report.samples != 0) parts.push_back(counted(report.samples, "sample", "samples"));
    if (!parts.empty()) parts.emplace_back(report.gaps.empty() ? "none lost" : "incomplete");
    return some_of(parts);
}

/// As --from and --to count.
std::string moment(const AnalysedTrace& trace, uint64_t ns) {
    return ns > trace.reader.start_ns() ? format_ns(ns - trace.reader.start_ns()) : "the start";
}

std::string window_of(const AnalysedTrace& trace) {
    const trace::Cut& cut = trace.reader.cut();
    std::vector<std::string> parts;
    if (cut.from_ns != 0 || cut.to_ns != UINT64_MAX)
        parts.push_back(
            fmt::format("from {} to {}", moment(trace, cut.from_ns),
                        cut.to_ns != UINT64_MAX ? moment(trace, cut.to_ns) : "the end"));
    std::vector<std::string> ranks;
    for (const int64_t rank : cut.ranks) ranks.push_back(std::to_string(rank));
    if (!ranks.empty()) parts.push_back((ranks.size() == 1 ? "rank " : "ranks ") + some_of(ranks));
    if (!cut.kinds.empty()) parts.push_back("the kinds " + some_of(cut.kinds));
    return fmt::format("{}", fmt::join(parts, "; "));
}

std::string unrecorded_of(const AnalysedTrace& trace) {
    const Report& report = trace.report;
    if (report.recorded_ns >= report.duration_ns) return "";
    std::vector<std::string> stretches;
    for (const Stretch& when : without({{report.begin_ns, report.begin_ns + report.duration_ns}},
                                       trace.partial.recorded()))
        stretches.push_back(moment(trace, when.begin_ns) + " to " + moment(trace, when.end_ns));
    return fmt::format("{}, from {}", format_ns(report.duration_ns - report.recorded_ns),
                       some_of(stretches));
}

/// The kernels that a finding's sentences name in short, so that the page can reveal them.
Json kernels_in(const Finding& finding, const Report& report, ShortNames& short_names,
                Names& names) {
    const std::string sentences = printable(finding.what + "\n" + finding.where);
    Json json = Json::array();
    for (const Row& row : rows_of(report.tables, "kernels")) {
        const std::string whole = printable(row.text("name"));
        const std::string gist = short_names.gist(whole, short_name_width);
        if (gist != whole && sentences.find(gist) != std::string::npos)
            json.push_back({gist, names.number_of(row.text("name"))});
    }
    return json;
}

}  // namespace

Json facts_of(const AnalysedTrace& trace) {
    const Report& report = trace.report;
    const trace::SamplingTotals& used = report.sampling;
    const std::pair<const char*, std::string> facts[] = {
        {"Command", command_of(trace.reader.view())},
        {"Duration", format_ns(report.duration_ns) +
                         (report.recorded_ns < report.duration_ns
                              ? ", of which " + format_ns(report.recorded_ns) + " is recorded"
                              : "")},
        {"Window", window_of(trace)},
        {"Not recorded", unrecorded_of(trace)},
        {"Hosts", hosts_of(trace.partial)},
        {"GPUs", gpus_of(report)},
        {"Trace", size_of(report)},
        {"Folder", std::filesystem::weakly_canonical(trace.reader.view().directory).filename()},
        {window_of(trace).empty() ? "Used" : "The whole run used",
         used.peak_memory_bytes == 0
             ? ""
             : fmt::format("{} of user time, {} of system time, {} of memory at the peak",
                           format_ns(used.user_ns), format_ns(used.system_ns),
                           format_bytes(used.peak_memory_bytes))}};
    Json json = Json::array();
    for (const auto& [heading, text] : facts)
        if (!text.empty()) json.push_back(Json::array({heading, as_sentence(text)}));
    return json;
}

Json summary_of(const AnalysedTrace& trace, Names& names, size_t most_sentences) {
    constexpr size_t most_breakdown_rows = 8;
    const Report& report = trace.report;
    Json json{{"title", is_empty(report) ? "No events were recorded" : as_sentence(report.program)},
              {"runs", Json::array({{{"heading", "The run"}, {"facts", facts_of(trace)}}})},
              {"failures", json_of(report.failures, most_sentences)},
              {"gaps", json_of(report.gaps, most_sentences)},
              {"notices", json_of(report.notices, most_sentences)},
              {"no_finding", as_sentence(no_finding_sentence(report))},
              {"findings", Json::array()},
              {"states", Json::array()},
              {"breakdown", Json::array()}};
    ShortNames short_names(report.tables);
    for (const Finding& finding : report.findings)
        json["findings"].push_back(
            {{"kind", as_sentence(finding.kind)},
             {"time", json_of(finding.time_ns, Unit::ns, names)},
             {"share", share_of_run(report, finding.time_ns)},
             {"what", as_sentence(finding.what)},
             {"where", as_sentence(finding.where)},
             {"advice", as_sentence(finding.advice)},
             {"also", as_sentence(fmt::format("{}", fmt::join(finding.also, ", ")))},
             {"kernels", kernels_in(finding, report, short_names, names)}});

    const auto part = [&](const std::string& state, uint64_t ns) {
        return Json{{"state", state},
                    {"colour", colour_of_path_state(state)},
                    {"time", json_of(ns, Unit::ns, names)},
                    {"share", static_cast<double>(ns) /
                                  static_cast<double>(std::max<uint64_t>(report.recorded_ns, 1))}};
    };
    std::map<std::string, uint64_t> by_state;
    uint64_t rest_ns = 0;
    for (const Row& row : rows_of(report.tables, "breakdown")) {
        const uint64_t ns = row.integer("time_ns");
        by_state[row.text("state")] += ns;
        if (json["breakdown"].size() == most_breakdown_rows ||
            ns < least_shown_ns(report.recorded_ns)) {
            rest_ns += ns;
            continue;
        }
        json["breakdown"]
            .emplace_back(part(row.text("state"), ns))
            .update({{"place", names.number_of(row.text("location"))},
                     {"name", names.number_of(row.text("name"))}});
    }
    if (rest_ns != 0) json["breakdown"].push_back(part("the rest", rest_ns));
    for (const auto& [state, ns] : by_state) json["states"].push_back(part(state, ns));
    return json;
}

}  // namespace keel::analysis::page
