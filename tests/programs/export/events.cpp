// A program that is its own plugin, and records what the exporters' tests need.
//   export-events shapes        every shape, type and role; then the same pid "on another host"
//   export-events gpu [ROUNDS]  calls, kernels, copies, counters and markers with known times
//   export-events paging ROUNDS the same, and a page that moves to the GPU and back in each round
//   export-events spans COUNT   spans with no fields, in nested pairs
//   export-events overlaps COUNT  spans on one queue that all overlap
//   export-events names         more text than an exporter keeps in memory
#include <dlfcn.h>
#include <keel/ext/contexts.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <cmath>
#include <keel/keel.hpp>

#include "awkward.hpp"

using namespace keel;

/// Stands in for the C library's, so that one machine can play two hosts.
extern "C" int uname(utsname* names) noexcept {
    const auto status = static_cast<int>(syscall(SYS_uname, names));
    if (const char* host = getenv("EXPORT_TEST_HOST")) strcpy(names->nodename, host);
    return status;
}

namespace {

constexpr keel_enumerator colours[] = {{1, "red"}, {2, "green"}, {}};
constexpr keel_enumerator directions[] = {{1, "host_to_device"}, {2, "device_to_host"}, {}};
constexpr keel_enumerator agent_types[] = {{1, "CPU"}, {2, "GPU"}, {}};
constexpr Field on_agent = agent("agent").track();
constexpr Field on_queue = u64("queue").as(KEEL_ROLE_QUEUE).track();
constexpr Field on_stream = u64("stream").as(KEEL_ROLE_STREAM).track().optional();

constexpr keel_field named_fields[] = {text("label").label()};
constexpr keel_field value_fields[] = {u64("large"),
                                       i64("negative"),
                                       f64("real"),
                                       f64("nan"),
                                       boolean("yes"),
                                       string("interned"),
                                       text("name"),
                                       enumeration("colour", colours),
                                       enumeration("unnamed", colours),
                                       flags("bits", colours),
                                       address("pointer"),
                                       code("site"),
                                       agent("device"),
                                       u64("absent").optional(),
                                       i64("numbers").list(),
                                       u64("nothing").list(),
                                       u64("result").at_end()};
constexpr keel_field job_fields[] = {text("lane").track()};
constexpr keel_field queued_fields[] = {on_agent, on_queue, on_stream};
constexpr keel_field join_fields[] = {link("after").list()};
constexpr keel_field level_fields[] = {on_agent, i64("value").in("bytes").as(KEEL_ROLE_VALUE)};
constexpr keel_field load_fields[] = {f64("value").in("%").as(KEEL_ROLE_VALUE)};
constexpr keel_field device_fields[] = {
    agent("agent"),         text("label").label(), enumeration("type", agent_types),
    u64("logical_node_id"), u64("cu_count"),       text("name")};
constexpr auto step = span("step", named_fields);
constexpr auto values = span("values", value_fields);
constexpr auto plain = span("plain");
constexpr auto tick = instant("tick");
constexpr auto request = async_span("request");
constexpr auto job = async_span("job", job_fields);
constexpr auto queued = async_span("queued", queued_fields);
constexpr auto alert = instant("alert").on_track("alerts");
constexpr auto join = instant("join", join_fields);
constexpr auto level = counter("level", level_fields);
constexpr auto load = counter("load", load_fields);
constexpr auto device = description("device", device_fields);

constexpr keel_field kernel_fields[] = {
    string("kernel").label(), on_agent,           on_queue,           on_stream,
    u64("dispatch_id"),       u64("grid_x"),      u64("grid_y"),      u64("grid_z"),
    u64("workgroup_x"),       u64("workgroup_y"), u64("workgroup_z"), u64("lds_bytes"),
    u64("vgpr_count")};
constexpr keel_field copy_fields[] = {enumeration("direction", directions).label(),
                                      on_agent,
                                      on_stream,
                                      u64("bytes"),
                                      agent("src_agent"),
                                      agent("dst_agent")};
constexpr keel_field reading_fields[] = {string("counter").label(),
                                         u64("value").as(KEEL_ROLE_VALUE), on_agent};
constexpr auto call = span("api").named("cudaLaunchKernel");
constexpr auto kernel = async_span("kernel", kernel_fields);
constexpr auto copy = async_span("copy", copy_fields);
constexpr auto reading = counter("counter", reading_fields);
constexpr auto range = span("range", named_fields);

constexpr keel_field migrate_fields[] = {on_agent, address("address"), u64("bytes"),
                                         agent("src_agent")};
constexpr auto migrate = async_span("migrate", migrate_fields);

constexpr uint64_t cpu = 100, gpu = 104;

Host attach(const char* name, const char* prefix, std::span<const keel_schema> schemas) {
    const auto attach_to_keel =
        reinterpret_cast<decltype(&keel_attach)>(dlsym(RTLD_DEFAULT, "keel_attach"));
    if (attach_to_keel == nullptr) exit(3);
    return attach_to_keel(new keel_plugin(describe(
        {.name = name, .version = "1", .help = name, .prefix = prefix, .events = schemas})));
}

Host host;

uint64_t random_below(uint64_t limit) { return static_cast<uint64_t>(lrand48()) % limit; }

void record_values() {
    const keel_value items[] = {{.i64 = -1}, {.i64 = 2}};
    const keel_list numbers{2, items};
    const auto* contexts = host.service<keel_contexts>(KEEL_CONTEXTS_SERVICE);
    contexts->push_external_id(contexts->main(), 77);
    const keel_id id = Event<values>::begin(
        UINT64_MAX, -5, 0.1, NAN, true, host.intern("again"), "once", 2, 9, 0x13, 0xdead0,
        __builtin_return_address(0), gpu, none, &numbers, static_cast<keel_list*>(nullptr));
    Event<values>::end(id, 42);
    contexts->pop_external_id(contexts->main());
}

/// Spans that often share a begin or an end with their parents and neighbours, or have no length.
void record_ties(keel_ticks& now, int depth) {
    const auto advance = [&] { return now = random_below(2) != 0 ? now : host->ticks(); };
    const keel_id id =
        Event<step>::begin(At{.ticks = advance()}, ("depth " + std::to_string(depth)).c_str());
    for (uint64_t children = depth < 4 ? random_below(4) : 0; children > 0; --children)
        record_ties(now, depth + 1);
    if (random_below(3) == 0) Event<tick>::instant(At{.ticks = advance()});
    Event<step>::end_at(id, advance());
}

void record_depth(int depth) {
    const Scope<step> scope("deep");
    if (depth > 1) record_depth(depth - 1);
}

void record_overlaps() {
    const keel_id cause = Event<tick>::instant();
    const uint64_t start_ns = host->now_ns() + 1000;
    const auto sometime = [&](keel_id parent) {
        const uint64_t begin_ns = start_ns + 100 * random_below(100);
        return Occurrence{
            .parent = parent, .begin_ns = begin_ns, .end_ns = begin_ns + 100 * random_below(8)};
    };
    for (int i = 0; i < 50; ++i) {
        Event<request>::emit(sometime(cause));  // 150 arrows from one instant
        Event<job>::emit(sometime(cause), i % 2 == 0 ? "even" : "odd");
        Event<queued>::emit(sometime(cause), gpu, 1, i % 2 == 0 ? 7 : KEEL_NONE);
    }
    // No arrow can come from the future, or from an event that is not there.
    const keel_id later = Event<request>::emit(
        {.begin_ns = start_ns + 10'000'000'000, .end_ns = start_ns + 10'000'000'500});
    const keel_value sources[] = {
        {cause}, {later}, {host->new_id()}, {0}, {Event<alert>::instant()}};
    const keel_list list{std::size(sources), sources};
    Event<join>::instant(&list);
}

void record_shapes(char** argv) {
    record_values();
    for (const AwkwardName& name : awkward_names()) const Scope<step> scope(name.written.c_str());
    pthread_t thread{};
    pthread_create(
        &thread, nullptr,
        [](void*) -> void* {
            host->name_thread("worker \"one\"\xff");
            keel_ticks now = host->ticks();
            for (int i = 0; i < 20; ++i) record_ties(now, 0);
            return nullptr;
        },
        nullptr);
    pthread_join(thread, nullptr);
    record_depth(300);
    record_overlaps();
    for (const int64_t bytes : {4096, -1, 0}) Event<level>::instant(gpu, bytes);
    for (const double share : {12.5, std::nan(""), 99.0}) Event<load>::instant(share);
    Event<job>::emit({.phase = KEEL_PHASE_BEGIN}, "even");
    Event<step>::begin("never ends");
    setenv("EXPORT_TEST_HOST", "../other host", 1);
    execl(argv[0], argv[0], "again", nullptr);
}

/// Each round has three launches of "scale" that take 1, 2 and 6 µs, and a copy.
void record_gpu(long rounds, bool paging) {
    if (paging) attach("test-paging", "kfd", events<migrate>);
    attach("test-gpu", "cuda", events<call, kernel, copy, reading>);
    attach("test-markers", "marker", events<range>);
    const keel_string scale = host.intern("scale<float, 2>(float*)"), waves = host.intern("WAVES");
    uint64_t dispatch = 0;
    for (long round = 0; round < rounds; ++round) {
        const Scope<range> outer("iteration");
        for (const uint64_t length_ns : {1000, 2000, 6000}) {
            const Scope<call> launch;
            const uint64_t begin_ns = host->now_ns() + 5000;
            const keel_id id = Event<kernel>::emit(
                {.parent = launch.id(), .begin_ns = begin_ns, .end_ns = begin_ns + length_ns},
                scale, gpu, 1, 7, ++dispatch, 1024, 2, 1, 64, 2, 1, 512, 24);
            Event<reading>::emit({.parent = id, .begin_ns = begin_ns + length_ns}, waves,
                                 10 * dispatch, gpu);
        }
        const uint64_t begin_ns = host->now_ns() + 5000;
        Event<copy>::emit({.begin_ns = begin_ns, .end_ns = begin_ns + 500}, 1, gpu, 7, 4096, cpu,
                          gpu);
        for (const uint64_t from : {cpu, gpu})
            if (paging) Event<migrate>::emit({}, gpu, 4096 * (round % 1000), 4096, from);
    }
}

}  // namespace

int main(int argc, char** argv) {
    host = attach(
        "test-shapes", "t",
        events<step, plain, values, tick, request, job, queued, alert, join, level, load, device>);
    Event<device>::instant(cpu, "CPU 0", 1, 0, 8, "some CPU");
    Event<device>::instant(gpu, "GPU 0", 2, 1, 110, "gfx90a");
    srand48(1);
    const std::string mode = argc > 1 ? argv[1] : "";
    if (mode == "shapes") record_shapes(argv);
    if (mode == "again") record_overlaps();
    const long count = argc > 2 ? atol(argv[2]) : 1;
    if (mode == "gpu" || mode == "paging") record_gpu(count, mode == "paging");
    for (long i = 0; mode == "spans" && i < count; i += 2) const Scope<plain> outer, inner;
    const uint64_t now_ns = host->now_ns();
    for (long i = 0; mode == "overlaps" && i < count; ++i)
        Event<queued>::emit({.begin_ns = now_ns, .end_ns = now_ns + 1000}, gpu, 1, none);
    for (int i = 0; mode == "names" && i < 600; ++i) {
        const Scope<step> outer("same");
        const Scope<step> inner((std::to_string(i) + std::string(30'000, 'x')).c_str());
    }
    return 0;
}
