// The options that choose a part of a trace, shared by the commands that read one.
#pragma once

#include <trace/reader.hpp>

#include "command.hpp"

namespace keel::cli {

struct CutOptions {
    void add_to(Command& command);
    /// Throws UsageError.
    [[nodiscard]] trace::Cut cut(bool clip) const;
    /// Throws UsageError, also if `directory` is no trace.
    [[nodiscard]] std::unique_ptr<trace::Reader> open(const std::string& directory,
                                                      bool clip) const;

    std::string from;
    std::string to;
    std::vector<std::string> ranks;
    std::vector<std::string> kinds;
};

}  // namespace keel::cli
