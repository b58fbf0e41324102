// The processes that were sampled and recorded no event.
#pragma once

#include <analysis/share.hpp>

namespace keel::analysis {

/// `whole` already has the processes that did record events, whose pauses these follow.
void add_sampled_only(trace::Reader& reader, const Analysers& analysers, Share& whole);

}  // namespace keel::analysis
