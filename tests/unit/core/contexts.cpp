// This program is its own tool: it links libkeel.so and receives its own events.
#include <fcntl.h>
#include <keel/ext/contexts.h>
#include <keel/ext/devices.h>
#include <keel/ext/process.h>
#include <unistd.h>

#include <atomic>
#include <climits>
#include <keel/cpp/values.hpp>
#include <keel/keel.hpp>
#include <set>
#include <testing/testing.hpp>
#include <thread>
#include <utility>

namespace {

constexpr keel_field call_fields[] = {keel::string("function").label(), keel::u64("size"),
                                      keel::i64("result").at_end()};
constexpr keel_field tick_fields[] = {keel::u64("number")};
constexpr auto call = keel::span("call", call_fields);
constexpr auto tick = keel::instant("tick", tick_fields);
constexpr keel_field job_fields[] = {keel::text("name").label(), keel::u64("result").at_end()};
constexpr auto job = keel::async_span("job", job_fields);
using Job = keel::Event<job>;
using Call = keel::Event<call>;
using Tick = keel::Event<tick>;

keel::Host host() {
    static constexpr keel_plugin plugin =
        keel::describe({.name = "own", .events = keel::events<call, tick, job>});
    static const keel_host* attached = keel_attach(&plugin);
    return attached;
}
const keel_contexts& contexts() { return *host().service<keel_contexts>(KEEL_CONTEXTS_SERVICE); }

/// A running context that keeps what it is given.
struct Subscriber {
    explicit Subscriber(keel_context_config config, const char* include = nullptr) {
        const char* const patterns[] = {include, nullptr};
        config.size = sizeof config;
        config.include = patterns;
        config.user = this;
        config.on_event = [](void* user, const keel_event* event, uint64_t* slot) {
            auto& self = *static_cast<Subscriber*>(user);
            self.slots.push_back(*slot);
            *slot = event->id + self.slot_offset;
            self.keep(*event);
        };
        config.on_batch = [](void* user, const keel_event* const* batch, size_t size,
                             uint64_t lost) {
            auto& self = *static_cast<Subscriber*>(user);
            while (self.stalled) std::this_thread::yield();
            for (const keel_event* event : std::span(batch, size)) self.keep(*event);
            self.dropped += lost;
        };
        context = contexts().create(host().get(), &config);
        contexts().start(context);
    }
    ~Subscriber() {
        contexts().stop(context);
        contexts().flush(context);
    }

    void keep(const keel_event& event) {
        std::string text = event.name;
        keel::for_each_argument(event, [&](const keel_field& field, const keel_value* value) {
            if (value != nullptr && !keel::is_text(field))
                text += " " + (field.name + ("=" + std::to_string(value->i64)));
        });
        texts.push_back(text);
        events.push_back(event);
        ++count;
    }

    keel_context* context;
    uint64_t slot_offset = 0;
    std::vector<std::string> texts;
    std::vector<keel_event> events;
    std::vector<uint64_t> slots;
    uint64_t dropped = 0;
    std::atomic<size_t> count = 0;
    std::atomic<bool> stalled = false;
};

using Texts = std::vector<std::string>;

}  // namespace

TEST_CASE("callbacks get enter and exit, each context with its own filter and slot") {
    Subscriber all({.sink = KEEL_SINK_CALLBACK});
    Subscriber calls({.sink = KEEL_SINK_CALLBACK}, "own.call");
    calls.slot_offset = 1000;
    const keel_id id = Call::begin(host().intern("read"), 8);
    Tick::instant(1);
    Call::end(id, -1);

    CHECK(all.texts == Texts{"read size=8", "tick number=1", "read size=8 result=-1"});
    CHECK(calls.texts == Texts{"read size=8", "read size=8 result=-1"});
    CHECK(all.slots == std::vector<uint64_t>{0, 0, id});
    CHECK(calls.slots == std::vector<uint64_t>{0, id + 1000});
    CHECK(all.events[0].phase == KEEL_PHASE_BEGIN);
    CHECK(all.events[1].parent == id);
    CHECK(all.events[2].phase == KEEL_PHASE_END);
    CHECK(all.events[2].begin_ns == all.events[0].begin_ns);
    CHECK(all.events[2].end_ns >= all.events[1].begin_ns);
}

TEST_CASE("contexts stop independently, and a span that began still ends") {
    Subscriber first({.sink = KEEL_SINK_CALLBACK});
    Subscriber second({.sink = KEEL_SINK_CALLBACK});
    const keel_id id = Call::begin(host().intern("f"), 0);
    std::jthread([&] { contexts().stop(first.context); }).join();
    Tick::instant(1);
    Call::end(id, 0);
    CHECK(first.count == 2);
    CHECK(second.count == 3);
    contexts().stop(second.context);
    CHECK_FALSE(Tick::enabled());
    CHECK(Call::begin(host().intern("f"), 0) == 0);
}

TEST_CASE("external IDs belong to one context and one thread") {
    Subscriber tagged({.sink = KEEL_SINK_CALLBACK});
    Subscriber plain({.sink = KEEL_SINK_CALLBACK});
    contexts().push_external_id(tagged.context, 5);
    contexts().push_external_id(tagged.context, 6);
    Tick::instant(0);
    std::jthread([] { Tick::instant(1); }).join();
    CHECK(contexts().pop_external_id(tagged.context) == 6);
    Tick::instant(2);
    CHECK(contexts().pop_external_id(tagged.context) == 5);
    CHECK(contexts().pop_external_id(tagged.context) == 0);
    CHECK(tagged.events[0].external_id == 6);
    CHECK(tagged.events[1].external_id == 0);
    CHECK(tagged.events[2].external_id == 5);
    CHECK(plain.events[0].external_id == 0);
}

TEST_CASE("a batch waits for its watermark or a flush") {
    Subscriber batch({.sink = KEEL_SINK_BATCH, .watermark_bytes = 4096});
    Call::end(Call::begin(host().intern("f"), 3), 4);
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    CHECK(batch.count == 0);
    contexts().flush(batch.context);
    CHECK(batch.texts == Texts{"f size=3 result=4"});
    CHECK(batch.events[0].phase == KEEL_PHASE_WHOLE);

    for (int i = 0; i < 100; ++i) Tick::instant(i);
    for (int i = 0; i < 6000 && batch.count == 1; ++i)
        std::this_thread::sleep_for(std::chrono::milliseconds(10));
    CHECK(batch.count > 1);
}

TEST_CASE("a small batch buffer loses nothing from many threads, and IDs are unique") {
    Subscriber batch({.sink = KEEL_SINK_BATCH, .buffer_bytes = 2048});
    {
        std::vector<std::jthread> threads(4);
        for (std::jthread& thread : threads)
            thread = std::jthread([] {
                for (int i = 0; i < 5000; ++i) Tick::instant(i);
            });
    }
    contexts().flush(batch.context);
    std::set<keel_id> ids;
    std::map<uint32_t, int> next;
    size_t out_of_order = 0;
    for (size_t i = 0; i < batch.events.size(); ++i) {
        ids.insert(batch.events[i].id);
        out_of_order +=
            batch.texts[i] != "tick number=" + std::to_string(next[batch.events[i].tid]++);
    }
    CHECK(ids.size() == 20000);
    CHECK(out_of_order == 0);
    CHECK(batch.dropped == 0);
}

TEST_CASE("a stalled subscriber that drops holds nothing up, and is told how much it missed") {
    Subscriber batch({.sink = KEEL_SINK_BATCH, .buffer_bytes = 2048, .drop_when_full = 1});
    batch.stalled = true;
    for (int i = 0; i < 1000; ++i) Tick::instant(i);
    batch.stalled = false;
    contexts().flush(batch.context);
    CHECK(batch.dropped > 900);
    CHECK(batch.count + batch.dropped == 1000);
}

TEST_CASE("a subscriber can have async spans whole, with all that either half said") {
    const keel_id unseen = host()->new_id();
    Subscriber callback({.sink = KEEL_SINK_CALLBACK, .whole_async_spans = 1});
    Subscriber batch({.sink = KEEL_SINK_BATCH, .whole_async_spans = 1});
    contexts().push_external_id(batch.context, 7);
    const auto begin = [](const char* name) {
        return Job::emit({.phase = KEEL_PHASE_BEGIN, .parent = 5, .begin_ns = 100}, name, 0);
    };
    const keel_id kept = begin("kept"), restated = begin("first"), untimed = begin("untimed");
    begin("never ends");
    contexts().pop_external_id(batch.context);
    std::jthread([&] {
        Job::finish(kept, 300);
        Job::emit({.phase = KEEL_PHASE_END, .id = restated, .begin_ns = 150, .end_ns = 400},
                  "second", 42);
        Job::finish(untimed, KEEL_NONE);
        Job::finish(unseen, 500);
    }).join();
    contexts().flush(batch.context);

    for (const Subscriber* each : {&callback, &batch}) {
        REQUIRE(each->texts == Texts{"kept", "second result=42", "untimed"});
        std::vector<uint64_t> times;
        for (const keel_event& event : each->events) {
            CHECK(event.phase == KEEL_PHASE_WHOLE);
            CHECK(event.parent == 5);
            CHECK(event.tid == gettid());
            CHECK(event.external_id == (each == &batch ? 7 : 0));
            CHECK(((event.flags & KEEL_EVENT_UNTIMED) != 0) == (event.id == untimed));
            times.insert(times.end(), {event.begin_ns, event.end_ns});
        }
        CHECK(times == std::vector<uint64_t>{100, 300, 150, 400, 100, 100});
    }
}

TEST_CASE("a batch subscriber that takes both halves finds the span's length in the END") {
    Subscriber batch({.sink = KEEL_SINK_BATCH});
    Job::finish(Job::emit({.phase = KEEL_PHASE_BEGIN, .begin_ns = 100}, "job", 0), 300);
    contexts().flush(batch.context);
    REQUIRE(batch.events.size() == 2);
    CHECK(batch.events[0].end_ns - batch.events[0].begin_ns == 0);
    CHECK(batch.events[1].phase == KEEL_PHASE_END);
    CHECK(batch.events[1].end_ns - batch.events[1].begin_ns == 200);
}

TEST_CASE("many open async spans each come once, whichever threads end them") {
    constexpr size_t threads = 4, each = 5000;
    Subscriber batch({.sink = KEEL_SINK_BATCH, .whole_async_spans = 1});
    std::vector<std::atomic<keel_id>> ids(threads * each);
    {
        std::vector<std::jthread> workers;
        for (size_t thread = 0; thread < threads; ++thread)
            workers.emplace_back([&ids, thread] {
                for (size_t i = thread * each; i < (thread + 1) * each; ++i)
                    ids[i] = Job::emit({.phase = KEEL_PHASE_BEGIN, .begin_ns = i + 1},
                                       std::to_string(i + 1).c_str(), 0);
                for (size_t i = thread; i < ids.size(); i += threads) {
                    while (ids[i] == 0) std::this_thread::yield();
                    Job::finish(ids[i]);
                }
            });
    }
    contexts().flush(batch.context);
    REQUIRE(batch.events.size() == ids.size());
    size_t matches = 0;
    for (size_t i = 0; i < ids.size(); ++i)
        matches += batch.texts[i] == std::to_string(batch.events[i].begin_ns) &&
                   ids.at(batch.events[i].begin_ns - 1).exchange(0) == batch.events[i].id;
    CHECK(matches == ids.size());
}

TEST_CASE("only a batch with a time limit comes without a flush") {
    Subscriber patient({.sink = KEEL_SINK_BATCH});
    Subscriber prompt({.sink = KEEL_SINK_BATCH, .max_delay_ns = 5'000'000});
    for (size_t number = 1; number <= 3; ++number) {
        Tick::instant(number);
        for (int i = 0; i < 60'000 && prompt.count < number; ++i) usleep(1000);
        CHECK(prompt.count == number);
    }
    CHECK(patient.count == 0);
}

TEST_CASE("a device's clock is followed through wraps and a change of its rate") {
    const auto& devices = *host().service<keel_devices>(KEEL_DEVICES_SERVICE);
    const uint64_t agent = devices.new_agent();
    CHECK(devices.new_agent() != agent);

    // It claims 1 MHz, starts 2% fast, and gains another 0.1% after 50 ms.
    static const uint64_t first_ns = host()->now_ns();
    static constexpr auto ticks_at = [](uint64_t ns) {
        const uint64_t us = (ns - first_ns) / 1000;
        return (us + us / 50 + (std::max<uint64_t>(us, 50'000) - 50'000) / 1000 - 30'000) %
               (1 << 26);
    };
    keel_device_clock_config config{.size = sizeof config, .bits = 26, .read = [](void*) {
                                        return ticks_at(host()->now_ns());
                                    }};
    CHECK(devices.new_clock(&config) == nullptr);
    config.ticks_per_second = 1'000'000;
    keel_device_clock* clock = devices.new_clock(&config);

    std::map<uint64_t, uint64_t> converted;  // by the true time
    for (int step = 0; step < 300; ++step) {
        usleep(1000);
        const uint64_t ns = host()->now_ns();
        converted[ns] = devices.to_ns(clock, ticks_at(ns));
    }
    uint64_t previous_ns = 0;
    for (const auto& [true_ns, ns] : converted) {
        CHECK(ns > std::exchange(previous_ns, ns));
        CHECK(devices.to_ns(clock, ticks_at(true_ns)) == ns);
    }
    // The nominal rate would end 6 ms out, and the first rate 250 us.
    CHECK(std::abs(static_cast<int64_t>(previous_ns - converted.rbegin()->first)) < 100'000);
}

TEST_CASE("a muted thread records nothing, and others do") {
    const auto& process = *host().service<keel_process_service>(KEEL_PROCESS_SERVICE);
    Subscriber all({.sink = KEEL_SINK_CALLBACK});
    process.mute_thread(0, 1);
    Tick::instant(1);
    std::jthread([] { Tick::instant(2); }).join();
    process.mute_thread(0, 0);
    Tick::instant(3);
    CHECK(all.texts == Texts{"tick number=2", "tick number=3"});
}

TEST_CASE("a timer can use files apart from the program's descriptors") {
    if (close_range(UINT_MAX, UINT_MAX, 0) != 0)
        return testing::skip("this system refuses close_range");
    static const auto& process = *host().service<keel_process_service>(KEEL_PROCESS_SERVICE);
    static std::atomic<int> sees_output = -1;
    static constexpr auto look = [](void*) { sees_output = fcntl(STDOUT_FILENO, F_GETFD) >= 0; };
    process.with_own_descriptors(look, nullptr);
    CHECK(sees_output == 1);

    const auto tick = [](void*) { process.with_own_descriptors(look, nullptr); };
    REQUIRE(process.every(host().get(), 1'000'000'000, tick, nullptr) != 0);
    Subscriber batch({.sink = KEEL_SINK_BATCH});
    Tick::instant(1);  // starts Keel's thread
    for (int i = 0; i < 6000 && sees_output == 1; ++i) usleep(10'000);
    CHECK(sees_output == 0);
}

TEST_CASE("a consumer can list kinds and look up strings") {
    std::set<std::string> kinds;
    for (uint32_t type = 0; type < contexts().schema_count(); ++type)
        kinds.insert(contexts().schema(type)->kind);
    CHECK(kinds == std::set<std::string>{"own.call", "own.job", "own.tick"});
    CHECK(contexts().schema(3) == nullptr);
    const keel_string handle = host().intern("text");
    CHECK(host().intern("text") == handle);
    CHECK(contexts().string(handle) == std::string("text"));
    CHECK(contexts().string(handle + 1000) == nullptr);
}
