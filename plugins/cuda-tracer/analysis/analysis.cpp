// CUPTI hands over the GPU's work in batches, the last of them at exit. A process that never got
// there lacks that batch, and nothing in its trace says how large it was. All else that the report
// says of CUDA follows from the meanings of its events.
#include <base/text.hpp>
#include <keel/cpp/analysis.hpp>

namespace keel {
namespace {

struct CudaEnding {
    static uint32_t wants(const keel_schema& schema) {
        return std::string_view(schema.kind).starts_with("cuda.")
                   ? KEEL_WANT_EVENTS | KEEL_WANT_OUTSIDE
                   : 0;
    }

    /// That there is an event is all that matters.
    void on_event(const keel_event& /*event*/, const keel_moment& /*moment*/) const {
        analysis->ignore(analysis.get());
    }

    void end_process() const {
        const keel_process& process = analysis.process();
        if (process.ending != KEEL_ENDING_ABRUPT) return;
        const std::string who = process.rank >= 0 ? "rank " + std::to_string(process.rank)
                                                  : std::string(base::base_name(process.program));
        analysis.gap(who + " (pid " + std::to_string(process.pid) +
                     ") used CUDA and did not exit (killed, crashed, _exit or exec), so its last "
                     "kernels and copies may be missing: CUPTI had not handed them over");
    }

    Analysis analysis;
};

}  // namespace
}  // namespace keel

KEEL_ANALYSER(keel::analyser<keel::CudaEnding>({}), .name = "cuda-analysis",
              .version = KEEL_VERSION,
              .help = "Says when a CUDA process ended before its last kernels were recorded")
