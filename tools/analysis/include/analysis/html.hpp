// A report, or a comparison of two, as one page that works offline.
#pragma once

#include <analysis/diff.hpp>

namespace keel::analysis {

/// A report, with all that it was made from. The page takes further passes over the trace.
struct AnalysedTrace {
    AnalysedTrace(trace::Reader& trace_reader, const Analysers& all_analysers, PartialReport whole)
        : reader(trace_reader),
          analysers(all_analysers),
          partial(std::move(whole)),
          report(conclude_in_place(partial, analysers)) {}
    AnalysedTrace(trace::Reader& trace_reader, const Analysers& all_analysers)
        : AnalysedTrace(trace_reader, all_analysers,
                        read_partial_report(trace_reader, all_analysers)) {}

    trace::Reader& reader;
    const Analysers& analysers;
    PartialReport partial;
    Report report;
};

struct PageOptions {
    /// The page completes it with the stretch that its timeline shows.
    std::string export_command = "keel export DIR -f perfetto";
    bool with_source = true;
};

/// Both stay under 5 MB. They give up detail for that, and say which.
std::string to_html(const AnalysedTrace& trace, const PageOptions& options = {});
std::string to_html(const Diff& diff, const AnalysedTrace& before, const AnalysedTrace& after);

}  // namespace keel::analysis
