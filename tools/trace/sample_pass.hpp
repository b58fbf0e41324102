// The samples as an exporter gets them.
#pragma once

#include <trace/reader.hpp>

namespace keel::trace {

/// Leaves out those in pauses, and continues the stacks of workers. `visit` returns false to stop.
void for_each_sample(Reader& reader, const std::function<bool(const keel_sample&)>& visit);

}  // namespace keel::trace
