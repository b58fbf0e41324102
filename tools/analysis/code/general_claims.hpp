// A lead's samples claim time for the general findings, which name code and no fault.
//
// A sample is a moment with a weight, and not a stretch. Where other causes have claimed that
// moment, the weight is taken out of their time and shared with them, so that no time is counted
// twice.
#pragma once

#include "code/holdups.hpp"
#include "code/profile.hpp"

namespace keel::analysis {

/// Empty unless the process is a lead. `samples` are its own.
std::vector<Holdup> holdups_of(trace::Reader& reader, const trace::SampledProcess& process,
                               const trace::Samples& samples);

/// The cause of a general finding that gets this holdup's time; "" if there is none.
std::string general_cause_name(const Holdup& holdup);

/// Adds to the share's claims and lines. `cause_names` go with Holdup::causes.
void claim_for_holdups(const std::vector<Holdup>& holdups,
                       const std::vector<std::string>& cause_names, int64_t rank,
                       const CodeRows& rows);

}  // namespace keel::analysis
