#include "model/process_model.hpp"

#include <base/text.hpp>

#include "code/general_claims.hpp"
#include "model/session.hpp"

namespace keel::analysis {
namespace {

using trace::Announcements;

/// A process's first event may begin a little before its trace is open. One that seems to begin
/// long before that has a wrong clock, and must not stretch the run.
constexpr uint64_t longest_head_start_ns = 1'000'000'000;

ProcessFacts facts_of(const keel_process& process) {
    return {.key = process.key,
            .program = std::string(base::base_name(process.program)),
            .host = process.host,
            .rank = process.rank,
            .pid = process.pid,
            .threads = process.thread_count};
}

}  // namespace

ProcessModel::ProcessModel(const Plan& whole_plan, uint32_t process_index, const PassHints& known,
                           ModelObserver* observer)
    : plan(whole_plan),
      index(process_index),
      process(*plan.reader.view().process(&plan.reader.view(), index)),
      partial(plan.analysers),
      facts(facts_of(process)),
      unrecorded({std::max(plan.reader.cut().from_ns,
                           process.begin_ns - std::min(process.begin_ns, longest_head_start_ns)),
                  plan.reader.cut().to_ns},
                 known.holes.value_or(std::vector<Unrecorded::Hole>())),
      store(plan.reader.view().directory, plan.memory_bytes),
      labels(plan.types.size()),
      claims(store),
      launch_stacks(plan.reader, index, process.pid, samples),
      cut_(plan.reader.cut()),
      observer_(observer),
      knows_holes_(known.holes.has_value()),
      exit_ns_(plan.reader.end_ns(index)),
      sessions_(plan.analysers.all.size()) {
    if (known.follows_launches) activities.emplace(store, process.pid);
    if (const std::optional<uint32_t> number = plan.reader.sampled_index(index)) {
        sampled = &plan.reader.sampled_processes()[*number];
        samples = plan.reader.samples_of(*number);
        std::erase_if(samples, [this](const trace::Sample& sample) {
            return sample.time_ns < process.begin_ns ||
                   unrecorded.recorded_until(sample.time_ns) == sample.time_ns;
        });
        region_join_.emplace(samples);
    }
    if (observer != nullptr) {
        state_sink.wanted = UINT32_MAX;
        gpu_observers.push_back(observer);
        observer->on_begin(*this);
    }
    if (plan.trail_store) {
        trail.emplace(plan.trail_store, store, process);
        // An imported process may have only the GPU's events. Nothing is known of its host then.
        if (process.thread_count == 0 && sampled == nullptr)
            trail->steps_of(process.pid).change(0, {.kind = Step::unknown});
        trail->read_events_with(launch_stacks, labels, [this](uint64_t agent) {
            return plan.reader.view().agent_name(&plan.reader.view(), index, agent);
        });
        gpu_observers.push_back(&*trail);
    }
    state_sink.tell = [this](const keel_stretch& stretch) {
        for (Session* listener : state_listeners_) listener->on_state(stretch);
        if (observer_ != nullptr) observer_->on_state(stretch);
    };
    for (uint32_t analyser = 0; analyser < sessions_.size(); ++analyser)
        if ((plan.analysers.all[analyser].service.flags & KEEL_ANALYSER_EVERY_PROCESS) != 0)
            session(analyser);
}

ProcessModel::~ProcessModel() = default;

ProcessModel::Outcome ProcessModel::run(const trace::Progress& progress) {
    // Any span shows that its thread is known again after a hole, and any may be a launch's parent.
    const auto least = knows_holes_ || activities ? Announcements::bare : Announcements::none;
    std::vector<Announcements::Detail> announced;
    for (const Plan::Type& type : plan.types)
        announced.push_back(std::max(type.announcement, least));

    const trace::ProcessSummary summary = plan.reader.read_process(
        index, [this](const keel_event& event) __attribute__((flatten)) { return take(event); },
        {.announce = {announced}, .reads_ahead = plan.reads_ahead, .progress = progress});
    if (outcome_ != Outcome::done) return outcome_;
    if (!knows_holes_ && (!summary.holes.empty() || summary.may_lack_its_end))
        return Outcome::needs_holes;
    finish(summary);
    return Outcome::done;
}

bool ProcessModel::give_up(Outcome outcome) {
    outcome_ = outcome;
    return false;
}

[[gnu::noinline]] void ProcessModel::begin_session(uint32_t analyser) {
    sessions_[analyser] = std::make_unique<Session>(*this, analyser);
    if (sessions_[analyser]->states() == 0) return;
    state_sink.wanted |= sessions_[analyser]->states();
    state_listeners_.push_back(sessions_[analyser].get());
}

inline Session& ProcessModel::session(uint32_t analyser) {
    if (!sessions_[analyser]) [[unlikely]]
        begin_session(analyser);
    return *sessions_[analyser];
}

inline void ProcessModel::show(std::span<const Plan::Subscription> subscriptions,
                               const keel_event& event, const keel_moment& moment) {
    for (const auto [analyser, wants] : subscriptions)
        if (moment.is_outside == 0 || (wants & KEEL_WANT_OUTSIDE) != 0)
            session(analyser).on_event(event, moment);
}

inline Thread& ProcessModel::thread_of(const keel_event& event) {
    if (last_thread_ != nullptr && last_thread_->tid == event.tid) [[likely]]
        return *last_thread_;
    return change_thread(event);
}

[[gnu::noinline]] Thread& ProcessModel::change_thread(const keel_event& event) {
    Thread*& known = threads_by_id_[event.tid];
    if (known == nullptr) {
        const bool is_main = event.tid == process.pid;
        known = &threads.emplace_back(
            event.tid, threads.size(), is_main,
            is_main ? std::min(process.begin_ns, event.begin_ns) : event.begin_ns, unrecorded,
            state_sink, activities ? &*activities : nullptr,
            trail ? &trail->steps_of(event.tid) : nullptr);
        if (region_join_) known->samples = region_join_->cursor_of(event.tid);
    }
    return *(last_thread_ = known);
}

Gpu& ProcessModel::gpu_of(uint64_t agent) {
    if (last_gpu_ != nullptr && last_gpu_->agent == agent) return *last_gpu_;
    Gpu*& known = gpus_by_agent_[agent];
    if (known == nullptr)
        known = &gpus.emplace_back(
            Gpu{agent, static_cast<uint32_t>(gpus.size()), SortedLog<Operation>(store)});
    return *(last_gpu_ = known);
}

inline void ProcessModel::note_seen(const keel_event& event) {
    events_seen = {std::min(events_seen.begin_ns, event.begin_ns),
                   std::max(events_seen.end_ns, event.end_ns)};
}

inline bool ProcessModel::take(const keel_event& event) {
    const Plan::Type& type = plan.types[event.type];
    if (event.phase == KEEL_PHASE_BEGIN) return begin_span(event, type);
    if (event.begin_ns >= cut_.from_ns && event.end_ns <= cut_.to_ns) [[likely]]
        return type.is_plain && !is_open(event) ? end_plain_span(event, type)
                                                : end_event(event, event, true, type);
    return end_clipped(event, type);
}

/// Spans end from the inside out, so the innermost that has a state gives it to the samples in it.
inline void ProcessModel::cover_samples(Thread& thread, const keel_event& span, uint32_t meaning) {
    if (!region_join_) return;
    const std::span<trace::Sample* const> inside =
        thread.samples.within(span.begin_ns, span.end_ns);
    region_join_->note_span(span, meaning, inside);
    for (trace::Sample* sample : inside)
        if (sample->state == trace::Sample::no_state)
            sample->state = static_cast<uint8_t>(state_of(meaning));
}

/// After the call has ended. Those that a runtime makes for itself are a part of the program's.
inline void ProcessModel::note_order(const Thread& thread, const keel_event& call,
                                     const Label& named) {
    if (named.role >= CallRole::frees && trail && !thread.frames().back().doing.is_call())
        [[unlikely]]
        trail->add_call(call, named.role, plan.types[call.type].gpu);
}

/// What end_event comes to for a span that has ended and that only its name's totals care about.
inline bool ProcessModel::end_plain_span(const keel_event& event, const Plan::Type& type) {
    latest_ns_ = std::max(latest_ns_, event.end_ns);
    note_seen(event);
    Thread& thread = thread_of(event);
    if (const Thread::Frame* frame = thread.innermost_if(event.id)) {
        cover_samples(thread, event, frame->meaning);
        thread.end_innermost(event.end_ns);
    } else {
        thread.add_unannounced(event);
    }
    Label& named = labels.of(event.type, type, event.name);
    ++facts.events;
    ++named.count;
    named.add_span(event, event.tid);
    note_order(thread, event, named);
    return true;
}

[[gnu::noinline]] bool ProcessModel::end_clipped(const keel_event& event, const Plan::Type& type) {
    keel_event clipped = event;
    const bool is_inside = cut_.admit(clipped);
    if (!is_inside) {
        clipped.begin_ns = clipped.end_ns = unrecorded.clip(event.end_ns);
        clipped.self_ns = 0;
    }
    return end_event(event, clipped, is_inside, type);
}

bool ProcessModel::begin_span(const keel_event& event, const Plan::Type& type) {
    Thread& thread = thread_of(event);
    uint32_t meaning = type.schema.meaning;
    const Label* named = nullptr;
    if (type.needs_label_at_begin) {
        named = label =
            &labels.of(event.type, type, type.has_labels ? event.name : type.schema.name);
        meaning = label->meaning;
    }
    meaning = type.meaning_of(event, meaning);
    if (meaning == KEEL_MEANING_REGION && thread.frames().back().cause != 0 && !activities)
        return give_up(Outcome::needs_launches);  // it belongs to another thread's ranges
    thread.begin(event, meaning, named);
    if (type.at_begin.empty()) return true;

    const keel_moment moment{sizeof(keel_moment),
                             meaning,
                             !is_in_window(event.begin_ns, UINT64_MAX),
                             thread.number,
                             unrecorded.clip(thread.latest_ns()),
                             thread.timeline.times().data(),
                             &event};
    if (event.begin_ns >= cut_.from_ns && event.begin_ns <= cut_.to_ns) [[likely]] {
        show(type.at_begin, event, moment);
    } else {
        keel_event clipped = event;
        clipped.begin_ns = clipped.end_ns = moment.now_ns;
        show(type.at_begin, clipped, moment);
    }
    return true;
}

/// `event` is `whole` as far as it lies inside the window.
bool ProcessModel::end_event(const keel_event& whole, const keel_event& event, bool is_inside,
                             const Plan::Type& type) {
    const uint32_t shape = type.schema.shape;
    Label& named = labels.of(event.type, type, event.name);
    label = &named;
    keel_moment moment{sizeof(keel_moment),
                       type.meaning_of(event, named.meaning),
                       !is_inside,
                       0,
                       event.end_ns,
                       nullptr,
                       &whole};
    const bool counts = is_inside && type.is_chosen;
    uint64_t lane = event.tid;

    latest_ns_ = std::max(latest_ns_, whole.end_ns);
    if (type.is_pause) [[unlikely]] {
        if (!knows_holes_) return give_up(Outcome::needs_holes);
    } else if (shape != KEEL_SHAPE_DESCRIPTION) {
        note_seen(whole);
    }
    if (shape == KEEL_SHAPE_SPAN) {
        end_span(whole, moment);
        note_order(*last_thread_, whole, named);
    }
    if (runs_on_gpu(moment.meaning, shape)) {
        if (!activities) return give_up(Outcome::needs_launches);
        add_operation(whole, type, moment.meaning, counts);
        lane = last_gpu_->agent;
    } else if (activities && (shape == KEEL_SHAPE_ASYNC || shape == KEEL_SHAPE_INSTANT)) {
        activities->note_parent(event.id, event.parent);
    }

    if (counts) {
        ++facts.events;
        ++named.count;
        if (is_open(event))
            ++named.open;
        else if (shape <= KEEL_SHAPE_ASYNC)
            named.add_span(event, lane);
    }
    show(type.at_end, event, moment);
    if (is_open(event)) [[unlikely]]
        show(type.if_open, event, moment);
    return true;
}

inline void ProcessModel::end_span(const keel_event& event, keel_moment& moment) {
    Thread& thread = thread_of(event);
    // One that lost its end is left where its thread was last seen.
    const uint64_t ns = (event.flags & trace::open_at_the_end) != 0 ? end_ns() : event.end_ns;
    if (const Thread::Frame* frame = thread.innermost_if(event.id)) {
        moment.meaning = frame->meaning;
        if (ns == event.end_ns) [[likely]] {
            cover_samples(thread, event, frame->meaning);
        } else {
            keel_event until_the_end = event;
            until_the_end.end_ns = UINT64_MAX;
            cover_samples(thread, until_the_end, frame->meaning);
        }
        thread.end_innermost(ns);
    } else {
        thread.add_unannounced(event);
        if (!plan.types[event.type].at_end.empty()) thread.advance(ns);
    }
    if (is_open(event)) events_seen.end_ns = std::max(events_seen.end_ns, ns);
    moment.thread = thread.number;
    moment.now_ns = unrecorded.clip(thread.latest_ns());
    moment.thread_ns = thread.timeline.times().data();
}

[[gnu::noinline]] void ProcessModel::add_operation(const keel_event& event, const Plan::Type& type,
                                                   uint32_t meaning, bool counts) {
    Gpu& gpu = gpu_of(number_at(event, type.gpu.gpu, KEEL_NONE));
    if (!type.is_chosen) {
        state_sink.distrusted |= KEEL_STATE_BIT(KEEL_STATE_GPU_IDLE);
        return;
    }
    if (is_open(event)) gpu.stuck_since_ns = std::min(gpu.stuck_since_ns, event.begin_ns);
    if ((event.flags & KEEL_EVENT_UNTIMED) != 0) return;
    const keel_id launcher = activities->span_behind(event.parent);
    Operation& operation = gpu.operations.add();
    operation.begin_ns = event.begin_ns;
    operation.end_ns = event.end_ns;
    operation.launcher = launcher;
    operation.label = label->number;
    operation.tid = event.tid;
    operation.stack = launch_stacks.numbered(event.stack);
    operation.meaning = static_cast<uint8_t>(meaning);
    operation.is_transfer = meaning == KEEL_MEANING_COPY && type.gpu.is_transfer(event);
    operation.is_open = is_open(event);
    operation.stream = type.gpu.stream_of(event);
    if (operation.is_transfer != 0 && type.gpu.is_pageable(event))
        operation.pageable_kib = static_cast<uint32_t>(
            std::min<uint64_t>(number_at(event, type.gpu.bytes) / 1024 + 1, UINT32_MAX));
    if (is_open(event)) return;
    gpu.runs_kernels |= operation.is_kernel();
    gpu.kernels += counts && operation.is_kernel();
    gpu.copies += counts && meaning == KEEL_MEANING_COPY;
}

void ProcessModel::settle_claims(const std::vector<uint32_t>& working_gpus,
                                 std::vector<BlamedSample>& blamed_samples) {
    Claims::Listener listener;
    if (observer_ != nullptr)
        listener = [this](uint32_t cause, Stretch when) { observer_->on_claim(cause, when); };
    partial.claimed = claims.settle(facts.life, unrecorded, working_gpus, blamed_samples, listener);
    if (observer_ != nullptr) observer_->on_end(blamed_samples);
    claims.add_lines_to(partial.lines);
    for (const auto& [causes, ns] : partial.claimed)
        facts.has_claims |= !std::ranges::all_of(causes, is_general);
    claim_for_samples(blamed_samples, claims.cause_names(), process.rank,
                      PartTables(partial, plan.analysers));
    if (!blamed_samples.empty())
        partial.main_processes.push_back({facts.program, facts.host, facts.life, {}});
}

void ProcessModel::note_if_unsampled(trace::Ending ending) {
    // The last samples of a process that still runs, or whose launcher was killed, are not written.
    const uint64_t least_ns = ending == trace::Ending::exited ? 200'000'000 : 2'000'000'000;
    if (sampled == nullptr && plan.reader.expects_samples(index) &&
        length_of(facts.recorded) >= least_ns)
        facts.notices.push_back(
            facts.program +
            " was not sampled, so only its calls have lines; to sample it, start it by "
            "keel run, and in a job by srun keel run or mpirun keel run");
}

void ProcessModel::finish(const trace::ProcessSummary& summary) {
    const bool has_head_start = process.begin_ns - events_seen.begin_ns <= longest_head_start_ns;
    const Stretch life{
        has_head_start ? std::min(process.begin_ns, events_seen.begin_ns) : process.begin_ns,
        end_ns()};
    facts.life = {unrecorded.clip(life.begin_ns), unrecorded.clip(life.end_ns)};
    facts.life.end_ns = std::max(facts.life.begin_ns, facts.life.end_ns);
    unrecorded.split(facts.life.begin_ns, facts.life.end_ns,
                     [&](uint64_t from_ns, uint64_t to_ns, bool is_recorded) {
                         if (is_recorded) facts.recorded.push_back({from_ns, to_ns});
                     });
    for (Thread& thread : threads) {
        if (thread.is_main) thread.advance(end_ns());
        thread.timeline.end_stretch();
    }
    if (summary.is_damaged) state_sink.distrusted |= KEEL_STATE_BIT(KEEL_STATE_GPU_IDLE);
    if (region_join_) region_join_->finish(plan.reader, index);
    while (!samples.empty() && samples.back().time_ns > facts.life.end_ns) samples.pop_back();
    std::vector<uint32_t> working_gpus;
    for (Gpu& gpu : gpus) {
        sweep(gpu, {facts.life, unrecorded, state_sink, *activities, launch_stacks, gpu_observers,
                    summary.ending == trace::Ending::exited && summary.uncounted.empty()});
        if (gpu.runs_kernels && gpu.agent != KEEL_NONE) working_gpus.push_back(gpu.number);
    }
    for (const auto& each : sessions_)
        if (each) each->end_process();

    std::vector<BlamedSample> blamed_samples;
    if (sampled != nullptr) blamed_samples = blamed_samples_of(plan.reader, *sampled, samples);
    if (trail && (state_sink.distrusted & KEEL_STATE_BIT(KEEL_STATE_COMPUTING)) == 0) {
        trail->add_samples(samples, blamed_samples);
        std::vector<Stretch> holes;
        for (const Unrecorded::Hole& hole : unrecorded.holes())
            holes.push_back({hole.begin_ns, hole.end_ns});
        partial.trails.push_back(trail->finish(life, without({life}, holes)));
    }
    settle_claims(working_gpus, blamed_samples);
    note_if_unsampled(summary.ending);
    facts.is_active = events_seen.begin_ns <= events_seen.end_ns && !facts.recorded.empty();
    facts.rank_count = summary.rank_count;
    facts.ending = summary.ending;
    facts.open_spans = summary.open_spans;
    facts.lost_ends = summary.lost_ends;
    facts.lost = summary.lost;
    facts.uncounted = summary.uncounted;
    facts.notes = summary.notes;
    if (!facts.recorded.empty()) partial.begin_ns = facts.life.begin_ns;
    partial.processes.push_back(std::move(facts));
}

}  // namespace keel::analysis
