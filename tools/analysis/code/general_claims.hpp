// A main process's samples claim time for the general findings, which name code and no fault.
//
// A sample is a moment with a weight, and not a stretch. Where other causes have claimed that
// moment, the weight is taken out of their time and shared with them, so that no time is counted
// twice.
#pragma once

#include "code/blame.hpp"
#include "code/profile.hpp"

namespace keel::analysis {

/// Empty unless the process is a main process. `samples` are its own.
std::vector<BlamedSample> blamed_samples_of(trace::Reader& reader,
                                            const trace::SampledProcess& process,
                                            const trace::Samples& samples);

/// The cause of a general finding that gets this sample's time; "" if there is none.
std::string general_cause_name(const BlamedSample& blamed);

/// Adds to the partial report's claims and lines. `cause_names` go with BlamedSample::causes.
void claim_for_samples(const std::vector<BlamedSample>& blamed_samples,
                       const std::vector<std::string>& cause_names, int64_t rank,
                       const PartTables& rows);

}  // namespace keel::analysis
