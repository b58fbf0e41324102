// Blocks, samples, launch ranges and the planner.
#include <model/launches.hpp>
#include <model/planner.hpp>
#include <random>
#include <set>
#include <testing/testing.hpp>

using namespace keel::pal;
using Numbers = std::vector<uint32_t>;
using Summary = Reading::Summary;

namespace {

std::string orca(const char* numbering, size_t number) {
    const OrcaBlock block = orca_numbering(numbering).at(number);
    return std::string(block.block) + "/" + std::to_string(block.index);
}

bool fits(const Pass& pass, const Chip& chip) {
    std::map<std::pair<std::string, uint32_t>, std::set<uint32_t>> events;
    for (const Measurement& measurement : pass)
        for (const Selection& input : measurement.inputs)
            for (const uint32_t instance : input.instances)
                events[{input.block, instance}].insert(input.event);
    for (const auto& [place, set] : events)
        if (set.size() > chip.blocks.at(place.first).registers) return false;
    return true;
}

/// Tries every partition.
size_t fewest_passes(std::span<const Measurement> rest, const Chip& chip,
                     std::vector<Pass> passes) {
    if (rest.empty()) return passes.size();
    size_t best = SIZE_MAX;
    for (size_t i = 0; i <= passes.size(); ++i) {
        std::vector<Pass> next = passes;
        next.resize(std::max(next.size(), i + 1));
        next[i].push_back(rest[0]);
        if (fits(next[i], chip)) best = std::min(best, fewest_passes(rest.subspan(1), chip, next));
    }
    return best;
}

}  // namespace

// The expected values are from the tables in AMD's CLR, palcounters.cpp.
TEST_CASE("each ORCA numbering has AMD's length and landmarks") {
    const std::map<std::string, size_t> sizes = {
        {"gfx7", 83},   {"gfx8", 97},   {"gfx9-legacy", 104}, {"gfx9", 123},
        {"gfx10", 139}, {"gfx11", 140}, {"gfx6", 0}};
    for (const auto& [name, size] : sizes) CHECK(orca_numbering(name).size() == size);
    CHECK(orca("gfx7", 33) == "TA/10");
    CHECK(orca("gfx7", 36) == "TCC/0");
    CHECK(orca("gfx7", 79) == "TCS/0");
    CHECK(orca("gfx8", 41) == "TCC/0");
    CHECK(orca("gfx8", 96) == "CPC/0");
    const char* landmarks[] = {"GRBM/0", "SQ/0", "TA/0", "TCC/0", "TCP/0"};
    const size_t legacy[] = {10, 16, 27, 45, 77};
    const size_t today[] = {9, 14, 23, 41, 73};
    for (size_t i = 0; i < 5; ++i) {
        CHECK(orca("gfx9-legacy", legacy[i]) == landmarks[i]);
        CHECK(orca("gfx9", today[i]) == landmarks[i]);
    }
    CHECK(orca("gfx9-legacy", 25) == "SQ/1");
    CHECK(orca("gfx9", 21) == "SQ/0");
    CHECK(orca("gfx9", 94) == "CPC/0");
    CHECK(orca("gfx10", 15) == "SQ/0");
    CHECK(orca("gfx10", 131) == "GL2C/23");
    CHECK(orca("gfx11", 139) == "SQ/0");
}

TEST_CASE("PA_SC is the scan converter, not the primitive assembler") {
    for (const char* numbering : {"gfx7", "gfx8", "gfx9"}) CHECK(orca(numbering, 12) == "SC/0");
    CHECK(orca("gfx9-legacy", 14) == "SC/0");
}

TEST_CASE("a block's rule picks the instances that are summed") {
    CHECK(instances_summed(instance_rule("SQ"), 1, 4, 9) == Numbers{0, 1, 2, 3});
    CHECK(instances_summed(instance_rule("GRBM"), 1, 1, 9) == Numbers{0});
    CHECK(instances_summed(instance_rule("TA"), 2, 36, 9) == Numbers{2, 11, 20, 29});
    CHECK(instances_summed(instance_rule("TCP"), 9, 36, 9).empty());
    CHECK(instances_summed(instance_rule("TCC"), 15, 16, 9) == Numbers{15});
    CHECK(instances_summed(instance_rule("TCC"), 16, 16, 9).empty());
}

TEST_CASE("samples are subtracted in their own width and summed in 64 bits") {
    Reading reading;
    reading.add({0xfffffff0, 0x10, 32});
    reading.add({0, 0xffffffff, 32});
    reading.add({UINT64_MAX - 4, 5, 64});
    reading.add({1, 0x200000001, 64});
    CHECK(reading.exact(Summary::sum) == 0x20 + 0xffffffffULL + 10 + 0x200000000);
    CHECK(reading.exact(Summary::max) == 0x200000000);
    CHECK(reading.exact(Summary::min) == 10);
    CHECK(reading.value(Summary::mean) == 3221225482.25);
}

TEST_CASE("a counter that lacks a sample has no value, and one that counted nothing has 0") {
    Reading reading;
    CHECK(!reading.value(Summary::sum));
    reading.add({7, 7});
    CHECK(reading.exact(Summary::sum) == 0);
    reading.spoil();
    CHECK(!reading.value(Summary::sum));
}

TEST_CASE("launch ranges include both ends and refuse what is not a range") {
    const Launches launches({"2", "5-6", "9-"});
    std::string chosen;
    for (uint64_t i = 1; i <= 10; ++i) chosen += launches.contains(i) ? 'x' : '.';
    CHECK(chosen == ".x..xx..xx");
    CHECK(Launches({}).contains(12345));
    for (const char* bad : {"", "0", "-3", "5-4", "1-2-3", "first", "1,2", "99999999999999999999"})
        CHECK_THROWS_AS(Launches({bad}), std::runtime_error);
}

TEST_CASE("the planner finds as few passes as an exhaustive search") {
    const Chip chip{.blocks = {{"A", {3, 2}}, {"B", {2, 1}}}};
    std::mt19937 random(4);
    std::set<size_t> seen;
    for (int round = 0; round < 150; ++round) {
        std::vector<Measurement> measurements(2 + random() % 5);
        for (Measurement& measurement : measurements) {
            const Numbers instances[] = {{0}, {1}, {0, 1}, {0, 1}};
            for (size_t i = 1 + random() % 3; i > 0; --i)
                measurement.inputs.push_back(
                    {"A", static_cast<uint32_t>(random() % 7), instances[random() % 4]});
            for (size_t i = random() % 3; i > 0; --i)
                measurement.inputs.push_back({"B", static_cast<uint32_t>(random() % 4), {0}});
        }
        const std::vector<Pass> passes = pack(measurements, chip);
        size_t placed = 0;
        for (const Pass& pass : passes) {
            CHECK(fits(pass, chip));
            placed += pass.size();
        }
        CHECK(placed == measurements.size());
        CHECK(passes.size() == fewest_passes(measurements, chip, {}));
        seen.insert(passes.size());
    }
    CHECK(seen.size() >= 4);
}

TEST_CASE("the whole catalogue fits as many passes as its fullest block needs") {
    for (const Chip& chip : load_catalogue().chips) {
        std::map<std::string, size_t> events;
        for (const auto& [name, counter] : chip.counters)
            if (counter.formula.empty()) ++events[counter.block];
        size_t least = 0;
        for (const auto& [block, count] : events) {
            const size_t registers = chip.blocks.at(block).registers;
            least = std::max(least, (count + registers - 1) / registers);
        }
        const Plan plan = make_plan({"*", "SQ_WAVES"}, {&chip});
        CAPTURE(chip.name);
        CHECK(plan.refusals.empty());
        CHECK(plan.passes.size() == least);
        size_t placed = 0;
        for (const Pass& pass : plan.passes) {
            CHECK(fits(pass, chip));
            placed += pass.size();
        }
        CHECK(placed == chip.counters.size());
    }
}
