// The report: one pass over a trace, and what the sections make of it.
#pragma once

#include <analysis/section.hpp>
#include <trace/reader.hpp>

namespace keel::analysis {

struct Report : Results {
    std::string run;
    std::string program;
    uint64_t duration_ns = 0;
    uint64_t processes = 0;
    uint64_t threads = 0;
    uint64_t events = 0;
    uint64_t open_spans = 0;
    uint64_t lost = 0;
    std::map<std::string, uint64_t> lost_by_cause;
    /// Why the trace is not the whole story; none if it is.
    std::vector<std::string> gaps;
};

Report make_report(trace::Reader& reader);

std::string to_json(const Report& report);
/// At most `max_rows` of each table.
std::string to_text(const Report& report, size_t width, size_t max_rows);
/// The few lines that `keel run` prints.
std::string to_summary(const Report& report, size_t width);

}  // namespace keel::analysis
