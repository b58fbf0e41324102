#include <fmt/format.h>

#include <algorithm>
#include <analysis/report.hpp>

namespace keel::analysis {
namespace {

constexpr size_t summary_rows = 5;

std::string headline(const Report& report) {
    if (report.processes == 0) return "no events were recorded\n";
    return fmt::format("{}: {}, {}{} thread{}, {} event{}{}\n", printable(report.program),
                       format_ns(report.duration_ns),
                       report.processes > 1 ? fmt::format("{} processes, ", report.processes) : "",
                       report.threads, report.threads == 1 ? "" : "s",
                       format_cell(report.events, Unit::count), report.events == 1 ? "" : "s",
                       report.gaps.empty() ? ", none lost" : "");
}

std::string lines_of(const char* prefix, const std::vector<std::string>& lines, size_t most) {
    std::string text;
    for (size_t i = 0; i < std::min(lines.size(), most); ++i)
        text += fmt::format("{}: {}\n", prefix, printable(lines[i]));
    if (lines.size() > most) text += fmt::format("{}: and {} more\n", prefix, lines.size() - most);
    return text;
}

std::string findings_text(const Report& report, size_t most) {
    std::string text = report.findings.empty() ? "" : "\nWhat costs most\n";
    for (size_t i = 0; i < std::min(report.findings.size(), most); ++i) {
        const Finding& finding = report.findings[i];
        text += fmt::format(
            "  {}. {} ({:.0f}% of the run), {}\n     where: {}\n     try:   {}\n", i + 1,
            format_ns(finding.time_ns),
            100 * static_cast<double>(finding.time_ns) / static_cast<double>(report.duration_ns),
            shortened(printable(finding.what), 200), shortened(printable(finding.where), 400),
            printable(finding.advice));
    }
    return text;
}

std::string opening(const Report& report, size_t most) {
    return headline(report) + lines_of("incomplete", report.gaps, most) +
           lines_of("note", report.notices, most);
}

}  // namespace

std::string to_text(const Report& report, size_t width, size_t max_rows) {
    std::string text = opening(report, max_rows) + findings_text(report, 6);
    for (const Table& table : report.tables)
        if (!table.rows.empty()) text += "\n" + format_table(table, width, max_rows);
    return text;
}

std::string to_summary(const Report& report, size_t width) {
    std::string tables;
    for (const Table& table : report.tables)
        if (table.in_summary && !table.rows.empty())
            tables += "\n" + format_table(table, width, summary_rows);
    // For a plugin that no section knows.
    for (const Table& table : report.tables)
        if (tables.empty() && table.key == "names" && !table.rows.empty())
            tables = "\n" + format_table(table, width, summary_rows);
    return opening(report, summary_rows) + findings_text(report, 3) + tables;
}

}  // namespace keel::analysis
