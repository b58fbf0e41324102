#pragma once

#include <keel/plugin.h>

#include <filesystem>

namespace keel::loader {

/// Loads a library for good, and returns what its entry point describes. Throws
/// std::runtime_error with the cause.
const keel_plugin* open_library(const std::filesystem::path& file);

}  // namespace keel::loader
