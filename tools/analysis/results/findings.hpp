// Giving each claimed stretch of time to one finding.
#pragma once

#include <analysis/report.hpp>

namespace keel::analysis {

/// A keel_finding. Its `time_ns` is 0 unless the analyser gave one.
struct Proposal {
    Finding finding;
    int32_t precedence;
    double least_share;
    std::optional<std::string> line_intro;
    bool time_is_limit = false;
};

/// The costliest first. Their times add up to no more than the report's recorded time.
std::vector<Finding> choose_findings(std::vector<Proposal> proposals, const PartialReport& partial,
                                     const Report& report);

}  // namespace keel::analysis
