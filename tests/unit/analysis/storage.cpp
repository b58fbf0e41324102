// What the model keeps of every event comes back whole, from memory or from a file.
#include <random>

#include "model/activities.hpp"
#include "script.hpp"

using namespace keel::analysis;

TEST_CASE("a sorted log returns its records in order, however they came") {
    struct Record {
        uint64_t begin_ns;
        uint64_t value;
        auto operator<=>(const Record&) const = default;
    };
    for (const uint64_t disorder : {uint64_t{1}, uint64_t{5000}, UINT64_MAX}) {
        const testing::Scratch scratch;
        BlockStore store(scratch.path(), disorder == 1 ? 1 << 30 : 0);
        SortedLog<Record> log(store);
        std::mt19937_64 random(disorder);
        std::vector<Record> added;
        for (uint64_t i = 0; i < 50'000; ++i)
            log.add() = added.emplace_back(Record{i / 3 + random() % disorder, random() >> i % 64});
        std::vector<Record> drained;
        log.drain([&](const Record& record) { drained.push_back(record); });
        CHECK(std::ranges::is_sorted(drained, {}, &Record::begin_ns));
        std::ranges::sort(added);
        std::ranges::sort(drained);
        CHECK((drained == added));
    }
}

TEST_CASE("an activity is found by its time and by its IDs, in any order") {
    const testing::Scratch scratch;
    BlockStore store(scratch.path(), 0);
    ActivityLog log(store);
    constexpr uint32_t count = 20'000;
    for (uint32_t i = 1; i <= count; ++i) log.add() = {10 * i, 3 * i, 0, i, 0};
    std::mt19937 random(1);
    for (uint32_t at = 0, step = 0; step < 20'000; ++step) {
        at = step % 10 == 0 ? random() % (11 * count) : at + random() % 50;
        REQUIRE(log.at_time(at).call == std::min(at / 10, count));
        REQUIRE(log.at_id(at / 3).call == std::min(at / 9, count));
    }
    uint64_t next_ns = 5;
    log.walk(5, 10 * count + 5, [&](uint64_t begin_ns, uint64_t end_ns, const Activity& activity) {
        REQUIRE((begin_ns == std::exchange(next_ns, end_ns) && activity.call == begin_ns / 10));
    });
    CHECK(next_ns == 10 * count + 5);
}
