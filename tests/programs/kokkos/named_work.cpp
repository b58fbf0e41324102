// A third party's plugin whose spans name its kernels. Another thread records each kernel, so that
// it is stored before the span that names it.
#include <dlfcn.h>

#include <keel/keel.hpp>
#include <thread>

namespace {

constexpr keel_field stage_fields[] = {keel::text("name").names_work()};
constexpr keel_field kernel_fields[] = {keel::text("symbol").label(), keel::agent("agent").track()};
constexpr keel_field counter_fields[] = {keel::text("kernel"), keel::agent("agent"),
                                         keel::u64("value").as(KEEL_ROLE_VALUE)};
constexpr auto stage = keel::span("stage", stage_fields);
constexpr auto api = keel::span("api");
constexpr auto kernel = keel::async_span("kernel", kernel_fields);
constexpr auto counter = keel::counter("counter", counter_fields);
constexpr keel_plugin plugin = keel::describe(
    {.name = "vendor", .version = "1", .events = keel::events<stage, api, kernel, counter>});

const keel_host* host = nullptr;

keel_id call() { return keel::Scope<api>().id(); }

void complete(const char* symbol, keel_id parent) {
    std::thread([=] {
        const uint64_t now = host->now_ns();
        const keel_id id = keel::Event<kernel>::emit(
            {.parent = parent, .begin_ns = now - 1000, .end_ns = now}, symbol, 1);
        keel::Event<counter>::instant(keel::At{.parent = id}, symbol, 1, 7);
    }).join();
}

}  // namespace

int main() {
    host = reinterpret_cast<decltype(&keel_attach)>(dlsym(RTLD_DEFAULT, "keel_attach"))(&plugin);
    complete("Kokkos::before", call());
    keel_id late = 0;
    {
        const keel::Scope<stage> outer("outer");
        complete("with no call", outer.id());
        {
            const keel::Scope<stage> inner("inner");
            complete("nested", call());
            late = call();
        }
        complete("after the nested", call());
        complete("ncclAllReduce", call());
        {
            const keel::Scope<stage> nameless("");
            complete("in a nameless one", call());
        }
        for (int i = 0; i < 1 << 20; ++i) call();  // the thread takes a new block of IDs
        complete("in another block", call());
    }
    complete("between", call());
    {
        const keel::Scope<stage> misleading("nccl packing");
        complete("computes", call());
        complete("late", late);
    }
    static_cast<void>(keel::Event<stage>::begin("never ends"));
    complete("last", call());
}
