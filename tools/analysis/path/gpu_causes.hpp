// What kept a GPU operation from beginning earlier.
#pragma once

#include "path/trail.hpp"

namespace keel::analysis {

/// The latest of its launch, the operation before it in its stream, and the events that its stream
/// waits for. If it began well after that, and just as other work left the GPU, it waited for that
/// work. The cursor `by_begin` of the stream `index` is at the operation.
PathPoint cause_of_operation(Trail& trail, uint32_t index);

/// The operation that ran last before `ns`, on any stream, and until when. Its time is 0 if none
/// did.
PathPoint last_work_before(Trail& trail, uint64_t ns);

/// Whether it has GPU work, and neither calls, waits nor samples that show when the host awaited
/// it.
bool has_only_gpu_work(Trail& trail);

}  // namespace keel::analysis
