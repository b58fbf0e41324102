// A subscriber that warns of slow events as they end, and marks them in the trace.
#include <atomic>
#include <keel/cpp/subscribe.hpp>
#include <keel/keel.hpp>

namespace {

constexpr keel_option options[] = {
    keel::option("longer_than", KEEL_OPTION_DURATION, R"("100ms")", "what counts as slow"),
    keel::option(
        "kinds", KEEL_OPTION_LIST,
        R"(["*.api", "*.dispatch", "*.kernel", "*.copy", "ompt.parallel", "marker.range"])",
        "patterns of the kinds to watch"),
    keel::option("most_warnings", KEEL_OPTION_INTEGER, "20",
                 "after these, only the trace is marked")};

constexpr keel_field slow_fields[] = {keel::text("event"), keel::u64("duration_ns").in("ns"),
                                      keel::link("id")};
constexpr auto slow = keel::instant("slow", slow_fields, "an event took longer than allowed");

class SlowEvents {
public:
    explicit SlowEvents(keel::Host host)
        : host_(host),
          limit_ns_(static_cast<uint64_t>(host.option("longer_than").integer)),
          warnings_left_(host.option("most_warnings").integer) {
        keel::subscribe(host, host.option("kinds").items, {.whole_async_spans = true},
                        [this](const keel_event& event, uint64_t& /*slot*/) { check(event); });
    }

private:
    // On the event's own thread, so on many at once.
    void check(const keel_event& event) {
        if (event.end_ns <= event.begin_ns + limit_ns_) return;
        const uint64_t ns = event.end_ns - event.begin_ns;
        keel::Event<slow>::instant(event.name, ns, event.id);
        if (warnings_left_-- > 0)
            host_.log(KEEL_LOG_WARNING, std::string(event.schema->kind) + " " + event.name +
                                            " took " + std::to_string(ns / 1'000'000) + " ms");
    }

    keel::Host host_;
    uint64_t limit_ns_;
    std::atomic<int64_t> warnings_left_;
};

}  // namespace

KEEL_PLUGIN(keel::describe<SlowEvents>({.name = "slow-events",
                                        .version = "1.0.0",
                                        .help = "Warns of slow events as they happen",
                                        .options = options,
                                        .events = keel::events<slow>}))
