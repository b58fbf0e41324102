// The catalogue, users' additions to it, requests and formulas.
#include <model/measurement.hpp>
#include <testing/testing.hpp>

using namespace keel::pal;
using Counts = std::map<uint32_t, uint64_t>;  // by event number

namespace {

Catalogue with_file(const std::string& text) {
    const testing::Scratch scratch;
    testing::write_file(scratch / "mine.toml", text);
    return load_catalogue(scratch / "mine.toml");
}

template <class Body>
std::string error_of(Body body) {
    try {
        body();
    } catch (const std::runtime_error& error) {
        return error.what();
    }
    return "no error";
}

std::optional<double> evaluate(const Target& target, const std::string& name,
                               const Counts& counts) {
    const Measurement measurement = resolve(name, target);
    std::vector<Reading> readings(measurement.inputs.size());
    for (size_t i = 0; i < readings.size(); ++i)
        if (const auto count = counts.find(measurement.inputs[i].event); count != counts.end())
            readings[i].add({0, count->second});
    return measurement.value(readings);
}

}  // namespace

// A copy of 2^20 doubles, as AMD recorded it for the tests of rocprofiler-compute (vcopy).
TEST_CASE("the formulas reproduce readings from an MI200 and an MI300X") {
    const Catalogue catalogue = load_catalogue();
    const Target mi200{catalogue.find("gfx90a")};
    const Counts l2{{38, 131086}, {39, 0}, {26, 131072}, {27, 131072}, {17, 72935}, {19, 131081}};
    CHECK(evaluate(mi200, "FETCH_SIZE", l2) == 8192.875);
    CHECK(evaluate(mi200, "WRITE_SIZE", l2) == 8192);
    CHECK(evaluate(mi200, "L2CacheHit", l2).value() == doctest::Approx(35.75).epsilon(1e-4));
    CHECK(evaluate(mi200, "VALUInsts", {{4, 16384}, {26, 163840}}) == 10);
    CHECK(evaluate(mi200, "VALUUtilization", {{113, 10485760}, {99, 163840}}) == 100);
    CHECK(evaluate(mi200, "GPU_UTIL", {{0, 29465}, {2, 29465}}) == 100);

    const Target mi300{catalogue.find("gfx942")};
    CHECK(evaluate(mi300, "FETCH_SIZE", {{38, 65775}, {39, 0}, {56, 65536}}) == 8206.9375);
    CHECK(evaluate(mi300, "WRITE_SIZE", {{26, 131072}, {27, 131072}}) == 8192);
    CHECK(evaluate(mi300, "VALUUtilization", {{118, 6291456}, {104, 98304}}) == 100);
}

TEST_CASE("a metric has no value if an input is missing or a divisor is 0") {
    const Catalogue catalogue = load_catalogue();
    const Target target{catalogue.find("gfx90a")};
    CHECK(!evaluate(target, "L2CacheHit", {{17, 5}}));
    CHECK(!evaluate(target, "L2CacheHit", {{17, 0}, {19, 0}}));
    CHECK(evaluate(target, "L2CacheHit", {{17, 0}, {19, 5}}) == 0);
}

TEST_CASE("a name means each chip's own event, and every chip has the common metrics") {
    const Catalogue catalogue = load_catalogue();
    const std::map<std::string, std::pair<std::string, uint32_t>> l2_hits = {
        {"gfx90a", {"TCC", 17}},
        {"gfx942", {"TCC", 17}},
        {"gfx950", {"TCC", 21}},
        {"gfx1100", {"GL2C", 42}},
        {"gfx1151", {"GL2C", 42}}};
    for (const auto& [gpu, hit] : l2_hits) {
        const Chip* chip = catalogue.find(gpu);
        REQUIRE(chip != nullptr);
        const Selection input = resolve("L2CacheHit", {chip}).inputs[0];
        CHECK(input.block == hit.first);
        CHECK(input.event == hit.second);
        for (const char* name : {"GPU_UTIL", "Wavefronts", "VALUInsts", "OccupancyPercent",
                                 "FETCH_SIZE", "WRITE_SIZE", "MemUnitBusy", "LDSBankConflict"})
            CHECK(chip->counters.contains(name));
    }
    CHECK(catalogue.find("gfx908") == nullptr);
    CHECK(!catalogue.find("gfx1100")->counters.contains("VALUBusy"));
}

TEST_CASE("ORCA numbers and instances select what the instance rules say") {
    const Catalogue catalogue = load_catalogue();
    Target target{catalogue.find("gfx90a"), {.arrays = 8, .cus_per_array = 14}};
    const auto input = [&](const char* request) { return resolve(request, target).inputs.at(0); };
    CHECK(input("orca:14:4") == input("SQ_WAVES"));
    CHECK(input("orca:21:4") == input("SQ_WAVES"));
    CHECK(input("orca:26:15") == Selection{"TA", 15, {3}});
    CHECK(input("orca:46:17") == Selection{"TCC", 17, {5}});
    CHECK(input("TCC_HIT[31]") == Selection{"TCC", 17, {31}});
    CHECK(input("TCC_HIT").instances.size() == 32);

    const std::map<std::string, std::string> refused = {{"orca:123:0", "blocks of gfx9 end at 122"},
                                                        {"orca:37:15", "no TA14"},
                                                        {"orca:0:1", "block CB cannot be counted"},
                                                        {"orca:14:512", "events of SQ end at 511"},
                                                        {"orca:14", "orca:BLOCK:EVENT"},
                                                        {"orca:14:4:1", "orca:BLOCK:EVENT"},
                                                        {"TCC_HIT[32]", "no TCC32"},
                                                        {"TCC_HIT[4294967296]", "no TCC4294967296"},
                                                        {"TCC_HIT[]", "is a number"},
                                                        {"SQ_WAVES[1]", "by instance"},
                                                        {"L2CacheHit_max", "no counter"},
                                                        {"sq_waves", "(it has SQ_WAVES)"}};
    for (const auto& entry : refused)
        CHECK_CONTAINS(error_of([&] { resolve(entry.first, target); }), entry.second);

    target.orca_numbering = "gfx9-legacy";
    CHECK(input("orca:16:4") == input("SQ_WAVES"));
}

TEST_CASE("formulas follow the rules of arithmetic, and know the GPU's size") {
    const std::map<std::string, double> formulas = {
        {"SQ_WAVES - 4 - 2", 6},       {"SQ_WAVES / 2 / 3", 2}, {"1 + SQ_WAVES * 2", 25},
        {"(1 + SQ_WAVES) * 2", 26},    {"2 * -SQ_WAVES", -24},  {"Wavefronts*.5e1", 60},
        {"SQ_WAVES_max + CU_NUM", 116}};
    std::string text = "[metrics]\n";
    size_t i = 0;
    for (const auto& [formula, value] : formulas)
        text += "m" + std::to_string(i++) + ".formula = '" + formula + "'\n";
    const Catalogue catalogue = with_file(text);
    i = 0;
    for (const auto& [formula, value] : formulas)
        CHECK(evaluate({catalogue.find("gfx90a"), {.cus = 104}}, "m" + std::to_string(i++),
                       {{4, 12}}) == value);
}

TEST_CASE("a user's file adds chips, counters and metrics, also when Windows saved it") {
    const Catalogue catalogue = with_file(
        "\xef\xbb\xbf[chips.gfx908]\r\n"
        "[counters.SQ_INSTS_VALU]\r\nblock = 'SQ'\r\nevent.gfx908 = 26\r\n"
        "[metrics.Twice]\r\nunit = 'x'\r\nformula = '''\r\n2 *\r\nVALUInsts'''\r\n");
    const Chip* mi100 = catalogue.find("gfx908");
    REQUIRE(mi100 != nullptr);
    CHECK(evaluate({mi100}, "Twice", {{4, 10}, {26, 70}}) == 14);
    CHECK(resolve("Twice", {mi100}).unit == "x");
    CHECK(mi100->counters.at("SQ_INSTS_VALU").description == "Vector ALU instructions");
    CHECK(!mi100->counters.contains("TCC_HIT"));
    CHECK(catalogue.find("gfx1100")->counters.at("SQ_INSTS_VALU").event == 62);
}

TEST_CASE("a mistake in a user's file is named, with its line") {
    std::string doubling = "[metrics]\nm0.formula = 'SQ_WAVES'\n";
    for (int i = 1; i < 12; ++i)
        doubling += "m" + std::to_string(i) + ".formula = 'm" + std::to_string(i - 1) + " + m" +
                    std::to_string(i - 1) + "'\n";
    const std::map<std::string, std::string> mistakes = {
        {"\n[counters.X", "mine.toml:2: "},
        {"[counter.X]", "unknown key \"counter\""},
        {"[counters.X]\nblock = 'SQ'\nevnt = 1", "mine.toml:3: unknown key \"evnt\""},
        {"[counters.X]\nblock = 'SQ'", "needs \"event\""},
        {"[counters.X]\nblock = 'SQ'\nevent = '4'", "mine.toml:3: an event of SQ"},
        {"[counters.X]\nblock = 'SQ'\nevent = 512", "from 0 to 511"},
        {"[counters.X]\nblock = 'QS'\nevent = 1", "block QS"},
        {"[counters.X]\nblock = 'SQ'\nevent.gfx9 = 1", "\"gfx9\" is no chip or family"},
        {"[counters.'a b']", "is no name"},
        {"[metrics.CU_NUM]\nformula = 'SQ_WAVES'", "constant"},
        {"[metrics.X]\nformula = 'SQ_WAVES +'", "a name or ( at the end"},
        {"[metrics.X]\nformula = '1,5 * SQ_WAVES'", "at character 2"},
        {"[metrics.X]\nformula = 'SQ_WAVE'", "no counter \"SQ_WAVE\""},
        {"[metrics.X]\nformula = '3'", "reads no counter"},
        {"[metrics.X]\nformula = {}", "works on no chip"},
        {"[metrics]\nX.formula = 'Y'\nY.formula = 'X'", "through itself"},
        {"[metrics.X]\nformula = 'FETCH_SIZE + WRITE_SIZE + L2CacheHit'", "at once"},
        {"[metrics.X]\nformula = '" + std::string(99, '(') + "'", "32 levels"},
        {doubling, "256 terms"},
        {"\xff\xfe[", "UTF-8"}};
    for (const auto& entry : mistakes)
        CHECK_CONTAINS(error_of([&] { with_file(entry.first); }), entry.second);
    CHECK_CONTAINS(error_of([] { load_catalogue("/no/such.toml"); }), "No such file");
    CHECK_CONTAINS(error_of([] { load_catalogue("/dev/zero"); }), "it is a device");
}

TEST_CASE("each limit of a user's file holds at its edge, and is refused past it") {
    const auto numbered = [](const std::string& line, size_t count) {
        std::string text;
        for (size_t i = 0; i < count; ++i) text += "n" + std::to_string(i) + line;
        return text;
    };
    const auto described = [](size_t bytes) {
        return "[metrics.X]\nformula = 'SQ_WAVES'\nunit = '" + std::string(bytes, 'x') + "'";
    };
    const auto dotted = [](size_t parts) {
        std::string key = "a";
        while (--parts > 0) key += ".a";
        return key + " = 1";
    };
    const std::pair<std::string, const char*> files[] = {
        {std::string(1 << 20, '#'), "no error"},
        {std::string((1 << 20) + 1, '#'), "at most 1 MiB"},
        {numbered("=1\n", 32'768), "unknown key"},
        {numbered("=1\n", 32'769), "mine.toml:32769: more than 32768 keys"},
        {"[chips]\n" + numbered("={}\n", 60), "no error"},
        {"[chips]\n" + numbered("={}\n", 61), "more than 64 chips"},
        {described(4096), "no error"},
        {described(4097), "mine.toml:3: unit is longer than 4 KiB"},
        {dotted(8), "unknown key"},
        {dotted(9), "8 levels of nesting"},
        {dotted(500'000), "8 levels of nesting"}};
    for (const auto& file : files)
        CHECK_CONTAINS(error_of([&] { with_file(file.first); }), file.second);
}
