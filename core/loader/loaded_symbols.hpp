#pragma once

#include <string>
#include <vector>

namespace keel::loader {

/// Whether the program or a loaded library exports a function with one of these names, imports a
/// symbol that starts with one, or seems to call Keel itself. Keel's core and shims do not count.
bool program_uses_keel_or_any_of(const std::vector<std::string>& names);

}  // namespace keel::loader
