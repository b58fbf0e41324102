// The tables of the critical path and of the waits between ranks. Their rows come from all
// processes together, so the folder "path" adds them, after the partial reports are merged.
#include <analysis/report.hpp>

#include "parts/part.hpp"
#include "path/tables.hpp"

namespace keel::parts::path {
namespace {

using analysis::path::tables;

struct Path : WithoutEvents {
    explicit Path(Analysis /*analysis*/) {}

    static void conclude(Conclusion run) {
        const std::vector<Conclusion::Row> waits = run.rows("rank_waits");
        if (std::ranges::any_of(waits, [](const Conclusion::Row& row) {
                return row["kind"].text() == "not matched";
            }))
            run.footer("rank_waits",
                       "A wait is \"not matched\" if the other rank's call is missing from the "
                       "trace or cannot be identified. No rank is blamed for it.");
        const uint64_t ns = run.sum("breakdown", "uncertain_ns");
        if (ns == 0 || ns < analysis::least_shown_ns(run->recorded_ns)) return;
        run.footer(
            "breakdown",
            fmt::format("{} ({:.0f}%) of this is uncertain: the trace does not show what the "
                        "program did or waited for then.",
                        run.time(ns),
                        100 * static_cast<double>(ns) / static_cast<double>(run->recorded_ns)));
    }
};

}  // namespace
}  // namespace keel::parts::path

KEEL_PART_OF_REPORT(path, Path, 0)
