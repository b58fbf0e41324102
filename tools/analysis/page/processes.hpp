// The page's passes over a trace. Each part of the page has a collector that sees them.
#pragma once

#include <analysis/html.hpp>

#include "model/process_model.hpp"

namespace keel::analysis::page {

/// The page's times count from the start of the report, and end with it.
struct Clock {
    [[nodiscard]] uint64_t operator()(uint64_t ns) const {
        return std::min(ns - std::min(ns, begin_ns), duration_ns);
    }
    [[nodiscard]] Stretch operator()(Stretch when) const {
        return {(*this)(when.begin_ns), (*this)(std::max(when.begin_ns, when.end_ns))};
    }

    uint64_t begin_ns;
    uint64_t duration_ns;
};

/// For the times in a PartialReport, in which the hosts' clocks are corrected already.
inline Clock clock_of(const Report& report) { return {report.begin_ns, report.duration_ns}; }

/// The stretch that a sample stands for. Samples are not quite evenly spaced, so one that follows
/// its thread's last one closely begins where that ended.
inline Stretch time_of_sample(uint64_t time_ns, uint64_t weight_ns, uint64_t last_ns) {
    time_ns = std::max(time_ns, last_ns);
    return {(time_ns - last_ns) / 2 <= weight_ns ? last_ns : time_ns - weight_ns, time_ns};
}

/// One that recorded events, or was sampled, or both.
struct Process {
    const keel_process* view;
    std::optional<uint32_t> traced;   ///< its index among the reader's processes
    std::optional<uint32_t> sampled;  ///< and among the sampled ones
    Clock clock;                      ///< for the times that the reader gives
    std::vector<Stretch> recorded;    ///< by the page's clock
    const ProcessFacts* facts;        ///< null if it recorded no events
};

/// By rank, and then as the reader has them.
std::vector<Process> processes_of(const AnalysedTrace& trace);

class Collector : public ModelObserver {
public:
    /// After all of ModelObserver's calls. A process that recorded no events has only these two.
    virtual void on_samples(const trace::SampledProcess& /*sampled*/,
                            const trace::Samples& /*samples*/,
                            const std::vector<BlamedSample>& /*blamed_samples*/) {}
    virtual void end_process() {}

    const Process* process = nullptr;  ///< the one that is being read
    ProcessModel* model = nullptr;     ///< from `on_begin` on
};

void collect(const AnalysedTrace& trace, const std::vector<const Process*>& processes,
             const std::vector<Collector*>& collectors);
void collect(const AnalysedTrace& trace, const std::vector<Process>& processes,
             const std::vector<Collector*>& collectors);

}  // namespace keel::analysis::page
