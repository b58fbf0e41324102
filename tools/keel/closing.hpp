// What `keel run` does once the program has ended: close, summarise, export.
#pragma once

#include "exporting.hpp"
#include "run_directory.hpp"

namespace keel::cli {

struct Closing {
    const RunDirectory& run_directory;
    const std::vector<Exporter>& exporters;
    const analysis::Analysers& analysers;
    trace::OwnCode own_code;
    bool quiet;
    const std::vector<std::string>& command;
    std::string failure;  ///< how the program failed, if it did
    std::vector<std::string> notices;
    std::string why_empty;  ///< said if there are no events and no notice explains that
    std::string obstacle;   ///< to preloading, if there is one; said even if there are samples

    /// Takes in the buffers of this launcher's processes, and compresses their logs.
    void close_trace() const;
    /// Comes next, and may be interrupted anywhere. Writes only to standard error. Throws if the
    /// trace cannot be read.
    void summarise_and_export() const;
};

}  // namespace keel::cli
