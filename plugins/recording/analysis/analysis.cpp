// What the recording plugin left out: the pauses, and the filters and whether they matched.
#include <base/recording_control.hpp>
#include <keel/cpp/analysis.hpp>
#include <map>

namespace keel {
namespace {

constexpr keel_column pause_columns[] = {column::key("reasons", "paused by"),
                                         column::count("count", "count"),
                                         column::time("total_ns", "time")};
constexpr keel_column filter_columns[] = {column::key("option"),
                                          column::most("value", nullptr, KEEL_UNIT_TEXT),
                                          column::count("matches")};
constexpr keel_column life_columns[] = {column::time("total_ns")};
constexpr keel_table tables[] = {
    table(
        {"pauses", "Pauses in the recording, over all processes", pause_columns, "total_ns", 800}),
    table({.key = "recording_filters",
           .columns = filter_columns,
           .sort_by = "option",
           .flags = KEEL_TABLE_PRIVATE}),
    table({.key = "process_lives", .columns = life_columns, .flags = KEEL_TABLE_PRIVATE})};

std::string no_match(Conclusion run, const std::string& option, const std::string& value) {
    if (option == "start_paused") return "recording started paused and was never resumed";
    if (option == "delay")
        return "nothing was recorded: no process got past the delay of " +
               run.time(std::strtoull(value.c_str(), nullptr, 10));
    if (option == "kernels")
        return "no kernel was recorded: none matched plugins.recording.kernels (" + value + ")";
    return std::string("nothing was recorded: no ") + (option == "ranks" ? "rank" : "range") +
           " matched plugins.recording." + option + " (" + value + ")";
}

class Recording {
public:
    static uint32_t wants(const keel_schema& schema) {
        return std::string_view(schema.kind).starts_with("recording.") ? KEEL_WANT_EVENTS : 0;
    }

    explicit Recording(Analysis analysis) : analysis_(analysis) {}

    void on_event(const keel_event& event, const keel_moment& /*moment*/) {
        if (event.schema->shape != KEEL_SHAPE_DESCRIPTION) {
            Pauses& pauses = by_reasons_[number_of(event, "reasons")];
            ++pauses.count;
            pauses.ns += event.end_ns - event.begin_ns;
            if (is_open(event)) open_ = {&pauses, event.begin_ns};
            return;
        }
        const char* value = text_of(event, "value");
        analysis_.add_row("recording_filters", {event.name, value, value == nullptr});
        if (std::string_view(event.name) == "kernels")
            analysis_->distrust(analysis_.get(), KEEL_STATE_GPU_IDLE);
    }

    void end_process() {
        const uint64_t end_ns = analysis_->end_ns;
        if (open_.first != nullptr) open_.first->ns += end_ns - std::min(end_ns, open_.second);
        for (const auto& [reasons, pauses] : by_reasons_)
            analysis_.add_row("pauses",
                              {base::control::names_of(reasons), pauses.count, pauses.ns});
        analysis_.add_row("process_lives", {end_ns - analysis_->begin_ns});
    }

    static void conclude(Conclusion run) {
        for (const Conclusion::Row& filter : run.rows("recording_filters")) {
            if (filter["matches"].integer() == 0)
                run.notice(no_match(run, filter["option"].text(), filter["value"].text()));
            else if (filter["option"].text() == "kernels")
                run.notice("GPU time counts only the kernels that match " + filter["value"].text() +
                           ", so it is not known when a GPU was idle");
        }
        if (!run.rows("pauses").empty())
            run.notice("recording was paused for " + run.time(run.sum("pauses", "total_ns")) +
                       " of " + run.time(run.sum("process_lives", "total_ns")) +
                       (run->process_count > 1 ? ", over all processes" : "") +
                       "; that time counts as neither idle nor serial");
    }

private:
    struct Pauses {
        uint64_t count = 0;
        uint64_t ns = 0;
    };

    Analysis analysis_;
    std::map<uint64_t, Pauses> by_reasons_;
    std::pair<Pauses*, uint64_t> open_{};  // the last pause, if it never ended, and its begin
};

}  // namespace
}  // namespace keel

KEEL_ANALYSER(keel::analyser<keel::Recording>(keel::tables, KEEL_ANALYSER_NO_PREFIX |
                                                                KEEL_ANALYSER_EVERY_PROCESS),
              .name = "recording-analysis", .version = KEEL_VERSION,
              .help = "The report's table of pauses, and notices of filters that matched nothing")
