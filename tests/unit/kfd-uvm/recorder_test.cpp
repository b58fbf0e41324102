#include <random>
#include <testing/testing.hpp>

#include "capture.hpp"

using namespace keel::kfd;

namespace {

struct Rig : Capture {
    Recorder recorder;

    explicit Rig(Machine machine = three_gpus()) : recorder(host(), std::move(machine)) {}
    /// Each line is a read of its own, from the GPU 1ea0.
    void feed(const std::vector<std::string>& lines) {
        for (const std::string& line : lines) recorder.add(0, line + "\n", 5000);
    }
};

std::string migration(int id, uint64_t ns, uint64_t page, uint64_t pages = 1) {
    char text[max_line_bytes];
    snprintf(text, sizeof text, "%d %lu -7 @%lx(%lx) 0->1ea0 %s0", id, ns, page, pages,
             id == 5 ? "0:0 " : "");
    return text;
}

}  // namespace

TEST_CASE_FIXTURE(Rig, "a migration is in bytes and agents, inside the fault that caused it") {
    feed({"7 100 -7 @7f0f15207(1ea0) W", "5 110 -7 @7f0f15200(200) 0->1ea0 ad5c:ffffffff 1",
          "6 150 -7 @7f0f15200(200) 0->1ea0 1 -1", "8 160 -7 @7f0f15207(1ea0) M"});
    REQUIRE(events.size() == 2);
    const Recorded& fault = events[0];
    CHECK((fault.begin_ns == 100 && fault.end_ns == 160));
    CHECK(fault["address"] == 0x7f0f15207000);
    CHECK((fault["access"] == 1 && fault["migrated"] == 1 && fault["agent"] == 2));
    const Recorded& move = events[1];
    CHECK((move.begin_ns == 110 && move.end_ns == 150 && move.parent == fault.id));
    CHECK((move["address"] == 0x7f0f15200000 && move["bytes"] == 2 << 20));
    CHECK((move["src_agent"] == 0 && move["dst_agent"] == 2 && move["prefetch_location"] == 3));
    CHECK(move["preferred_location"] == KEEL_NONE);
    CHECK((move["trigger"] == 1 && move["error"] == EPERM && move["pid"] == 7));
    CHECK(losses.empty());
}

TEST_CASE_FIXTURE(Rig, "a migration has no parent unless an open fault lies in its range") {
    feed({"7 100 -7 @300(1ea0) W", "5 110 -7 @100(200) 0->1ea0 0:0 1",
          "5 111 -7 @300(1) 0->1ea0 0:0 0", "8 120 -7 @300(1ea0) U",
          "5 130 -7 @300(2) 0->1ea0 0:0 1"});
    REQUIRE(of("migrate").size() == 3);
    for (const Recorded& move : of("migrate")) CHECK(move.parent == KEEL_PARENT_NONE);
}

TEST_CASE_FIXTURE(Rig, "starts at one address pair by process, size and direction") {
    feed({"5 1 -7 @a(1) 0->1ea0 0:0 0", "5 2 -8 @a(1) 0->1ea0 0:0 0", "5 3 -7 @a(2) 0->1ea0 0:0 0",
          "5 4 -7 @a(1) 1ea0->0 0:0 0", "6 11 -7 @a(1) 0->1ea0 0", "6 12 -8 @a(1) 0->1ea0 0",
          "6 13 -7 @a(2) 0->1ea0 0", "6 14 -7 @a(1) 1ea0->0 0"});
    REQUIRE(of("migrate").size() == 4);
    for (const Recorded& move : of("migrate")) CHECK(move.end_ns == move.begin_ns + 10);
}

TEST_CASE_FIXTURE(Rig, "a start with no end stays open, and is no loss") {
    feed({migration(5, 10, 1), migration(5, 20, 1), migration(6, 30, 1), "7 40 -7 @a(1ea0) R"});
    recorder.finish();
    CHECK_FALSE(of("migrate").at(0).end_ns.has_value());
    CHECK(of("migrate").at(1).end_ns == 30);
    CHECK_FALSE(of("page_fault").at(0).end_ns.has_value());
    CHECK(losses.empty());
}

TEST_CASE_FIXTURE(Rig, "pairing goes on after far more endless starts than the table holds") {
    std::mt19937_64 random(4);
    const size_t count = 10 * PendingStarts::capacity;
    for (uint64_t i = 0; i < count; ++i) {
        const uint64_t page = (random() >> 40) * 512;
        feed({migration(5, 1 + i, page), migration(5, 1 + i, i * 512, 2),
              migration(6, 2 + i, page)});
    }
    size_t paired = 0;
    for (const Recorded& move : of("migrate")) paired += move.end_ns == move.begin_ns + 1;
    CHECK(paired == count);
    CHECK(of("migrate").size() == 2 * count);
    CHECK(losses.empty());
}

TEST_CASE_FIXTURE(Rig, "an end with no start is kept, marked and reported as loss once") {
    feed({migration(6, 30, 1), "8 40 -7 @a(1ea0) M"});
    REQUIRE(events.size() == 2);
    for (const Recorded& event : events)
        CHECK((event["start_lost"] == 1 && event.end_ns == event.begin_ns));
    CHECK(events[1]["access"] == KEEL_NONE);
    REQUIRE(losses.size() == 1);
    CHECK(losses[0].first == KEEL_LOST_UNKNOWN);
}

TEST_CASE_FIXTURE(Rig, "evictions nest, and a failed restore closes nothing") {
    feed({"9 10 -7 1ea0 3", "9 20 -7 1ea0 0", "9 30 -7 1ea0 1", "a 40 -7 1ea0 R", "a 41 -7 1ea0 R",
          "a 50 -7 1ea0", "a 60 -7 1ea0 0"});
    const std::vector<Recorded> evictions = of("queue_eviction");
    REQUIRE(evictions.size() == 3);
    CHECK_FALSE(evictions[0].end_ns.has_value());
    CHECK((evictions[1].end_ns == 60 && evictions[1]["trigger"] == 0));
    CHECK((evictions[2].end_ns == 50 && evictions[2]["rescheduled"] == 2));
    CHECK(of("restore_retry").at(1).parent == evictions[2].id);
}

TEST_CASE_FIXTURE(Rig, "lines with no time of their own take that of the read") {
    feed({"1 4d2:solver", "2 8:3", "4 2 HWS hang"});
    CHECK((of("vm_fault").at(0).text == "solver" && of("vm_fault").at(0)["task_id"] == 1234));
    CHECK(of("throttle").at(0)["count"] == 3);
    CHECK((of("reset").at(0).text == "HWS hang" && of("reset").at(0)["stage"] == 1));
    for (const Recorded& event : events) CHECK(event.begin_ns == 5000);
}

TEST_CASE_FIXTURE(Rig, "unknown lines are counted, and the first is shown") {
    feed({"1f new\x1b[0m", "c 223a9 rocminfo", "junk", "b 10 -7 @a(2) 1ea0 2"});
    recorder.add(1, "5 10 -7", 0);
    recorder.finish();
    CHECK(of("unmap").at(0)["bytes"] == 8192);
    REQUIRE(losses.size() == 1);
    CHECK(losses[0].first == 3);
    CHECK_CONTAINS(notes.at(0), "1f new?[0m");
}

TEST_CASE_FIXTURE(Rig, "a nearly full read is suspected loss, by the size of this kernel's FIFO") {
    const auto read = [&](size_t lines) {
        std::string bytes;
        while (lines-- > 0) bytes += "b 100000000000 -7 @a(2) 1ea0 2\r\n";  // 32 bytes
        recorder.add(0, bytes, 1);
        return of("overflow").size();
    };
    CHECK(read(29) == 0);
    SUBCASE("1 KiB") { CHECK(read(30) == 1); }
    SUBCASE("8 KiB, shown by a long read") {
        CHECK((read(33) == 0 && read(31) == 0));
        CHECK(read(255) == 1);
    }
    SUBCASE("8 KiB, shown by an error field") {
        feed({migration(5, 1, 1), migration(6, 2, 1) + " 0"});
        CHECK(read(31) == 0);
    }
    CHECK(losses.size() == of("overflow").size());
}

TEST_CASE_FIXTURE(Rig, "a span that began during a pause leaves no trace") {
    feed({migration(5, 1, 1)});
    pause(true);
    feed({migration(6, 2, 1), migration(5, 3, 1)});
    pause(false);
    feed({migration(6, 4, 1)});
    REQUIRE(of("migrate").size() == 1);
    CHECK(of("migrate")[0].end_ns == 2);
    CHECK(losses.empty());
}

TEST_CASE("another process's events are marked, and its missing starts are no loss") {
    Machine machine = three_gpus();
    machine.own_pid = 8;
    Rig rig(machine);
    rig.feed({migration(6, 2, 1), "b 10 -8 @a(2) 1ea0 2"});
    CHECK(rig.of("migrate").at(0)["other_process"] == 1);
    CHECK(rig.of("unmap").at(0)["other_process"] == 0);
    CHECK(rig.losses.empty());
}

TEST_CASE_FIXTURE(Rig, "the area under the bandwidth graph is the bytes that moved") {
    std::mt19937_64 random(7);
    uint64_t bytes = 0;
    for (uint64_t i = 0, ns = 10'000'000; i < 500; ++i, ns += random() % 600'000) {
        const uint64_t pages = 1 + random() % 512;
        feed({migration(5, ns - random() % 900'000, i, pages), migration(6, ns, i, pages)});
        bytes += pages * 4096;
        if (random() % 4 == 0) recorder.flush();
    }
    recorder.finish();
    const std::vector<Recorded> graph = of("bandwidth");
    double area = 0;
    for (size_t i = 1; i < graph.size(); ++i) {
        REQUIRE(graph[i].begin_ns > graph[i - 1].begin_ns);
        area += graph[i - 1].value("value").f64 * 1e-9 *
                static_cast<double>(graph[i].begin_ns - graph[i - 1].begin_ns);
    }
    CHECK(area == doctest::Approx(static_cast<double>(bytes)));
    CHECK(graph.back().value("value").f64 == 0);
}
