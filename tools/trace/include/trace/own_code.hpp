// The border between the user's own code and installed libraries.
#pragma once

#include <string>
#include <vector>

namespace keel::trace {

/// The settings stacks.own_code and stacks.library_code: shell patterns for whole paths.
struct OwnCode {
    [[nodiscard]] bool is_usual() const { return own.empty() && library.empty(); }
    /// Whether code from this source file, in this library, is the user's. Either may be empty.
    [[nodiscard]] bool holds(const std::string& source, const std::string& library_path) const;

    std::vector<std::string> own;
    std::vector<std::string> library;
};

}  // namespace keel::trace
