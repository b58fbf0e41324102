// The processes that were sampled and recorded no event.
#pragma once

#include <analysis/partial_report.hpp>

namespace keel::analysis {

/// `whole` already has the processes that did record events, whose pauses these follow.
void add_sampled_only(trace::Reader& reader, const Analysers& analysers, PartialReport& whole);

/// When the samples of such a process do not count.
trace::SharedPauses shared_pauses(const PartialReport& whole);

}  // namespace keel::analysis
