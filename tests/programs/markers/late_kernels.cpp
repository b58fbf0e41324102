// A tracer of another vendor's kind, for the report: the program is its own plugin. Its kernels are
// recorded by another thread, before their ranges end or long after.
#include <dlfcn.h>
#include <keel/markers.h>

#include <keel/keel.hpp>
#include <thread>

namespace {

constexpr keel_field on_gpu[] = {keel::agent("agent").track()};
constexpr auto api = keel::span("api");
constexpr auto kernel = keel::async_span("kernel", on_gpu);
constexpr auto copy = keel::async_span("copy", on_gpu);
constexpr keel_plugin plugin =
    keel::describe({.name = "vendor", .version = "1", .events = keel::events<api, kernel, copy>});

keel_id call() { return keel::Scope<api>().id(); }

template <const auto& Work>
void complete(const keel_host* host, keel_id parent, uint64_t ns) {
    std::thread([=] {
        const uint64_t now = host->now_ns();
        keel::Event<Work>::emit({.parent = parent, .begin_ns = now - ns, .end_ns = now}, 1);
    }).join();
}

}  // namespace

int main() {
    const keel_host* host =
        reinterpret_cast<decltype(&keel_attach)>(dlsym(RTLD_DEFAULT, "keel_attach"))(&plugin);
    keel_id late = 0;
    {
        const keel::ScopedRange outer("outer");
        complete<copy>(host, call(), 7);
        const keel::ScopedRange inner("inner");
        complete<kernel>(host, call(), 100);
        late = call();
    }
    {
        const keel::ScopedRange other("other");
        for (int i = 0; i < 100000; ++i) call();
        complete<kernel>(host, late, 20);
        complete<kernel>(host, host->new_id(), 5000);  // its parent is not in the trace
    }
    complete<kernel>(host, call(), 3000);
}
