// The choice between text, --json and --html, which `keel report` and `keel diff` both offer.
#pragma once

#include "command.hpp"

namespace keel::cli {

struct OutputOptions {
    void add_to(Command& command);
    /// Call it before reading a trace. Throws UsageError if both formats are chosen, or if the page
    /// would replace one of a trace's own files.
    void check() const;

    [[nodiscard]] bool is_page() const { return !html.empty(); }
    /// Leaves the whole page or nothing. Throws if it cannot be written.
    void write_page(const std::string& page) const;

    bool json = false;
    std::string html;
};

}  // namespace keel::cli
