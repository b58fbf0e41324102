// The report as one page that works offline.
#pragma once

#include <analysis/report.hpp>

namespace keel::analysis {

/// How busy one GPU or thread was, in equal steps over the run.
struct Lane {
    std::string name;
    std::string group;  ///< its process
    bool is_gpu = false;
    std::vector<uint8_t> percent;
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

/// Takes a second pass over the trace.
Picture draw_picture(trace::Reader& reader, uint64_t duration_ns);

/// Under 5 MB: it leaves out the last rows of long tables, and says so.
std::string to_html(const Report& report, const Picture& picture);

}  // namespace keel::analysis
