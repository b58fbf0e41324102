#include "page/timeline.hpp"

#include <fmt/format.h>

#include <base/text.hpp>

#include "code/profile.hpp"

namespace keel::analysis::page {
namespace {

constexpr size_t most_processes = 64;
/// Of all processes together.
constexpr size_t most_threads = 256;
/// Of each process, and of each GPU. Its further streams share a row.
constexpr size_t most_gpus = 16;
constexpr size_t most_streams = 8;

constexpr auto unnamed = [] { return std::pair("", ""); };

uint64_t middle_of(Stretch when) { return when.begin_ns + (when.end_ns - when.begin_ns) / 2; }

/// Each finding's, and one in the longest stretch that was recorded.
std::vector<uint64_t> moments_of(const AnalysedTrace& trace, const std::vector<Focus>& focus) {
    Stretch longest;
    for (const Stretch& when : trace.partial.recorded())
        if (when.end_ns - when.begin_ns > longest.end_ns - longest.begin_ns) longest = when;
    std::vector<uint64_t> moments{middle_of(clock_of(trace.report)(longest))};
    for (const Focus& each : focus)
        if (each.process != nullptr) moments.push_back(middle_of(each.when));
    return moments;
}

/// One without events that only waits or is soon over, such as a wrapper script, says little.
bool is_worth_showing(const Process& process, const trace::Reader& reader, uint64_t duration_ns) {
    if (process.facts != nullptr && process.facts->is_active) return true;
    if (!process.sampled || trace::length_of(process.recorded) <= duration_ns / 20) return false;
    const trace::SampledProcess& sampled = reader.sampled_processes()[*process.sampled];
    return sampled.is_main_process || sampled.running_ns > duration_ns / 100;
}

/// Those that the findings are about come first, and then the ranks that others wait for.
std::vector<const Process*> by_interest(const AnalysedTrace& trace,
                                        const std::vector<Process>& processes,
                                        const std::vector<Focus>& focus) {
    std::set<int64_t> late_ranks;
    for (const Row& row : rows_of(trace.report.tables, "delays"))
        if (row.number("late_fraction") > 0 && late_ranks.size() < most_processes / 4)
            late_ranks.insert(static_cast<int64_t>(row.integer("late_rank")));
    std::vector<const Process*> chosen;
    for (const Process& process : processes)
        if (is_worth_showing(process, trace.reader, trace.report.duration_ns))
            chosen.push_back(&process);
    std::ranges::stable_sort(chosen, std::greater(), [&](const Process* process) {
        return std::tuple(std::ranges::count(focus, process, &Focus::process) != 0,
                          process->facts != nullptr && process->facts->is_active,
                          late_ranks.contains(process->view->rank));
    });
    return chosen;
}

uint32_t colour_of_span(uint32_t meaning) {
    if (meaning == KEEL_MEANING_RANGE || meaning == KEEL_MEANING_MARK) return range;
    return state_of(meaning) != no_state ? state_of(meaning) : uint32_t{other_span};
}

uint32_t colour_of_sample(const trace::Sample& sample) {
    if (sample.activity == KEEL_WAITING_FOR_CORE) return waiting_for_core;
    if (is_waiting(sample.state)) return sample.state;
    return sample.activity == KEEL_RUNNING ? KEEL_STATE_COMPUTING : KEEL_STATE_WAITING_FOR_SYSTEM;
}

std::string title_of(const keel_process& process) {
    return fmt::format("{}{} (pid {} on {})",
                       process.rank >= 0 ? fmt::format("rank {}: ", process.rank) : "",
                       base::base_name(process.program), process.pid, process.host);
}

/// Of a program that pauses very often, the shortest pauses are left to its rows of states.
Json json_of(std::vector<Stretch> recorded) {
    constexpr size_t most_stretches = 500;
    for (uint64_t bridged_ns = 1000; recorded.size() > most_stretches; bridged_ns *= 2)
        recorded = union_of(std::move(recorded), bridged_ns);
    Json json = Json::array();
    for (const Stretch& when : recorded) json.push_back({when.begin_ns, when.end_ns});
    return json;
}

}  // namespace

TimelineRows::TimelineRows(const AnalysedTrace& trace, const std::vector<Process>& processes,
                           const std::vector<Focus>& focus)
    : trace_(trace),
      focus_(focus),
      tracks_(trace.report.duration_ns, moments_of(trace, focus)),
      path_(tracks_.add_track(Track::states, "critical path")) {
    std::vector<const Process*> shown = by_interest(trace, processes, focus);
    processes_left_out_ = shown.size() - std::min(shown.size(), most_processes);
    shown.resize(shown.size() - processes_left_out_);
    for (const Process* each : shown) groups_[each];
    threads_in_group_ = most_threads / std::max<size_t>(shown.size(), 1);

    FindingStretches stretches(trace.report, processes,
                               [this](size_t number, const Process& where, Stretch when) {
                                   add_finding(number, where, when);
                               });
    collect(trace, shown, {this, &stretches});
    const auto add_step = [&](const keel_path_step& step) {
        tracks_.add(path_, clock_of(trace.report)({step.begin_ns, step.end_ns}),
                    colour_of_path_state(step.state), [&] {
                        return std::pair(step.name,
                                         fmt::format("{}{}on {}", step.location,
                                                     *step.location != '\0' ? ", " : "", step.on));
                    });
    };
    for_each_path_step(trace.partial, add_step, stretches.rank_wait_visitor());
    stretches.finish();
}

void TimelineRows::on_event(const keel_event& event, uint32_t meaning) {
    const uint32_t shape = event.schema->shape;
    if (meaning == KEEL_MEANING_LIFETIME || is_pause(meaning) || runs_on_gpu(meaning, shape) ||
        (shape > KEEL_SHAPE_ASYNC && meaning != KEEL_MEANING_MARK))
        return;
    Track* track = nullptr;
    if (shape != KEEL_SHAPE_ASYNC) {
        track = thread_track(event.tid, spans);
    } else {
        Track*& slot = groups_[process].tracks[{async_spans, 0, spans}];
        track = slot = slot != nullptr ? slot : &tracks_.add_track(Track::spans, "async spans");
    }
    if (track == nullptr) return;
    // If ends were lost, it is not known how long an open span went on.
    const bool goes_on = is_open(event) && process->facts->lost_ends == 0;
    const uint64_t end_ns = goes_on ? trace_.reader.end_ns(*process->traced) : event.end_ns;
    tracks_.add(*track, process->clock({event.begin_ns, end_ns}), colour_of_span(meaning), [&] {
        const keel_stack* stack =
            event.stack != 0 ? &trace_.reader.stack(*process->traced, event.stack) : nullptr;
        return std::pair(event.name + std::string(is_open(event) ? " (never ended)" : ""),
                         line_at(stack));
    });
}

void TimelineRows::on_state(const keel_stretch& stretch) {
    if (Track* track = stretch.agent != KEEL_NONE ? gpu_track(stretch.agent, states)
                                                  : thread_track(stretch.tid, states))
        tracks_.add(*track, process->clock({stretch.begin_ns, stretch.end_ns}), stretch.state,
                    unnamed);
}

void TimelineRows::on_operation(const Gpu& gpu, const Operation& operation,
                                const LaunchRanges& /*ranges*/) {
    if (!model->is_in_window(operation.begin_ns, operation.end_ns)) return;
    const uint32_t colour = operation.meaning == KEEL_MEANING_KERNEL ? KEEL_STATE_GPU_KERNEL
                            : operation.is_kernel()                  ? KEEL_STATE_GPU_COMMUNICATION
                                                                     : KEEL_STATE_GPU_COPY;
    if (Track* track = gpu_track(gpu.agent, first_stream + operation.stream))
        tracks_.add(*track, process->clock({operation.begin_ns, operation.end_ns}), colour, [&] {
            return std::pair(model->labels[operation.label].name +
                                 (operation.is_open != 0 ? " (never ended)" : ""),
                             line_at(operation.stack));
        });
}

void TimelineRows::on_samples(const trace::SampledProcess& sampled, const trace::Samples& all,
                              const std::vector<BlamedSample>& /*blamed_samples*/) {
    // A runtime's helpers sleep through the whole run, and get no row.
    std::map<uint32_t, uint64_t> active_ns;
    for (const trace::Sample& sample : all)
        if (sample.is_runnable() || counts_as_blocked(sampled, sample))
            active_ns[sample.tid] += sample.weight_ns;
    std::map<uint32_t, uint64_t> last_ns;
    for (const trace::Sample& sample : all) {
        const Stretch when = time_of_sample(sample.time_ns, sample.weight_ns, last_ns[sample.tid]);
        last_ns[sample.tid] = when.end_ns;
        if (active_ns[sample.tid] <= trace_.report.recorded_ns / 100) continue;
        // A thread that has no core cannot be looked at, so such a stack is from an earlier moment.
        const keel_stack* stack = sample.activity != KEEL_WAITING_FOR_CORE ? sample.stack : nullptr;
        if (Track* track = thread_track(sample.tid, samples))
            tracks_.add(*track, process->clock(when), colour_of_sample(sample),
                        [&] { return std::pair("", line_at(stack)); });
    }
}

void TimelineRows::add_finding(size_t number, const Process& where, Stretch when) {
    const auto group = groups_.find(&where);
    if (group == groups_.end()) return;
    Track*& track = group->second.tracks[{findings, number, states}];
    if (track == nullptr)
        track = &tracks_.add_track(Track::finding, fmt::format("finding {}", number + 1));
    tracks_.add(*track, when, finding,
                [&] { return std::pair(trace_.report.findings[number].what, ""); });
}

Track* TimelineRows::thread_track(uint32_t tid, Part part) {
    Group& group = groups_[process];
    const bool is_main = tid == process->view->pid;
    const auto [entry, is_new] =
        group.tracks.try_emplace({is_main ? main_thread : other_threads, tid, part});
    if (!is_new) return entry->second;
    const auto [room, is_new_thread] = group.has_room.try_emplace(tid);
    if (is_new_thread) room->second = is_main || ++group.threads < threads_in_group_;
    if (room->second)
        entry->second =
            &tracks_.add_track(part == states    ? Track::states
                               : part == samples ? Track::samples
                                                 : Track::spans,
                               thread_name(tid) + (part == states    ? ""
                                                   : part == samples ? ": samples"
                                                                     : ": ranges and calls"));
    return entry->second;
}

Track* TimelineRows::gpu_track(uint64_t agent, uint64_t part) {
    Group& group = groups_[process];
    if (const auto known = group.tracks.find({gpus, agent, part}); known != group.tracks.end())
        return known->second;
    if (!group.streams.contains(agent) && group.streams.size() == most_gpus)
        return group.tracks[{gpus, agent, states}] = nullptr;
    size_t& streams = group.streams[agent];
    if (part != states && part != other_streams && streams++ >= most_streams)
        return gpu_track(agent, other_streams);

    const keel_trace& view = trace_.reader.view();
    std::string name = agent != KEEL_NONE ? view.agent_name(&view, *process->traced, agent) : "GPU";
    if (part != states) {
        const auto stream = static_cast<uint32_t>(part - first_stream);
        name += part == other_streams  ? ": other streams"
                : stream == UINT32_MAX ? ": operations"
                : (stream & GpuFields::by_queue) != 0
                    ? fmt::format(": queue {}", stream & ~GpuFields::by_queue)
                    : fmt::format(": stream {}", stream);
    }
    return group.tracks[{gpus, agent, part}] =
               &tracks_.add_track(part == states ? Track::states : Track::spans, name);
}

std::string TimelineRows::thread_name(uint32_t tid) const {
    const keel_process& view = *process->view;
    if (tid == view.pid) return "main thread";
    std::string name;
    if (process->sampled) {
        const auto& threads = trace_.reader.sampled_processes()[*process->sampled].threads;
        if (const auto known = threads.find(tid); known != threads.end()) name = known->second.name;
    }
    for (const keel_thread* thread : std::span(view.threads, view.thread_count))
        if (thread->tid == tid && *thread->name != '\0') name = thread->name;
    // A thread that was given no name has its program's.
    const bool tells_more = !name.empty() && !base::base_name(view.program).starts_with(name);
    return fmt::format("thread {}{}", tid, tells_more ? " (" + name + ")" : "");
}

const std::string& TimelineRows::line_at(const keel_stack* stack) {
    const auto [entry, is_new] = lines_.try_emplace(stack);
    if (is_new && stack != nullptr) entry->second = line_of(*stack);
    return entry->second;
}

Json TimelineRows::to_json(Names& names, size_t most_items) {
    tracks_.shrink_to(most_items);
    Tracks::Writer writer(tracks_, names, most_items);
    Json json{{"path", writer.json_of(path_)},
              {"groups", Json::array()},
              {"processes_left_out", processes_left_out_},
              {"focus", Json(focus_.size(), nullptr)}};
    size_t tracks_left_out = 0;
    for (const auto& [each, group] : groups_) {
        Json tracks = Json::array();
        for (const auto& [key, track] : group.tracks) {
            const auto [place, number, part] = key;
            if (place == findings && focus_[number].process == each)
                json["focus"][number] = {{"group", json["groups"].size()},
                                         {"begin_ns", focus_[number].when.begin_ns},
                                         {"end_ns", focus_[number].when.end_ns}};
            if (track != nullptr) tracks.push_back(writer.json_of(*track));
            tracks_left_out += track == nullptr;
        }
        if (!tracks.empty())
            json["groups"].push_back({{"name", names.number_of(title_of(*each->view))},
                                      {"rank", each->view->rank},
                                      {"recorded", json_of(each->recorded)},
                                      {"tracks", std::move(tracks)}});
    }
    json["tracks_left_out"] = tracks_left_out;
    writer.finish(json);
    return json;
}

}  // namespace keel::analysis::page
