#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <analysis/report.hpp>

#include "render/breakdown_text.hpp"
#include "render/short_names.hpp"

namespace keel::analysis {
namespace {

constexpr size_t summary_rows = 5;
constexpr size_t findings_in_report = 6;
constexpr size_t findings_in_summary = 3;
/// In characters. Names from the program can make a finding's sentences arbitrarily long.
constexpr size_t longest_title = 200;
constexpr size_t longest_detail = 600;

std::string usage_line(const Report& report) {
    const trace::SamplingTotals& used = report.sampling;
    if (used.peak_memory_bytes == 0) return "";
    return fmt::format("CPU time: {} user, {} system; peak memory: {}\n", format_ns(used.user_ns),
                       format_ns(used.system_ns), format_bytes(used.peak_memory_bytes));
}

/// The headline counts the threads that recorded events, and the sampler may have seen more.
std::string sampled_threads(const Report& report) {
    uint64_t threads = 0;
    for (const Row& row : rows_of(report.tables, "sampled_programs"))
        threads += row.integer("threads");
    return threads > report.threads ? fmt::format("; {} threads were sampled", threads) : "";
}

std::string headline(const Report& report) {
    if (is_empty(report)) return "no events were recorded\n";
    if (report.processes == 0)
        return fmt::format(
            "{}: {}{}, {} samples\n", printable(report.program), format_ns(report.duration_ns),
            is_partly_recorded(report) ? " (" + format_ns(report.recorded_ns) + " recorded)" : "",
            format_cell(report.samples, Unit::count));
    return fmt::format(
        "{}: {}{}, {}{} thread{}, {} event{}{}{}\n", printable(report.program),
        format_ns(report.duration_ns),
        is_partly_recorded(report) ? " (" + format_ns(report.recorded_ns) + " recorded)" : "",
        report.processes > 1 ? fmt::format("{} processes, ", report.processes) : "", report.threads,
        report.threads == 1 ? "" : "s", format_cell(report.events, Unit::count),
        report.events == 1 ? "" : "s", report.gaps.empty() ? ", none lost" : "",
        sampled_threads(report));
}

std::string lines_of(const char* prefix, const std::vector<std::string>& lines, size_t most) {
    std::string text;
    for (size_t i = 0; i < std::min(lines.size(), most); ++i)
        text += fmt::format("{}: {}\n", prefix, printable(lines[i]));
    if (lines.size() > most) text += fmt::format("{}: and {} more\n", prefix, lines.size() - most);
    return text;
}

std::string findings_text(const Report& report, size_t most) {
    if (is_empty(report)) return "";
    if (report.findings.empty()) return "\n" + printable(no_finding_sentence(report)) + "\n";
    std::string text = "\nWhat costs most\n";
    for (size_t i = 0; i < std::min(report.findings.size(), most); ++i) {
        const Finding& finding = report.findings[i];
        text += fmt::format("  {}. {} ({}): {}\n", i + 1, format_ns(finding.time_ns),
                            share_of_run(report, finding.time_ns),
                            shortened(printable(finding.what), longest_title));
        const auto add_line = [&text](const char* label, const std::string& words) {
            if (!words.empty())
                text += fmt::format("     {:6} {}\n", label,
                                    shortened(printable(words), longest_detail));
        };
        add_line("where:", finding.where);
        add_line("try:", finding.advice);
        if (!finding.also.empty())
            add_line("also:", fmt::format("some of this time also fits these kinds of finding: {}",
                                          fmt::join(finding.also, ", ")));
    }
    return text;
}

/// A failure comes first, since the rest may describe only how the program got there.
std::string opening(const Report& report, size_t most) {
    return lines_of("failed", report.failures, most) + headline(report) +
           (is_empty(report) ? "" : usage_line(report)) +
           lines_of("incomplete", report.gaps, most) + lines_of("note", report.notices, most);
}

}  // namespace

std::string no_finding_sentence(const Report& report) {
    if (report.checked.empty())
        return "No check could run, because the trace has no samples, and no timeline of GPU "
               "kernels, "
               "OpenMP threads or ranks. A very short run has no samples, and statistics mode "
               "keeps "
               "no timeline.";
    return fmt::format(
        "No finding. Keel checked for these problems, and none takes enough of the run to report: "
        "{}.",
        fmt::join(report.checked, "; "));
}

std::string share_of_run(const Report& report, uint64_t ns) {
    return fmt::format("{:.0f}% of the {}",
                       100 * static_cast<double>(ns) /
                           static_cast<double>(std::max<uint64_t>(report.recorded_ns, 1)),
                       is_partly_recorded(report) ? "recorded time" : "run");
}

std::string to_text(const Report& report, size_t width, size_t max_rows) {
    std::string text = opening(report, max_rows) +
                       (is_empty(report) ? "" : breakdown_text(report, width, max_rows)) +
                       findings_text(report, findings_in_report);
    for (const Table& table : report.tables)
        if (!table.rows.empty() && table.key != "breakdown")
            text += "\n" + format_table(table, width, max_rows, ShortNames(report.tables));
    return text;
}

std::string to_summary(const Report& report, size_t width) {
    std::string tables;
    for (const Table& table : report.tables)
        if ((table.flags & KEEL_TABLE_IN_SUMMARY) != 0 && !table.rows.empty())
            tables += "\n" + format_table(table, width, summary_rows, ShortNames(report.tables));
    // For a plugin that no analyser knows.
    for (const Table& table : report.tables)
        if (tables.empty() && table.key == "names" && !table.rows.empty())
            tables = "\n" + format_table(table, width, summary_rows, ShortNames(report.tables));
    // The user's lines; or, for an installed program, its functions.
    for (const Table& table : report.tables) {
        if ((table.key != "lines" && table.key != "functions") || table.rows.empty() ||
            report.samples < least_samples)
            continue;
        if (table.key == "lines" ||
            Row(table, table.rows[0]).integer("self_ns") > report.recorded_ns / 100)
            tables += "\n" + format_table(table, width, summary_rows, ShortNames(report.tables));
        break;
    }
    return opening(report, summary_rows) +
           (is_empty(report) ? "" : breakdown_text(report, width, summary_rows + 1)) +
           findings_text(report, findings_in_summary) + tables;
}

}  // namespace keel::analysis
