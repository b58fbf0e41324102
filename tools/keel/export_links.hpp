// What exports need from the analysis: the hosts' clocks, the messages and the critical path.
#pragma once

#include <analysis/analysers.hpp>
#include <trace/reader.hpp>

namespace keel::cli {

/// It is only called if the trace needs an analysis.
using AnalyserSource = std::function<analysis::Analysers()>;

/// `reader` was opened with `cut`. Returns it, or one whose hosts' clocks are corrected.
std::unique_ptr<trace::Reader> with_links(std::unique_ptr<trace::Reader> reader, trace::Cut cut,
                                          const trace::OwnCode& border,
                                          const AnalyserSource& analysers);

}  // namespace keel::cli
