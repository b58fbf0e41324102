// Prints what a call to the HSA runtime takes: a plain one, and one with an agent and an output.
// Under Keel it also times an SDK span with no fields, in the same process.
#include <dlfcn.h>

#include <chrono>
#include <keel/keel.hpp>
#include <testing/hsa_program.hpp>

namespace {

/// Short turns, so that a noisy spell hits all three alike.
constexpr int turns = 20;

/// One turn's share of the mean.
template <class Call>
double nanoseconds_for(Call call) {
    constexpr int count = 100'000;
    call();  // the very first also declares the function's schema
    const auto begin = std::chrono::steady_clock::now();
    for (int i = 0; i < count; ++i) call();
    const std::chrono::duration<double, std::nano> all = std::chrono::steady_clock::now() - begin;
    return all.count() / count / turns;
}

constexpr keel::Schema bare_span = keel::span("span");
constexpr keel_plugin plugin =
    keel::describe({.name = "yardstick", .version = "1", .events = keel::events<bare_span>});

}  // namespace

int main() {
    const hsa_program::Machine machine;
    const hsa_signal_t signal = hsa_program::make_signal();
    const hsa_agent_t gpu = machine.gpus.back().handle;
    if (void* attach = dlsym(RTLD_DEFAULT, "keel_attach")) {
        EXPECT(reinterpret_cast<decltype(keel_attach)*>(attach)(&plugin) != nullptr);
        EXPECT(keel::Event<bare_span>::enabled());
    }
    double store_ns = 0;
    double query_ns = 0;
    double span_ns = 0;
    for (int turn = 0; turn < turns; ++turn) {
        store_ns += nanoseconds_for([&] { hsa_signal_silent_store_relaxed(signal, 1); });
        query_ns += nanoseconds_for([&] {
            bool supported = false;
            hsa_agent_extension_supported(HSA_EXTENSION_IMAGES, gpu, 1, 0, &supported);
        });
        span_ns += nanoseconds_for([] { const keel::Scope<bare_span> span; });
    }
    printf("result store_ns=%f query_ns=%f span_ns=%f\n", store_ns, query_ns, span_ns);
}
