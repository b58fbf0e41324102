#include "output_options.hpp"

#include <base/output.hpp>

#include "export_target.hpp"

namespace keel::cli {

void OutputOptions::add_to(Command& command) {
    command.flag("--json", json, "print JSON, with every row");
    command.option("--html", "FILE", html,
                   "write one page that works offline; - is standard output");
}

void OutputOptions::check() const {
    if (json && is_page()) throw UsageError("choose --json or --html, not both");
    if (is_page()) refuse_trace_file(html);
}

void OutputOptions::write_page(const std::string& page) const {
    base::StagedFile file(html);
    file.write(page);
    file.commit();
}

}  // namespace keel::cli
