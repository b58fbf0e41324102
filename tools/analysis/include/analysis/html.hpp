// The report as one page that works offline.
#pragma once

#include <analysis/report.hpp>

namespace keel::analysis {

/// How busy one GPU or thread was, in equal steps over the run.
struct Lane {
    static constexpr int8_t not_recorded = -1;

    std::string name;
    std::string group;  ///< its process
    bool is_gpu = false;
    std::vector<int8_t> percent = {};  ///< of what was recorded of each step
    uint64_t busy_ns = 0;
    uint64_t recorded_ns = 0;
};

struct Link {
    std::string from;
    std::string to;
    std::string text;
};

/// What the page shows besides the report.
struct Picture {
    std::vector<Lane> lanes;
    uint64_t lanes_left_out = 0;
    Table agents;  ///< of the first process that has any
    std::vector<Link> links;
};

/// Takes further passes over the trace, and draws the states that the report rests on.
Picture draw_picture(trace::Reader& reader, const Analysers& analysers, const Report& report);

/// Under 5 MB: it leaves out the last rows of long tables, and says so.
std::string to_html(const Report& report, const Picture& picture);

}  // namespace keel::analysis
