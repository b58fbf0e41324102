// Empty spans through the SDK call that plugins use, timed until they are in the log.
//   span-bench THREADS SPANS_PER_THREAD [floor]      "floor": two bare clock reads instead
#include <dlfcn.h>
#include <keel/ext/contexts.h>

#include <keel/keel.hpp>

#include "driver.hpp"

namespace {

constexpr auto empty = keel::span("span");

uint64_t bare_clock() {
#if defined(__x86_64__)
    return __builtin_ia32_rdtsc();
#else
    return static_cast<uint64_t>(std::chrono::steady_clock::now().time_since_epoch().count());
#endif
}

}  // namespace

int main(int argc, char** argv) {
    if (argc < 3) return 2;
    if (argc > 3) {
        run_spans(argv, [](long spans) {
            for (long i = 0; i < spans; ++i)
                asm volatile("" : : "r"(bare_clock()), "r"(bare_clock()));
        });
        return 0;
    }
    static constexpr keel_plugin plugin =
        keel::describe({.name = "bench", .events = keel::events<empty>});
    auto* attach = reinterpret_cast<decltype(&keel_attach)>(dlsym(RTLD_DEFAULT, "keel_attach"));
    if (attach == nullptr) return fputs("span-bench needs Keel preloaded\n", stderr), 2;
    const auto* contexts =
        keel::Host(attach(&plugin)).service<keel_contexts>(KEEL_CONTEXTS_SERVICE);
    run_spans(argv, [contexts](long spans) {
        for (long i = 0; i < spans; ++i) keel::Event<empty>::end(keel::Event<empty>::begin());
        contexts->flush(contexts->main());
    });
}
