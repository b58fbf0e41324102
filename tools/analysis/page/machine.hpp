// The machine, as a table that only the page has.
#pragma once

#include <analysis/table.hpp>
#include <trace/reader.hpp>

namespace keel::analysis::page {

/// The CPUs and GPUs of the first process that describes any, with a column for the links to each.
Table machine_of(trace::Reader& reader);

}  // namespace keel::analysis::page
