// Shell patterns, as every plugin's options take them.
#pragma once

#include <fnmatch.h>

#include <algorithm>
#include <string>
#include <vector>

namespace keel::support {

inline bool matches_any(const std::vector<std::string>& patterns, const char* text) {
    return std::any_of(patterns.begin(), patterns.end(), [text](const std::string& pattern) {
        return fnmatch(pattern.c_str(), text, 0) == 0;
    });
}

}  // namespace keel::support
