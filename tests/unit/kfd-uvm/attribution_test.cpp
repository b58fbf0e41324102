#include <analysis/attribution.hpp>
#include <array>
#include <random>
#include <testing/testing.hpp>

using namespace keel::paging;

namespace {

constexpr uint64_t page = 4096;
constexpr Range pages(uint64_t first, uint64_t end) { return {first * page, end * page}; }

struct Rig : Attribution {
    uint64_t now_ns = 0;

    Occasion at(Range range, uint64_t agent = 1) { return {agent, now_ns += 100, 60, range}; }
    void round_trips(int count, Range range) {
        for (int leg = 0; leg < 2 * count; ++leg) migration(at(range), leg % 2 == 1, true);
    }
};

}  // namespace

TEST_CASE_FIXTURE(Rig, "only the part of an allocation that goes back and forth thrashes") {
    allocate({pages(0, 100), "managed"});
    migration(at(pages(0, 100)), false, true);
    kernel(1, now_ns, UINT64_MAX, "solve");
    for (int i = 0; i < 3; ++i)
        for (const Range half : {pages(10, 15), pages(15, 20)}) {
            migration(at(half), true, true);
            migration(at(half), false, true);
        }
    migration(at(pages(0, 100)), true, true);
    const std::vector<Thrashing> found = thrashing();
    REQUIRE(found.size() == 1);
    CHECK(found[0].range == pages(10, 20));
    CHECK(found[0].allocation.range == pages(0, 100));
    CHECK(found[0].round_trips == 4);
    CHECK(found[0].moved_bytes == 8 * 10 * page);
    CHECK(found[0].ns == doctest::Approx(12 * 60 + 2 * 6));
    CHECK(found[0].kernel == "solve");
}

TEST_CASE_FIXTURE(Rig, "a reused address, a repeated request and a failed move are no thrashing") {
    for (int i = 0; i < 5; ++i) {
        advise({pages(0, 4), "managed"});
        round_trips(1, pages(0, 4));
        unmap(at(pages(0, 4)), true);
        migration(at(pages(8, 9)), false, true);
        migration(at(pages(8, 9)), true, false);
    }
    CHECK(thrashing().empty());
}

TEST_CASE_FIXTURE(Rig, "memory that is handed from GPU to GPU thrashes only once it comes back") {
    for (const uint64_t agent : {1, 2, 3})
        for (const bool to_host : {false, true}) migration(at(pages(0, 4), agent), to_host, true);
    migration(at(pages(1, 2), 2), false, true);
    const std::vector<Thrashing> found = thrashing();
    REQUIRE(found.size() == 1);
    CHECK(found[0].range == pages(1, 2));
}

TEST_CASE_FIXTURE(Rig, "neighbouring allocations thrash apart, even once they are freed") {
    for (const Range range : {pages(0, 4), pages(4, 8)}) {
        allocate({range, "managed"});
        round_trips(2, range);
        free(range);
    }
    CHECK(thrashing().size() == 2);
}

TEST_CASE_FIXTURE(Rig, "an event goes to the allocation and the kernel of its time and GPU") {
    const Allocation unaligned{{page + 16, 3 * page}, "managed"};
    advise(unaligned);
    advise({pages(2, 3), "managed"});
    kernel(1, 50, 250, "long");
    kernel(1, 60, 150, "short");
    fault(at(pages(1, 2)));
    fault(at(pages(2, 3)));
    kernel(2, 250, std::nullopt, "stuck");
    kernel(2, 260, std::nullopt, "queued");
    fault(at(pages(2, 3)));
    free(unaligned.range);
    unmap(at(pages(1, 3)), true);
    fault(at(pages(2, 3), 2));
    CHECK(costs().size() == 4);
    CHECK(costs().at({unaligned, "short"}).faults == 1);
    CHECK(costs().at({unaligned, "long"}).fault_ns == 60);
    CHECK(costs().at({unaligned, ""}).faults == 1);
    CHECK(costs().at({unaligned, ""}).unmaps == 1);
    CHECK(costs().at({Allocation{}, "stuck"}).faults == 1);
}

TEST_CASE("thrashing ranges agree with a count that is kept page by page") {
    std::mt19937 random(11);
    for (int run = 0; run < 200; ++run) {
        Rig rig;
        std::array<std::vector<bool>, 32> moves;
        for (int i = 0; i < 14; ++i) {
            const uint64_t first = random() % 24;
            const uint64_t end = first + 1 + random() % 8;
            const bool to_host = random() % 2 == 0;
            rig.migration(rig.at(pages(first, end)), to_host, true);
            for (uint64_t p = first; p < end; ++p) moves[p].push_back(to_host);
        }
        std::map<uint64_t, uint64_t> expected;  // bytes moved, by the start of the range
        uint64_t start = 0;
        for (uint64_t p = 0; p < moves.size(); ++p) {
            if (std::unique(moves[p].begin(), moves[p].end()) - moves[p].begin() >= 4)
                expected[start * page] += moves[p].size() * page;
            else
                start = p + 1;
        }
        std::map<uint64_t, uint64_t> actual;
        for (const Thrashing& found : rig.thrashing())
            actual[found.range.begin] = found.moved_bytes;
        REQUIRE(actual == expected);
    }
}
