#include "model/passes.hpp"

namespace keel::analysis {
namespace {

/// A quick pass that finds out all that the model must know beforehand.
PassHints survey(const Plan& plan, uint32_t index, PassHints known,
                 ModelObserver* observer = nullptr) {
    std::vector<Unrecorded::Hole> holes;
    uint64_t last_ns = 0;
    const auto take = [&](const keel_event& event) {
        const Plan::Type& type = plan.types[event.type];
        known.follows_launches |= runs_on_gpu(type.schema.meaning, type.schema.shape);
        if (type.is_pause)
            holes.push_back({event.begin_ns, is_open(event) ? UINT64_MAX : event.end_ns,
                             type.meaning_of(event, type.meaning_of_name(event.name)) ==
                                 KEEL_MEANING_PAUSE_ENDED_BY_PROGRAM});
        else if (type.schema.shape != KEEL_SHAPE_DESCRIPTION)
            last_ns = std::max(last_ns, event.end_ns);
        if (observer != nullptr && type.is_chosen)
            if (keel_event inside = event; plan.reader.cut().admit(inside))
                observer->on_event(inside,
                                   type.meaning_of(event, type.meaning_of_name(event.name)));
        return true;
    };
    const trace::ProcessSummary summary =
        plan.reader.read_process(index, take, {.reads_ahead = plan.reads_ahead});
    for (const auto& [begin_ns, end_ns] : summary.holes) holes.push_back({begin_ns, end_ns});
    if (summary.may_lack_its_end) holes.push_back({last_ns, UINT64_MAX});
    known.holes = std::move(holes);
    return known;
}

}  // namespace

PartialReport analyse_process(const Plan& plan, uint32_t index, const trace::Progress& progress) {
    PassHints known;
    for (;;) {
        ProcessModel model(plan, index, known);
        switch (model.run(progress)) {
            case ProcessModel::Outcome::done:
                return std::move(model.partial);
            case ProcessModel::Outcome::needs_holes:
                known = survey(plan, index, known);
                break;
            case ProcessModel::Outcome::needs_launches:
                known.follows_launches = true;
                break;
        }
    }
}

void observe_process(const Plan& plan, uint32_t index, ModelObserver& observer) {
    const PassHints known = survey(plan, index, {.follows_launches = true}, &observer);
    ProcessModel(plan, index, known, &observer).run([](double) {});
}

}  // namespace keel::analysis
