// All the calls of the OTF2 library.
#pragma once

#include "definitions.hpp"
#include "spool.hpp"

namespace keel::otf2 {

/// Writes NAME.otf2, NAME.def and the folder NAME into `folder`. Throws std::runtime_error.
void write_archive(const std::filesystem::path& folder, const std::string& name,
                   const std::string& description, Definitions& definitions, Spool& spool);

}  // namespace keel::otf2
