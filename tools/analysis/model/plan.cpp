#include "model/plan.hpp"

#include "model/thread.hpp"

namespace keel::analysis {
namespace {

/// Only the spans that can change their thread's state or activity, or that an analyser follows,
/// are looked at twice.
void choose_announcement(Plan::Type& type) {
    const keel_schema& schema = type.schema;
    if (schema.shape != KEEL_SHAPE_SPAN) return;
    const bool has_cases = schema.cases != nullptr;
    type.needs_label_at_begin =
        is_activity(schema.meaning) || schema.meaning == KEEL_MEANING_RANGE ||
        (has_cases && schema.case_field == nullptr) || may_mean(schema, KEEL_MEANING_RANGE);
    if (!type.at_begin.empty() || schema.case_field != nullptr ||
        (type.needs_label_at_begin && type.has_labels))
        type.announcement = trace::Announcements::with_values;
    else if (type.needs_label_at_begin || state_of(schema.meaning) != no_state)
        type.announcement = trace::Announcements::bare;
}

}  // namespace

Plan::Plan(trace::Reader& trace_reader, const Analysers& all_analysers)
    : reader(trace_reader), analysers(all_analysers), read_again(analysers.all.size()) {
    const keel_trace& trace = reader.view();
    types.reserve(trace.schema_count);
    for (uint32_t index = 0; index < trace.schema_count; ++index) {
        Type& type = types.emplace_back(*trace.schema(&trace, index));
        type.is_chosen = reader.is_chosen(index);
        for (uint32_t analyser = 0; analyser < analysers.all.size(); ++analyser) {
            const auto ask = analysers.all[analyser].service.wants;
            // Pauses and descriptions say what the other events mean, whichever kinds are chosen.
            const bool is_shown =
                type.is_chosen || type.is_pause || type.schema.shape == KEEL_SHAPE_DESCRIPTION;
            const uint32_t wants = ask != nullptr && is_shown ? ask(&type.schema) : 0;
            if ((wants & KEEL_WANT_EVENTS) != 0)
                type.at_end.push_back({analyser, wants});
            else if ((wants & KEEL_WANT_OPEN) != 0)
                type.if_open.push_back({analyser, wants});
            if ((wants & KEEL_WANT_BEGINS) != 0) type.at_begin.push_back({analyser, wants});
            read_again[analyser].push_back((wants & KEEL_WANT_AGAIN) != 0);
        }
        choose_announcement(type);
        type.is_plain = type.schema.shape == KEEL_SHAPE_SPAN && type.is_chosen && !type.is_pause &&
                        type.at_end.empty() && !may_run_on_gpu(type.schema);
    }
}

}  // namespace keel::analysis
