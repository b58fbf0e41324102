// A program that is its own tool: it links libkeel.so and receives its own events, with no plugin
// file and no trace. Under `keel run` the same events reach the trace as well.
#include <cstdio>
#include <keel/cpp/subscribe.hpp>
#include <keel/keel.hpp>

constexpr keel_field step_fields[] = {keel::u64("number")};
constexpr auto step = keel::span("step", step_fields);
constexpr keel_plugin self = keel::describe({.name = "solver", .events = keel::events<step>});

int main() {
    const keel::Host host = keel_attach(&self);
    if (host.get() == nullptr) return 1;
    const char* const kinds[] = {"solver.*", nullptr};
    keel::subscribe(host, kinds, [](const keel_event& event, uint64_t& /*slot*/) {
        if (event.phase == KEEL_PHASE_END)
            std::printf("%s %lu took %lu ns\n", event.name, keel::argument(event, "number")->u64,
                        event.end_ns - event.begin_ns);
    });

    for (uint64_t number = 0; number < 3; ++number) {
        const keel::Scope<step> scope(number);
    }
}
