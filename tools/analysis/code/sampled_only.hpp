// The processes that were sampled and recorded no event.
#pragma once

#include <analysis/share.hpp>

namespace keel::analysis {

/// `whole` already has the processes that did record events, whose pauses these follow.
void add_sampled_only(trace::Reader& reader, const Analysers& analysers, Share& whole);

/// When the samples of such a process do not count.
trace::SharedPauses shared_pauses(const Share& whole);

}  // namespace keel::analysis
