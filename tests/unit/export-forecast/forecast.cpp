// What is said before a long export, on machines of any speed: the clock here is made up.
#include "forecast.hpp"

#include <testing/testing.hpp>

using namespace testing;
using keel::cli::Forecast;

namespace {

/// An export of spans that begin a microsecond apart.
struct Simulation {
    uint64_t events = 30'000'000;
    double reading_s = 0;
    double writing_s = 0;
    std::string format = "perfetto";
    uint64_t wanted_events = UINT64_MAX;  ///< the cut keeps this many, at the start
    uint64_t first_ns = 0;

    std::string said = {};
    double first_said_s = -1;

    Simulation& run() {
        const std::vector<double> ui_bytes(format == "perfetto" ? 1 : 0, 400);
        Forecast forecast({format, "keel export t", "-o part", wanted_events < events, ui_bytes});
        keel::trace::PassSoFar pass{.sorts = true, .opened_share = 1, .sample_step = 10'000};
        const auto tell = [&](double now_s) {
            said += forecast.update(pass, now_s);
            if (first_said_s < 0 && !said.empty()) first_said_s = now_s;
        };
        constexpr int steps = 1000;
        for (int step = 1; step <= steps; ++step) {
            pass.read_share = step / double{steps};
            pass.read_events = events * step / steps;
            pass.events = {std::min(pass.read_events, wanted_events)};
            while (pass.sampled_ns.size() < pass.events[0] / pass.sample_step)
                pass.sampled_ns.push_back(first_ns +
                                          pass.sampled_ns.size() * pass.sample_step * 1000);
            tell(reading_s * pass.read_share);
        }
        for (int step = 1; step <= steps; ++step) {
            pass.delivered_share = step / double{steps};
            tell(reading_s + writing_s * pass.delivered_share);
        }
        return *this;
    }
};

}  // namespace

TEST_CASE("a long export is announced at its start, with a time that follows the machine's speed") {
    const Simulation fast = Simulation{.reading_s = 3, .writing_s = 3}.run();
    CHECK(fast.said ==
          "keel: the perfetto export of about 30 million events will take about 6 s\n"
          "keel: the perfetto export is likely too large for Perfetto's UI, which will need about "
          "12.0 GB for it; browsers typically allow 2 GB\n"
          "keel: Ctrl-C skips the export safely, and keeps the trace. To export a part:\n"
          "keel:   keel export t --from 0s --to 1100ms -o part\n");
    CHECK(fast.first_said_s < 0.3);

    const Simulation slow = Simulation{.reading_s = 30, .writing_s = 30}.run();
    CHECK_CONTAINS(slow.said, "will take about 60 s\n");
    CHECK(slow.first_said_s < 0.3);
}

TEST_CASE("a short export of a small trace is not announced") {
    CHECK(Simulation{.events = 3'000'000, .reading_s = 1, .writing_s = 1.5}.run().said == "");
    // On a machine that is merely busy, a few events prove nothing.
    CHECK(Simulation{.events = 50'000, .reading_s = 10, .writing_s = 10}.run().said == "");
}

TEST_CASE("the size is announced however fast the machine is") {
    const std::string said = Simulation{.reading_s = 0.1, .writing_s = 0.1}.run().said;
    CHECK_CONTAINS(said, "too large");
    CHECK(!contains(said, "will take"));
}

TEST_CASE("a time is corrected once if writing turns out to be slow") {
    const std::string said =
        Simulation{.reading_s = 3, .writing_s = 60, .format = "sqlite"}.run().said;
    CHECK_CONTAINS(said, "will take at least 6 s\n");
    CHECK(said.ends_with("-o part\nkeel: the sqlite export will take about 60 s more\n"));
    CHECK(!contains(said, "too large"));
}

TEST_CASE("a small part at the start of a long trace is not taken for a large one") {
    const std::string said =
        Simulation{.reading_s = 10, .writing_s = 0.1, .wanted_events = 700'000}.run().said;
    CHECK_CONTAINS(said, "will take at least 10 s\n");
    CHECK(!contains(said, "too large"));
    CHECK(!contains(said, "keel export"));
}

TEST_CASE("the part that is offered starts where the events do") {
    const std::string said =
        Simulation{.reading_s = 3, .writing_s = 3, .first_ns = 3'600'000'000'000}.run().said;
    CHECK_CONTAINS(said, " --from 3600s --to 3601100ms ");
}
