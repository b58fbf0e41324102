// when_full = "wait", in the orders that are rare when threads run freely.
#include <atomic>
#include <testing/testing.hpp>
#include <thread>

#include "critical_section.hpp"
#include "trace.hpp"

using namespace keel::runtime;

namespace {

struct SmallTrace {
    testing::Scratch scratch;
    Trace trace{{.directory = scratch.path(), .run = "run", .buffer_bytes = 64 << 10}};

    /// Takes every chunk, as threads do that have claimed one and not yet begun to write in it.
    std::vector<Slot*> claim_all() {
        std::vector<Slot*> slots;
        while (Slot* slot = trace.pool.claim(Extent::whole)) slots.push_back(slot);
        return slots;
    }
};

}  // namespace

TEST_CASE("a thread waits for a chunk while others have claimed all, and none can be written") {
    SmallTrace small;
    const std::vector<Slot*> held = small.claim_all();
    REQUIRE(held.size() == 4);

    std::atomic<bool> returned = false;
    Slot* got = nullptr;
    std::thread waiter([&] {
        got = small.trace.claim_chunk(true, Extent::whole);
        returned = true;
    });
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
    CHECK_FALSE(returned);
    small.trace.pool.publish(*held[2], 1);
    small.trace.pool.seal(*held[2]);
    waiter.join();
    CHECK(got == held[2]);
}

TEST_CASE("a thread that waits gets a new chunk when threads are writing in all that there are") {
    SmallTrace small;
    for (Slot* slot : small.claim_all()) small.trace.pool.publish(*slot, 1);
    CHECK(small.trace.claim_chunk(false, Extent::whole) == nullptr);
    CHECK(small.trace.claim_chunk(true, Extent::whole) != nullptr);
}

TEST_CASE("threads that take the chunks which another has just freed never leave it without one") {
    SmallTrace small;
    std::atomic<int> refusals = 0;
    std::vector<std::jthread> threads;
    for (uint32_t tid = 1; tid <= 8; ++tid)
        threads.emplace_back([&, tid] {
            for (int round = 0; round < 500; ++round) {
                Slot* slot = small.trace.claim_chunk(true, Extent::whole);
                refusals += slot == nullptr;
                if (slot == nullptr) continue;
                if (round % 8 == 0) std::this_thread::yield();
                small.trace.pool.publish(*slot, tid);
                small.trace.pool.seal(*slot);
            }
        });
    threads.clear();
    CHECK(refusals == 0);
}
