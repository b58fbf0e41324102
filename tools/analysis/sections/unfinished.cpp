// What each thread and queue was in the middle of, in the processes that have not exited.
#include <fmt/format.h>

#include <analysis/section.hpp>
#include <keel/cpp/trace.hpp>

#include "pauses.hpp"

namespace keel::analysis {
namespace {

struct Span {
    uint64_t begin_ns;
    keel_id id;
    std::string kind;
    std::string name;
    Cell location;

    bool operator<(const Span& other) const {
        return std::tie(begin_ns, id) < std::tie(other.begin_ns, other.id);
    }
};

struct Track {
    Span oldest;
    uint64_t open = 0;
};

class Unfinished : public Section {
public:
    explicit Unfinished(const keel_trace& trace) : trace_(trace) {
        for (uint32_t i = 0; i < trace.process_count; ++i) any_ |= !has_exited(i);
    }

    bool wants(uint32_t /*type*/, const keel_schema& schema) override {
        return any_ && schema.shape <= KEEL_SHAPE_ASYNC && !Pauses::is_pause(schema);
    }

    void add(const keel_event& event) override {
        const bool nests = event.schema->shape == KEEL_SHAPE_SPAN;
        if ((event.flags & KEEL_EVENT_OPEN) == 0) {
            // The spans that a thread is still in come last. Those before had only lost their ends.
            if (nests && !threads_.empty()) threads_.erase(event.tid);
            return;
        }
        if (has_exited(event.process)) return;
        Span span{event.begin_ns, event.id, event.schema->kind, event.name, location_of(event)};
        located_ |= span.location != Cell();
        if (nests) {
            std::vector<Span>& stack = threads_[event.tid];
            if (stack.size() < deepest) stack.push_back(std::move(span));
            return;
        }
        Track& track = tracks_[track_of(event)];
        if (track.open++ == 0 || span < track.oldest) track.oldest = std::move(span);
    }

    void end_process(uint32_t index, uint64_t end_ns) override {
        const keel_process& process = *trace_.process(&trace_, index);
        end_ns = std::max(end_ns, process.alive_ns);
        const std::string who = process.rank >= 0 ? fmt::format("rank {}", process.rank)
                                                  : fmt::format("pid {}", process.pid);
        const auto row = [&](const std::string& where, Cell tid, const Span& span,
                             uint64_t number) {
            return std::vector<Cell>{
                process.key, who,       where,         tid,
                span.kind,   span.name, span.location, end_ns - std::min(end_ns, span.begin_ns),
                number};
        };
        for (const auto& [where, track] : tracks_)
            places_.push_back(row(where, {}, track.oldest, track.open));
        for (auto& [tid, stack] : threads_) {
            std::sort(stack.begin(), stack.end());
            const std::string where = thread_name(process, tid);
            places_.push_back(row(where, uint64_t{tid}, stack.back(), stack.size()));
            for (size_t depth = 0; depth < stack.size(); ++depth)
                stacks_.push_back(row(where, uint64_t{tid}, stack[depth], depth));
        }
        if (!tracks_.empty() || !threads_.empty()) ended_ |= process.ending != KEEL_ENDING_RUNNING;
        tracks_.clear();
        threads_.clear();
    }

    void finish(Results& results) override {
        std::vector<Column> columns{{"process", ""},
                                    {"process_label", "process"},
                                    {"track", "on", Unit::name},
                                    {"tid", ""},
                                    {"kind", "kind"},
                                    {"name", "name", Unit::name},
                                    {"location", located_ ? "location" : "", Unit::name},
                                    {"age_ns", "age", Unit::ns},
                                    {"open", "open", Unit::count}};
        results.tables.push_back(
            {.key = "unfinished",
             .title = "Unfinished: each queue's oldest work and each thread's innermost span",
             .columns = columns,
             .rows = std::move(places_),
             .footer =
                 ended_ ? "Ages run to the last time that the process is known to have lived." : "",
             .rank = 1,
             .in_summary = true});
        columns.back() = {"depth", "depth", Unit::count};
        results.tables.push_back({.key = "unfinished_spans",
                                  .title = "Each thread's open spans, from the outermost in",
                                  .columns = columns,
                                  .rows = std::move(stacks_),
                                  .rank = 2});
    }

private:
    static constexpr size_t deepest = 1 << 14;  // more than a thread can record

    [[nodiscard]] bool has_exited(uint32_t process) const {
        return trace_.process(&trace_, process)->ending == KEEL_ENDING_EXITED;
    }

    static std::string thread_name(const keel_process& process, uint32_t tid) {
        for (uint32_t i = 0; i < process.thread_count; ++i)
            if (process.threads[i]->tid == tid && *process.threads[i]->name != '\0')
                return fmt::format("{} ({})", process.threads[i]->name, tid);
        return fmt::format("thread {}", tid);
    }

    [[nodiscard]] Cell location_of(const keel_event& event) const {
        Cell text;
        for_each_argument(event, [&](const keel_field& field, const keel_value* value) {
            if (text == Cell() && field.role == KEEL_ROLE_CODE &&
                (field.flags & KEEL_FIELD_LIST) == 0 && value != nullptr && value->u64 != 0)
                text = trace_.locate(&trace_, &event, value->u64)->text;
        });
        return text;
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
                text += trace_.agent_name(&trace_, event.process, value->u64);
            else if (const char* name = keel_enum_name(&field, value->u64))
                text += name;
            else
                text += fmt::format("{} {}", field.name, value->u64);
        });
        return !text.empty() ? text : fmt::format("started by thread {}", event.tid);
    }

    const keel_trace& trace_;
    bool any_ = false;
    bool ended_ = false;
    bool located_ = false;
    std::vector<std::vector<Cell>> places_;
    std::vector<std::vector<Cell>> stacks_;

    // Of the current process.
    std::map<uint32_t, std::vector<Span>> threads_;
    std::map<std::string, Track> tracks_;
};

}  // namespace

std::unique_ptr<Section> make_unfinished(const keel_trace& trace) {
    return std::make_unique<Unfinished>(trace);
}

}  // namespace keel::analysis
