#include "sample_pass.hpp"

namespace keel::trace {
namespace {

/// Reads the process's events, joins the stacks of its samples, and says when it was recording.
RecordedLife follow_events(Reader& reader, uint32_t index, Samples& samples) {
    RegionJoin join(samples);
    RecordedLife found{
        {reader.view().process(&reader.view(), index)->begin_ns, reader.end_ns(index)}};
    std::vector<Stretch> holes;
    const ProcessSummary summary = reader.read_process(index, [&](const keel_event& event) {
        const uint32_t meaning = event.schema->meaning;
        const bool is_open = (event.flags & KEEL_EVENT_OPEN) != 0;
        found.life.end_ns = std::max(found.life.end_ns, event.end_ns);
        if (meaning == KEEL_MEANING_PAUSE || meaning == KEEL_MEANING_PAUSE_ENDED_BY_PROGRAM) {
            holes.push_back({event.begin_ns, is_open ? UINT64_MAX : event.end_ns});
        } else if (meaning == KEEL_MEANING_REGION || meaning == KEEL_MEANING_WORK) {
            keel_event span = event;
            if (is_open) span.end_ns = UINT64_MAX;
            join.note_span(span, meaning,
                           join.cursor_of(span.tid).within(span.begin_ns, span.end_ns));
        }
        return true;
    });
    join.finish(reader, index);
    holes.insert(holes.end(), summary.holes.begin(), summary.holes.end());
    found.recorded = without({found.life}, union_of(std::move(holes)));
    return found;
}

}  // namespace

void for_each_sample(Reader& reader, const std::function<bool(const keel_sample&)>& visit) {
    const std::deque<SampledProcess>& processes = reader.sampled_processes();
    const auto deliver = [&](const SampledProcess& process, const Samples& samples) {
        const keel_process* view =
            process.traced ? reader.view().process(&reader.view(), *process.traced) : &process.view;
        return std::ranges::all_of(samples, [&](const Sample& sample) {
            const auto thread = process.threads.find(sample.tid);
            return visit({sizeof(keel_sample), sample.activity, view,
                          thread != process.threads.end() ? thread->second.name.c_str() : "",
                          sample.tid, 0, sample.time_ns, sample.weight_ns, sample.stack});
        });
    };
    std::vector<RecordedLife> lives;
    for (uint32_t index = 0; index < processes.size(); ++index) {
        const std::optional<uint32_t> traced = processes[index].traced;
        if (!traced) continue;
        Samples samples = reader.samples_of(index);
        const RecordedLife& own = lives.emplace_back(follow_events(reader, *traced, samples));
        std::erase_if(samples,
                      [&](const Sample& sample) { return !covers(own.recorded, sample.time_ns); });
        if (!deliver(processes[index], samples)) return;
    }
    const SharedPauses pauses(lives);
    for (uint32_t index = 0; index < processes.size(); ++index) {
        if (processes[index].traced) continue;
        Samples samples = reader.samples_of(index);
        pauses.remove_from(samples);
        if (!deliver(processes[index], samples)) return;
    }
}

}  // namespace keel::trace
