// Makes one process's trail during its analysis.
#pragma once

#include "code/blame.hpp"
#include "path/step_writer.hpp"
#include "path/stream_order.hpp"

namespace keel::analysis {

class TrailBuilder : public GpuObserver {
public:
    /// `scratch` is for what is not needed after `finish`.
    TrailBuilder(const std::shared_ptr<TrailStore>& store, BlockStore& scratch,
                 const keel_process& process);

    /// Before any event.
    void read_events_with(LaunchStacks& stacks, const Labels& labels,
                          std::function<const char*(uint64_t agent)> agent_name);

    StepWriter& steps_of(uint32_t tid);
    void add_signal(StepWriter& thread, uint64_t key, uint64_t ns) {
        thread.is_in_team = true;
        signals_.add() = {ns, key, thread.track};
    }
    void add_exchange(const keel_exchange& side);
    void add_call(const keel_event& call, CallRole role, const GpuFields& fields) {
        streams_.add_call(call, role, fields, steps_of(call.tid).track);
    }
    void on_operation(const Gpu& gpu, const Operation& operation,
                      const LaunchRanges& ranges) override;

    /// `blamed_samples`, if there are any, stand for the samples of the main thread.
    void add_samples(const trace::Samples& samples,
                     const std::vector<BlamedSample>& blamed_samples);
    std::shared_ptr<Trail> finish(Stretch life, std::vector<Stretch> recorded);

private:
    void add_sample(ThreadTrail& thread, const BlamedSample& sample);
    void add_collective_kernel(const StreamStep& step, const Label& label, uint32_t track);
    uint16_t name_of_call(const char* name);

    std::shared_ptr<Trail> trail_;
    TrailTexts texts_;
    const Labels* labels_ = nullptr;
    std::function<const char*(uint64_t)> agent_name_;
    std::unordered_map<uint32_t, StepWriter> writers_;  // by thread ID
    std::pair<uint32_t, StepWriter*> last_writer_{};
    SortedLog<Signal> signals_;
    SortedLog<Exchange> exchanges_;
    StreamOrder streams_;
    std::unordered_map<const char*, uint32_t> call_names_;
    std::unordered_map<const keel_stack*, uint32_t> callees_;
    std::unordered_map<uint32_t, uint64_t> collective_kernels_;  // how many so far, by label
};

}  // namespace keel::analysis
