// The model of one process. One pass turns its events into the states of its threads and GPUs, and
// shows both to the analysers.
#pragma once

#include <analysis/partial_report.hpp>
#include <deque>

#include "model/claims.hpp"
#include "model/gpus.hpp"
#include "model/labels.hpp"
#include "model/plan.hpp"
#include "model/thread.hpp"
#include "path/trail_builder.hpp"

namespace keel::analysis {

/// What a pass must know from its start, but only finds out on its way. It then starts again.
struct PassHints {
    std::optional<std::vector<Unrecorded::Hole>> holes;
    /// Whether to keep Activities. Most processes need none, and have events by the million.
    bool follows_launches = false;
};

class ProcessModel;
class Session;

/// Sees what the analysis of a process rests on, in the order of these functions.
class ModelObserver : public GpuObserver {
public:
    /// Each event of a chosen kind, as far as it lies inside the window.
    virtual void on_event(const keel_event& /*event*/, uint32_t /*meaning*/) {}
    /// The model lives until `on_end` returns.
    virtual void on_begin(ProcessModel& /*model*/) {}
    /// Every stretch of every state, and among them the GPUs' operations.
    virtual void on_state(const keel_stretch& /*stretch*/) {}
    /// The recorded parts of the claims, in the order in which the claims begin.
    virtual void on_claim(uint32_t /*cause*/, Stretch /*when*/) {}
    virtual void on_end(const std::vector<BlamedSample>& /*blamed_samples*/) {}
};

class ProcessModel {
public:
    enum class Outcome { done, needs_holes, needs_launches };

    ProcessModel(const Plan& whole_plan, uint32_t process_index, const PassHints& known,
                 ModelObserver* observer = nullptr);
    ~ProcessModel();

    /// Once. If it is done, `partial` holds the results.
    Outcome run(const trace::Progress& progress);

    Gpu& gpu_of(uint64_t agent);
    [[nodiscard]] Thread& thread(uint32_t number) { return threads[number]; }
    /// Null if it has begun no span.
    [[nodiscard]] Thread* thread_with_id(uint32_t tid) const {
        if (last_thread_ != nullptr && last_thread_->tid == tid) return last_thread_;
        const auto found = threads_by_id_.find(tid);
        return found != threads_by_id_.end() ? found->second : nullptr;
    }
    /// Whether any of the stretch is inside the window.
    [[nodiscard]] bool is_in_window(uint64_t begin_ns, uint64_t end_ns) const {
        return begin_ns <= cut_.to_ns && end_ns >= cut_.from_ns;
    }

    const Plan& plan;
    const uint32_t index;
    const keel_process& process;
    PartialReport partial;
    ProcessFacts facts;
    const Unrecorded unrecorded;
    StateSink state_sink;
    BlockStore store;
    Labels labels;
    const Label* label = nullptr;  ///< of the event that the analysers are being shown
    std::deque<Thread> threads;
    std::deque<Gpu> gpus;
    std::vector<GpuObserver*> gpu_observers;
    std::optional<Activities> activities;
    Claims claims;
    const trace::SampledProcess* sampled = nullptr;  ///< null if it was not
    trace::Samples samples;                          ///< those that were recorded
    LaunchStacks launch_stacks;
    std::optional<TrailBuilder> trail;   ///< none if the pass is not for a report
    Stretch events_seen{UINT64_MAX, 0};  ///< not counting descriptions and pauses

private:
    void note_seen(const keel_event& event);
    bool take(const keel_event& event);
    bool begin_span(const keel_event& event, const Plan::Type& type);
    bool end_event(const keel_event& whole, const keel_event& event, bool is_inside,
                   const Plan::Type& type);
    bool end_plain_span(const keel_event& event, const Plan::Type& type);
    bool end_clipped(const keel_event& event, const Plan::Type& type);
    void end_span(const keel_event& event, keel_moment& moment);
    void cover_samples(Thread& thread, const keel_event& span, uint32_t meaning);
    void add_operation(const keel_event& event, const Plan::Type& type, uint32_t meaning,
                       bool counts);
    void show(std::span<const Plan::Subscription> subscriptions, const keel_event& event,
              const keel_moment& moment);
    Thread& thread_of(const keel_event& event);
    Thread& change_thread(const keel_event& event);
    void begin_session(uint32_t analyser);
    Session& session(uint32_t analyser);
    [[nodiscard]] uint64_t end_ns() const { return std::max(exit_ns_, latest_ns_); }
    bool give_up(Outcome outcome);
    void finish(const trace::ProcessSummary& summary);
    void note_order(const Thread& thread, const keel_event& call, const Label& named);
    void settle_claims(const std::vector<uint32_t>& working_gpus,
                       std::vector<BlamedSample>& blamed_samples);
    void note_if_unsampled(trace::Ending ending);

    const trace::Cut& cut_;
    ModelObserver* const observer_;
    const bool knows_holes_;
    const uint64_t exit_ns_;
    uint64_t latest_ns_ = 0;
    Outcome outcome_ = Outcome::done;
    std::optional<trace::RegionJoin> region_join_;
    std::unordered_map<uint32_t, Thread*> threads_by_id_;
    Thread* last_thread_ = nullptr;
    std::unordered_map<uint64_t, Gpu*> gpus_by_agent_;
    Gpu* last_gpu_ = nullptr;
    std::vector<std::unique_ptr<Session>> sessions_;  // by analyser; null until it is needed
    std::vector<Session*> state_listeners_;
};

}  // namespace keel::analysis
