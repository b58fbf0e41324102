// The file that `keel run` is about to start.
#pragma once

#include <string>

namespace keel::cli {

/// As the shell would find it; empty if it would not.
std::string find_program(const std::string& name);

/// Why the loader will not preload Keel into this file; empty if it will.
std::string preload_obstacle(const std::string& path);

}  // namespace keel::cli
