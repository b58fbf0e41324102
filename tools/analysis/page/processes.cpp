#include "page/processes.hpp"

#include "code/general_claims.hpp"
#include "code/sampled_only.hpp"
#include "model/passes.hpp"

namespace keel::analysis::page {
namespace {

/// Passes each call on to all collectors.
class CollectorGroup : public ModelObserver {
public:
    CollectorGroup(const Process& process, const std::vector<Collector*>& collectors)
        : all_(collectors) {
        for (Collector* each : all_) {
            each->process = &process;
            each->model = nullptr;
        }
    }

    void on_event(const keel_event& event, uint32_t meaning) override {
        for (Collector* each : all_) each->on_event(event, meaning);
    }
    void on_begin(ProcessModel& model) override {
        model_ = &model;
        for (Collector* each : all_) each->model = &model;
    }
    void on_state(const keel_stretch& stretch) override {
        for (Collector* each : all_) each->on_state(stretch);
    }
    void on_operation(const Gpu& gpu, const Operation& operation,
                      const LaunchRanges& ranges) override {
        for (Collector* each : all_) each->on_operation(gpu, operation, ranges);
    }
    void on_claim(uint32_t cause, Stretch when) override {
        for (Collector* each : all_) each->on_claim(cause, when);
    }
    void on_end(const std::vector<BlamedSample>& blamed_samples) override {
        end(model_->sampled, model_->samples, blamed_samples);
    }

    void end(const trace::SampledProcess* sampled, const trace::Samples& samples,
             const std::vector<BlamedSample>& blamed_samples) const {
        for (Collector* each : all_) {
            if (sampled != nullptr) each->on_samples(*sampled, samples, blamed_samples);
            each->end_process();
        }
    }

private:
    const std::vector<Collector*>& all_;
    ProcessModel* model_ = nullptr;
};

}  // namespace

std::vector<Process> processes_of(const AnalysedTrace& trace) {
    const Clock run_clock = clock_of(trace.report);
    const auto clock_on = [&](const std::string& host) {
        const auto offset = trace.report.clock_offsets_ns.find(host);
        return offset == trace.report.clock_offsets_ns.end()
                   ? run_clock
                   : Clock{run_clock.begin_ns - static_cast<uint64_t>(offset->second),
                           run_clock.duration_ns};
    };
    std::map<std::string_view, const ProcessFacts*> facts;
    for (const ProcessFacts& each : trace.partial.processes) facts[each.key] = &each;

    std::vector<Process> all;
    const keel_trace& view = trace.reader.view();
    for (uint32_t index = 0; index < view.process_count; ++index) {
        const keel_process* process = view.process(&view, index);
        const ProcessFacts* known = facts[process->key];
        if (known == nullptr) continue;
        all.push_back({process,
                       index,
                       trace.reader.sampled_index(index),
                       clock_on(process->host),
                       {},
                       known});
        for (const Stretch& when : known->recorded) all.back().recorded.push_back(run_clock(when));
    }
    const std::vector<Stretch> pauses = shared_pauses(trace.partial).pauses();
    for (uint32_t index = 0; const trace::SampledProcess& each : trace.reader.sampled_processes()) {
        if (!each.traced) {
            all.push_back({&each.view, {}, index, clock_on(each.host), {}, nullptr});
            for (const Stretch& when : without({each.life}, pauses))
                all.back().recorded.push_back(all.back().clock(when));
        }
        ++index;
    }
    std::ranges::stable_sort(all, {}, [](const Process& process) { return process.view->rank; });
    return all;
}

void collect(const AnalysedTrace& trace, const std::vector<const Process*>& processes,
             const std::vector<Collector*>& collectors) {
    const Plan plan(trace.reader, trace.analysers);
    const trace::SharedPauses pauses = shared_pauses(trace.partial);
    for (double done = 0; const Process* process : processes) {
        CollectorGroup state_sink(*process, collectors);
        if (process->traced) {
            observe_process(plan, *process->traced, state_sink);
        } else {
            const trace::SampledProcess& sampled =
                trace.reader.sampled_processes()[*process->sampled];
            trace::Samples samples = trace.reader.samples_of(*process->sampled);
            pauses.remove_from(samples);
            state_sink.end(&sampled, samples, blamed_samples_of(trace.reader, sampled, samples));
        }
        trace.reader.tell_progress(++done / static_cast<double>(processes.size()));
    }
}

void collect(const AnalysedTrace& trace, const std::vector<Process>& processes,
             const std::vector<Collector*>& collectors) {
    std::vector<const Process*> all;
    all.reserve(processes.size());
    for (const Process& process : processes) all.push_back(&process);
    collect(trace, all, collectors);
}

}  // namespace keel::analysis::page
