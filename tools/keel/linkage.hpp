// What a shared library offers and needs, read from its file.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace keel::cli {

struct Linkage {
    bool is_shared_library = false;
    std::vector<std::string> exports;  ///< less those that the linker adds by itself
    std::vector<std::string> needs;
};

/// Throws UsageError if the file cannot be opened.
Linkage linkage_of(const std::filesystem::path& library);

}  // namespace keel::cli
