// What the keel command says on standard error.
#pragma once

#include <filesystem>
#include <string>

namespace keel::cli {

/// Writes "keel: LINE". Control characters, which a name in it may hold, are shown as text.
void say(const std::string& line);

/// A path as short as it can be, and ready to paste into a shell.
std::string for_shell(const std::filesystem::path& path);

}  // namespace keel::cli
