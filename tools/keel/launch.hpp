// What a program's environment needs for Keel and the chosen plugins to work in it.
#pragma once

#include "setup.hpp"

namespace keel::cli {

struct Launch {
    /// Selects the plugins and gives each its say. `program` may be empty. Throws UsageError if one
    /// refuses, and config::Error.
    Launch(Setup& setup, const std::string& program);

    std::vector<std::string> preloads;  ///< Keel's core first
    std::map<std::string, std::string> variables;
    std::vector<std::string> notices;
    uint32_t passes = 1;
};

/// `word` as a shell must be given it.
std::string shell_quoted(const std::string& word);

}  // namespace keel::cli
