#include "path/trail_builder.hpp"

namespace keel::analysis {
namespace {

/// By keel_activity.
constexpr std::array<const char*, KEEL_ACTIVITY_COUNT> blockers{"",
                                                                "",
                                                                "sleeping",
                                                                "at a lock",
                                                                "waiting for a child",
                                                                "at a pipe or socket",
                                                                "at a file",
                                                                "in the operating system"};

/// A process has far fewer lines that communicate; past this they have no text.
uint16_t narrow(uint64_t text) { return text <= UINT16_MAX ? static_cast<uint16_t>(text) : 0; }

PathState state_of_operation(const Operation& operation) {
    if (operation.meaning == KEEL_MEANING_COMMUNICATION) return PathState::communicating;
    return operation.is_transfer != 0 ? PathState::copying : PathState::on_gpu;
}

}  // namespace

TrailBuilder::TrailBuilder(const std::shared_ptr<TrailStore>& store, BlockStore& scratch,
                           const keel_process& process)
    : trail_(std::make_shared<Trail>(store)),
      texts_(*trail_),
      signals_(scratch),
      exchanges_(scratch),
      streams_(*trail_, scratch, signals_) {
    trail_->key = process.key;
    trail_->host = process.host;
    trail_->rank = process.rank;
    steps_of(process.pid).change(0, {.kind = Step::computing});
}

void TrailBuilder::read_events_with(LaunchStacks& stacks, const Labels& labels,
                                    std::function<const char*(uint64_t)> agent_name) {
    trail_->has_events = true;
    texts_.stacks = &stacks;
    labels_ = &labels;
    agent_name_ = std::move(agent_name);
}

StepWriter& TrailBuilder::steps_of(uint32_t tid) {
    if (last_writer_.second != nullptr && last_writer_.first == tid) return *last_writer_.second;
    auto known = writers_.find(tid);
    if (known == writers_.end()) {
        ThreadTrail& thread =
            *trail_->threads.emplace_back(std::make_unique<ThreadTrail>(trail_->store->blocks));
        thread.tid = tid;
        known = writers_.try_emplace(tid, thread, trail_->threads.size() - 1, texts_).first;
        known->second.change(0, {.kind = Step::between_spans});
    }
    last_writer_ = {tid, &known->second};
    return known->second;
}

uint16_t TrailBuilder::name_of_call(const char* name) {
    const auto [entry, is_new] = call_names_.try_emplace(name);
    if (is_new && name != nullptr) entry->second = texts_.of(name);
    return narrow(entry->second);
}

void TrailBuilder::add_exchange(const keel_exchange& side) {
    const bool has_wait = side.wait_begin_ns != 0 && side.wait_begin_ns <= side.wait_end_ns;
    exchanges_.add() = {side.posted_ns,
                        has_wait ? side.wait_begin_ns : side.posted_ns,
                        has_wait ? side.wait_end_ns : side.posted_ns,
                        side.group,
                        side.tag,
                        side.bytes,
                        static_cast<uint32_t>(std::min<uint64_t>(side.peer, UINT32_MAX)),
                        static_cast<uint32_t>(std::min<uint64_t>(side.members, UINT32_MAX)),
                        static_cast<uint16_t>(side.kind),
                        narrow(texts_.line(side.posting_stack).text),
                        narrow(texts_.line(side.waiting_stack).text),
                        name_of_call(side.waiting_name),
                        steps_of(side.posting_tid).track,
                        steps_of(has_wait ? side.waiting_tid : side.posting_tid).track};
}

void TrailBuilder::on_operation(const Gpu& gpu, const Operation& operation,
                                const LaunchRanges& ranges) {
    if (operation.is_open != 0) return;
    const Label& label = (*labels_)[operation.label];
    const TrailTexts::Line& line = texts_.line(operation.stack);
    const uint32_t call = (*labels_)[ranges.call].meaning;
    const bool has_call = call == KEEL_MEANING_CALL || call == KEEL_MEANING_GPU_WAIT;
    const bool is_own = operation.meaning != KEEL_MEANING_COMMUNICATION;
    const StreamStep step{
        operation.begin_ns,
        operation.end_ns,
        has_call ? std::min(ranges.launched_ns, operation.begin_ns) : operation.begin_ns,
        line.text,
        texts_.of(label),
        static_cast<uint8_t>(line.is_start_up && is_own ? PathState::start_up
                                                        : state_of_operation(operation)),
        has_call,
        0,
        steps_of(operation.tid).track};
    const bool is_copy =
        operation.meaning == KEEL_MEANING_COPY || (*labels_)[ranges.call].role == CallRole::copies;
    const uint32_t track = streams_.add_operation(gpu.number, operation.stream, step, is_copy);
    if (uint32_t& name = trail_->streams[track & ~stream_bit]->gpu_name; name == 0)
        name = texts_.of(gpu.agent != KEEL_NONE ? agent_name_(gpu.agent) : "a GPU");
    if (!is_own) add_collective_kernel(step, label, track);
}

/// Such a kernel names no communicator. It can only be matched if all ranks run those of its name
/// in the same order, which the matching checks by their times. Sends and receives never are.
void TrailBuilder::add_collective_kernel(const StreamStep& step, const Label& label,
                                         uint32_t track) {
    const bool is_collective = label.name.find("SendRecv") == std::string::npos;
    exchanges_.add() = {
        .begin_ns = step.begin_ns,
        .wait_begin_ns = step.begin_ns,
        .wait_end_ns = step.end_ns,
        .group = std::hash<std::string>()(label.name),
        .tag = collective_kernels_[label.number]++,
        .kind = static_cast<uint16_t>(is_collective ? KEEL_EXCHANGE_SOME : KEEL_EXCHANGE_UNKNOWN),
        .posting_line = narrow(step.line),
        .waiting_line = narrow(step.line),
        .name = narrow(step.name),
        .posting_track = track,
        .waiting_track = track};
}

void TrailBuilder::add_sample(ThreadTrail& thread, const BlamedSample& sample) {
    const bool waits_for_gpu = sample.state == KEEL_STATE_WAITING_FOR_GPU;
    if (is_waiting(sample.state) && !waits_for_gpu) return;
    const keel_stack* stack = sample.culprit.stack;
    // A library's worker has no line of its own.
    const keel_stack* waiter = sample.culprit.waiter;
    if (stack->own < 0 && waiter != nullptr && waiter->own >= 0) stack = waiter;
    const TrailTexts::Line& line = texts_.line(stack);
    const bool is_blocked = sample.activity > KEEL_WAITING_FOR_CORE;
    const PathState state = line.is_start_up                           ? PathState::start_up
                            : waits_for_gpu                            ? PathState::on_gpu
                            : sample.activity == KEEL_WAITING_FOR_CORE ? PathState::waiting_for_core
                            : is_blocked                               ? PathState::blocked
                            : is_inside_libgomp(*sample.culprit.stack) ? PathState::in_runtime
                                                                       : PathState::computing;
    const auto [callee, is_new] = callees_.try_emplace(stack);
    if (is_new) callee->second = texts_.of(callee_of(*stack));
    const bool awaits_other =
        sample.culprit.is_other_process || sample.activity == KEEL_WAITING_FOR_CHILD ||
        sample.activity == KEEL_WAITING_FOR_MESSAGE || sample.activity == KEEL_WAITING_FOR_LOCK;
    thread.samples.add() = {
        sample.time_ns,
        sample.weight_ns,
        line.text,
        state == PathState::blocked ? texts_.of(blockers.at(sample.activity)) : callee->second,
        static_cast<uint32_t>(state),
        awaits_other};
}

void TrailBuilder::add_samples(const trace::Samples& samples,
                               const std::vector<BlamedSample>& blamed_samples) {
    for (const BlamedSample& blamed : blamed_samples) add_sample(*trail_->threads[0], blamed);
    for (const trace::Sample& sample : samples)
        if (const auto writer = writers_.find(sample.tid);
            writer != writers_.end() && (writer->second.track != 0 || blamed_samples.empty()))
            add_sample(
                *trail_->threads[writer->second.track],
                {sample.time_ns, sample.weight_ns, {sample.stack}, sample.activity, sample.state});
}

std::shared_ptr<Trail> TrailBuilder::finish(Stretch life, std::vector<Stretch> recorded) {
    Trail& trail = *trail_;
    trail.life = life;
    trail.recorded = std::move(recorded);
    streams_.finish();
    signals_.drain([&](const Signal& signal) { trail.signals.add() = signal; });
    exchanges_.drain([&](const Exchange& exchange) { trail.exchanges.add() = exchange; });
    trail.signals.close();
    trail.exchanges.close();
    const bool main_communicates = steps_of(trail.threads[0]->tid).communicates;
    for (const auto& [tid, writer] : writers_) {
        ThreadTrail& thread = *trail.threads[writer.track];
        thread.is_listener = writer.track != 0 && !writer.is_in_team && main_communicates;
        thread.steps.close();
        thread.samples.close();
        thread.step_cursor = {};
    }
    return trail_;
}

}  // namespace keel::analysis
