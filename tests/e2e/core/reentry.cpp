// Recording calls that re-enter Keel, through a shim that takes no care.
#include <testing/traces.hpp>

using namespace testing;

namespace {

struct Outcome {
    explicit Outcome(const std::string& scenario, const std::string& more_config = "")
        : trace({{built("reenter"), scenario}, more_config + "\n[plugins.careless]"}) {
        REQUIRE_MESSAGE(trace.result().status == 0, trace.result().err);
        said = Json::parse(trace.result().out);
        report = trace.report();
    }
    /// Of the events that ended.
    [[nodiscard]] uint64_t count(const std::string& name) const {
        for (const Json& row : report["names"])
            if (row["name"] == name)
                return row["count"].get<uint64_t>() - row["open"].get<uint64_t>();
        return 0;
    }
    [[nodiscard]] uint64_t lost() const { return report["lost"]; }

    Trace trace;
    Json said;
    Json report;
};

}  // namespace

TEST_CASE("the I/O of Keel and of its plugins neither hangs a shim nor shows as the program's") {
    const Outcome outcome("once", "[plugins.file-user]");
    const std::vector<Json> calls = outcome.trace.events("careless.call");
    REQUIRE(calls.size() == 1);
    CHECK(calls[0]["name"] == "write");
    CHECK(outcome.count("used") >= 5);  // twice in start, at the opening, on the timer, and in stop
    CHECK(outcome.lost() == 0);
}

TEST_CASE("any plugin's spans with bytes get a rate, and their trace equals itself") {
    const Outcome outcome("once");
    const Json row = outcome.report["data_rates"].at(0);
    CHECK(row["bytes"] == 1);
    CHECK(row["bytes_per_s"].get<double>() ==
          doctest::Approx(1e9 / row["total_ns"].get<double>()).epsilon(0.01));
    CHECK(keel({"diff", outcome.trace.directory(), outcome.trace.directory()}).status == 0);
}

TEST_CASE("a signal handler's events are recorded or counted, and those that it interrupts stay") {
    for (const std::string config : {"", "buffer.size = '64KiB'"}) {
        CAPTURE(config);
        const Outcome outcome("handler", config);
        CHECK(outcome.count("range") == outcome.said["made"]);
        CHECK(outcome.count("write") > 0);
        CHECK(outcome.lost() > 0);
        CHECK(outcome.count("write") + outcome.lost() == outcome.said["writes"]);
        CHECK(outcome.report["gaps"].size() == 1);
        CHECK_CONTAINS(outcome.report["gaps"].dump(), "signal handler");
    }
}

TEST_CASE("recording goes on after a signal handler has jumped or exited out of a recording call") {
    for (const std::string scenario : {"jump", "exit", "exit", "exit"}) {
        CAPTURE(scenario);
        const Outcome outcome(scenario);
        CHECK(outcome.count("last") == 1000);
        CHECK_MESSAGE(outcome.report["complete"] == true, outcome.report["gaps"].dump());
    }
}

TEST_CASE(
    "neither a signal handler nor a child of vfork opens the trace, and a forked child does") {
    const Outcome handled("first");
    CHECK(handled.lost() == handled.said["writes"]);
    CHECK(handled.count("last") == 1000);

    const Outcome forked("children");
    CHECK(forked.lost() == 1);
    CHECK_CONTAINS(forked.report["gaps"].dump(), "vfork");
    CHECK(forked.count("write") == 1);
    CHECK(forked.count("last") == 1000);
}

TEST_CASE("a plugin whose shim was not preloaded says so") {
    const Trace trace({{built("reenter"), "once"}, "[plugins.careless]", Via::preload});
    CHECK_CONTAINS(trace.result().err, "libcareless-shim.so to LD_PRELOAD");
}
