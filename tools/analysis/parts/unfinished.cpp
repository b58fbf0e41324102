// What each thread and queue was in the middle of, in the processes that have not exited.
#include "parts/part.hpp"

namespace keel::parts::unfinished {
namespace {

using namespace column;

constexpr std::array<keel_column, 10> columns_with(Column last) {
    return {key("process"),
            key("process_label", "process"),
            name("track", "on"),
            key("tid"),
            key("kind", "kind"),
            name("name", "name"),
            name("location", "location").hidden_if_zero(),
            time("age_ns", "age"),
            last,
            count("has_ended").unseen()};
}
constexpr auto place_columns = columns_with(count("open", "open"));
constexpr auto stack_columns = columns_with(key("depth", "depth", KEEL_UNIT_COUNT));
constexpr keel_table tables[] = {
    table({"unfinished", "Unfinished: each queue's oldest work and each thread's innermost span",
           place_columns, nullptr, 1, KEEL_TABLE_IN_SUMMARY}),
    table({"unfinished_spans", "Each thread's open spans, from the outermost in", stack_columns,
           nullptr, 2})};

struct Span {
    uint64_t begin_ns;
    keel_id id;
    std::string kind;
    std::string name;
    std::string location;

    bool operator<(const Span& other) const {
        return std::tie(begin_ns, id) < std::tie(other.begin_ns, other.id);
    }
};

struct Track {
    Span oldest;
    uint64_t open = 0;
};

class Unfinished {
public:
    static uint32_t wants(const keel_schema& schema) {
        return is_span(schema) && !analysis::is_pause(schema.meaning) ? KEEL_WANT_OPEN : 0;
    }

    explicit Unfinished(Analysis analysis) : analysis_(analysis) {}

    void on_event(const keel_event& event, const keel_moment& /*moment*/) {
        const bool nests = event.schema->shape == KEEL_SHAPE_SPAN;
        // The other open spans of a thread have only lost their ends.
        if (analysis_.process().ending == KEEL_ENDING_EXITED ||
            (event.flags & KEEL_EVENT_UNTIMED) != 0 ||
            (nests && (event.flags & trace::open_at_the_end) == 0))
            return;
        Span span{event.begin_ns, event.id, event.schema->kind, event.name, location_of(event)};
        if (nests) {
            std::vector<Span>& stack = threads_[event.tid];
            if (stack.size() < deepest) stack.push_back(std::move(span));
            return;
        }
        Track& track = tracks_[track_of(event)];
        if (track.open++ == 0 || span < track.oldest) track.oldest = std::move(span);
    }

    void end_process() {
        const keel_process& process = analysis_.process();
        const uint64_t end_ns = std::max(analysis_->end_ns, process.alive_ns);
        const auto add_row = [&](const char* key, const std::string& where, Cell tid,
                                 const Span& span, uint64_t number) {
            analysis_.add_row(
                key, {process.key, label_of(process), where, tid, span.kind, span.name,
                      unless_empty(span.location.c_str()), end_ns - std::min(end_ns, span.begin_ns),
                      number, process.ending != KEEL_ENDING_RUNNING});
        };
        for (const auto& [where, track] : tracks_)
            add_row("unfinished", where, {}, track.oldest, track.open);
        for (auto& [tid, stack] : threads_) {
            std::sort(stack.begin(), stack.end());
            const std::string where = thread_name(process, tid);
            add_row("unfinished", where, tid, stack.back(), stack.size());
            for (size_t depth = 0; depth < stack.size(); ++depth)
                add_row("unfinished_spans", where, tid, stack[depth], depth);
        }
    }

    static void conclude(Conclusion run) {
        if (run.sum("unfinished", "has_ended") != 0)
            run.footer("unfinished",
                       "Each age is measured up to the last moment at which the process is known "
                       "to have been alive.");
    }

private:
    static constexpr size_t deepest = 1 << 14;  // more than a thread can record

    static std::string thread_name(const keel_process& process, uint32_t tid) {
        for (uint32_t i = 0; i < process.thread_count; ++i)
            if (process.threads[i]->tid == tid && *process.threads[i]->name != '\0')
                return fmt::format("{} ({})", process.threads[i]->name, tid);
        return fmt::format("thread {}", tid);
    }

    [[nodiscard]] std::string location_of(const keel_event& event) const {
        std::string text;
        for_each_argument(event, [&](const keel_field& field, const keel_value* value) {
            if (text.empty() && field.role == KEEL_ROLE_CODE &&
                (field.flags & KEEL_FIELD_LIST) == 0 && value != nullptr && value->u64 != 0)
                text = analysis_.locate(event, value->u64).text;
        });
        const keel_stack* stack =
            text.empty() ? analysis_->trace->stack(analysis_->trace, &event) : nullptr;
        return stack != nullptr && stack->own >= 0 ? stack->frames[stack->own]->text : text;
    }

    /// "GPU 0, queue 1, stream 2"
    [[nodiscard]] std::string track_of(const keel_event& event) const {
        std::string text = event.schema->track != nullptr ? event.schema->track : "";
        for_each_argument(event, [&](const keel_field& field, const keel_value* value) {
            if ((field.flags & KEEL_FIELD_TRACK) == 0 || value == nullptr) return;
            if (!text.empty()) text += ", ";
            if (field.type == KEEL_TEXT || field.type == KEEL_STRING)
                text += value->text;
            else if (field.role == KEEL_ROLE_AGENT)
                text += analysis_.agent_name(value->u64);
            else if (const char* name = keel_enum_name(&field, value->u64))
                text += name;
            else
                text += fmt::format("{} {}", field.name, value->u64);
        });
        return !text.empty() ? text : fmt::format("started by thread {}", event.tid);
    }

    Analysis analysis_;
    std::map<uint32_t, std::vector<Span>> threads_;
    std::map<std::string, Track> tracks_;
};

}  // namespace
}  // namespace keel::parts::unfinished

KEEL_PART_OF_REPORT(unfinished, Unfinished, 0)
