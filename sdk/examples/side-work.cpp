// An analyser: the time in ranges that are not the program's real work, such as "checkpoint*".
//   keel report DIR -c keel.toml
#include <fnmatch.h>

#include <keel/cpp/leaders.hpp>

namespace column = keel::column;

constexpr keel_option options[] = {keel::option("ranges", KEEL_OPTION_TEXT, R"("checkpoint*")",
                                                "A shell pattern for their names")};

// Keel merges the rows that have one name, over all threads and ranks, by these rules.
constexpr keel_column columns[] = {
    column::name("name", "range").limited(), column::count("count", "count"),
    column::durations("total_ns", "time").judged(), column::percentile("p50_ns", "median", 0.5)};
constexpr keel_table tables[] = {keel::table({.key = "ranges",
                                              .title = "Side work",
                                              .columns = columns,
                                              .sort_by = "total_ns",
                                              .flags = KEEL_TABLE_IN_SUMMARY})};

// There is one of these for each process.
struct SideWork {
    keel::Analysis analysis;
    const char* pattern = keel::Host(analysis->host).option("ranges").text;
    uint32_t cause = analysis.cause("side work");

    static uint32_t wants(const keel_schema& schema) {
        return schema.meaning == KEEL_MEANING_RANGE ? KEEL_WANT_EVENTS : 0;
    }

    void on_event(const keel_event& event, const keel_moment& moment) const {
        if (fnmatch(pattern, event.name, 0) != 0) return;
        analysis.add_row("ranges",
                         {event.name, 1, analysis.recorded_ns(event.begin_ns, moment.now_ns)});
        analysis.claim(cause, event.begin_ns, moment.now_ns);
    }

    // Keel gives the finding the time that was claimed, and drops it if that is under 5% of the
    // run.
    static void conclude(keel::Conclusion run) {
        run.checked("side work");
        run.finding({.kind = "too_much",
                     .cause = "side work",
                     .what = "the program stops its real work " +
                             run.count(run.sum("ranges", "count"), "time"),
                     .where = keel::leaders(run, "ranges", "name", "total_ns"),
                     .advice = "do that less often, or on another thread"});
    }
};

KEEL_ANALYSER(keel::analyser<SideWork>(tables), .name = "side-work", .version = "1.0",
              .help = "Finds the time in ranges that are side work", .options = options)
