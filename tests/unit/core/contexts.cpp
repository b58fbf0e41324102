// This program is its own tool: it links libkeel.so and receives its own events.
#include <fcntl.h>
#include <keel/ext/contexts.h>
#include <keel/ext/process.h>
#include <unistd.h>

#include <atomic>
#include <climits>
#include <keel/keel.hpp>
#include <set>
#include <testing/testing.hpp>
#include <thread>

namespace {

constexpr keel_field call_fields[] = {keel::string("function").label(), keel::u64("size"),
                                      keel::i64("result").at_end()};
constexpr keel_field tick_fields[] = {keel::u64("number")};
constexpr auto call = keel::span("call", call_fields);
constexpr auto tick = keel::instant("tick", tick_fields);
using Call = keel::Event<call>;
using Tick = keel::Event<tick>;

keel::Host host() {
    static constexpr keel_plugin plugin =
        keel::describe({.name = "own", .events = keel::events<call, tick>});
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
            if (value != nullptr && field.type != KEEL_STRING)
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
    CHECK(kinds == std::set<std::string>{"own.call", "own.tick"});
    CHECK(contexts().schema(2) == nullptr);
    const keel_string handle = host().intern("text");
    CHECK(host().intern("text") == handle);
    CHECK(contexts().string(handle) == std::string("text"));
    CHECK(contexts().string(handle + 1000) == nullptr);
}
