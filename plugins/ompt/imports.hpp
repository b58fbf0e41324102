// The symbols that an ELF file takes from other libraries. libelf would do this, but must not enter
// the profiled program.
#pragma once

#include <string>
#include <vector>

namespace keel::ompt {

/// Longer names, versions and libraries are cut to this.
inline constexpr size_t most_import_name_bytes = 255;

struct Import {
    std::string name;
    std::string version;
    std::string library;  ///< the one that had this version when the file was linked
};

/// Those that have a version. Empty for a script, and for a file that is unreadable or damaged.
std::vector<Import> versioned_imports(const char* path);

}  // namespace keel::ompt
