// What kept a GPU operation from beginning earlier.
#pragma once

#include "path/trail.hpp"

namespace keel::analysis {

/// The latest of its launch, the operation before it in its stream, and the events that its stream
/// waits for. If it began well after that, and just as other work left the GPU, it waited for that
/// work. The cursor `by_begin` of the stream `index` is at the operation.
Junction cause_of_operation(Trail& trail, uint32_t index);

}  // namespace keel::analysis
