#pragma once

#include <string>

namespace keel::config {

/// Replaces a leading "~" or "~USER" with that home folder, as a shell does. Any other path, and
/// one that names no user, is returned as it is. Throws Error if "~" has no meaning here.
std::string expand_home(const std::string& path, const std::string& origin);

}  // namespace keel::config
