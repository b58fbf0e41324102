// The report: one pass over a trace, and what the sections make of it.
#pragma once

#include <analysis/findings.hpp>
#include <analysis/section.hpp>
#include <trace/reader.hpp>

namespace keel::analysis {

struct Report : Results {
    std::string run;
    std::string program;
    uint64_t duration_ns = 0;
    uint64_t processes = 0;
    uint64_t ranks = 0;
    uint64_t threads = 0;
    uint64_t events = 0;
    uint64_t open_spans = 0;
    uint64_t lost = 0;
    std::map<std::string, uint64_t> lost_by_cause;
    std::vector<Finding> findings;
};

Report make_report(trace::Reader& reader);

/// Orders the tables and draws the findings from them.
void conclude(Report& report);

/// Adds up reports of different ranks, with no need for their events. Counts and totals are exact;
/// percentiles and ratios are averages.
class Merger {
public:
    void add(const Report& share);
    Report finish();

private:
    struct Place {
        size_t row;
        double weight;
    };
    void add_table(const Table& table);

    Report report_;
    std::map<std::vector<Cell>, Place> places_;  // by the table's key and the row's names
};

/// A report as one launcher leaves it for another. `from_share` throws if it is damaged.
std::string to_share(const Report& report);
Report from_share(const std::string& share);

std::string to_json(const Report& report);
/// At most `max_rows` of each table.
std::string to_text(const Report& report, size_t width, size_t max_rows);
/// The few lines that `keel run` prints.
std::string to_summary(const Report& report, size_t width);

}  // namespace keel::analysis
