/* A tracer of a device, as one could write it for interface 1.0: it chooses its own agent number,
 * and declares no meanings. It records a call, a kernel of 2 ms and a copy, with the near miss that
 * the variable MISS names. The build gives it its NAME. */
#include <keel/plugin.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LABEL KEEL_FIELD("label", KEEL_TEXT, .flags = KEEL_FIELD_LABEL)
#define AGENT(name, ...) KEEL_FIELD(name, KEEL_U64, .role = KEEL_ROLE_AGENT, __VA_ARGS__)

static const keel_type *device, *call, *kernel, *copy;
static const keel_field device_fields[] = {AGENT("agent"), LABEL};
static keel_field kernel_fields[] = {LABEL, AGENT("agent", .flags = KEEL_FIELD_TRACK)};
static keel_field copy_fields[] = {AGENT("agent", .flags = KEEL_FIELD_TRACK), AGENT("src_agent"),
                                   AGENT("dst_agent"), KEEL_FIELD("bytes", KEEL_U64)};
static keel_schema events[] = {
    KEEL_SCHEMA("kernel", KEEL_SHAPE_ASYNC, KEEL_FIELDS(kernel_fields), .handle = &kernel),
    KEEL_SCHEMA("copy", KEEL_SHAPE_ASYNC, KEEL_FIELDS(copy_fields), .handle = &copy),
    KEEL_SCHEMA("api", KEEL_SHAPE_SPAN, .handle = &call),
    KEEL_SCHEMA("device", KEEL_SHAPE_DESCRIPTION, KEEL_FIELDS(device_fields), .handle = &device)};

static int is(const char* miss) {
    return getenv("MISS") != NULL && strcmp(getenv("MISS"), miss) == 0;
}

static uint64_t agent = 500;

/* A reader comes to this thread's records last, so it meets the copy's END before its BEGIN. */
static void* begin_copy(void* id) {
    *(keel_id*)id = keel_emit(copy, &(keel_occurrence){sizeof(keel_occurrence), KEEL_PHASE_BEGIN},
                              (keel_value[]){{agent}, {77}, {agent}, {4096}});
    return NULL;
}

static const char* start(const keel_host* host) {
    const uint64_t ms = 1000000;
    if (getenv("AGENT") != NULL) agent = strtoull(getenv("AGENT"), NULL, 10);
    if (!is("no description")) keel_instant(device, (keel_value[]){{agent}, {.text = NAME " 0"}});
    usleep(6000);
    keel_occurrence span = {sizeof span, .parent = keel_begin(call, NULL)};
    const uint64_t now_ns = host->now_ns();
    usleep(3000);
    keel_end(call, span.parent, NULL);

    keel_occurrence copy_end = {sizeof copy_end, KEEL_PHASE_END};
    pthread_t other;
    if (pthread_create(&other, NULL, begin_copy, &copy_end.id) == 0) pthread_join(other, NULL);
    usleep(3000);
    keel_emit(copy, &copy_end, NULL);

    const uint64_t begin_ns = is("ticks")        ? 1000
                              : is("wall clock") ? 1700000000000 * ms
                              : is("late")       ? now_ns + 1000000 * ms
                              : is("ahead")      ? host->now_ns() + 80 * ms
                              : is("early")      ? now_ns - 5 * ms
                                                 : now_ns;
    const int is_swapped = is("swapped") || is("swapped END");
    const keel_value values[] = {{.text = NAME "_work"}, {agent}};
    if (is("swapped END")) {
        span.phase = KEEL_PHASE_BEGIN;
        span.id = keel_emit(kernel, &span, values);
        span.phase = KEEL_PHASE_END;
    }
    span.begin_ns = is_swapped ? begin_ns + 2 * ms : begin_ns;
    span.end_ns = is_swapped ? begin_ns : begin_ns + 2 * ms;
    keel_emit(kernel, &span, values);
    return NULL;
}

const keel_plugin* keel_plugin_entry(void) {
    static const keel_plugin plugin = {KEEL_PLUGIN_HEAD, .name = NAME, KEEL_EVENTS(events),
                                       .start = start};
    if (is("no track")) kernel_fields[1].flags = 0;
    if (is("no size")) copy_fields[3].name = "length";
    if (is("no meaning")) events[0].kind = "job";
    return &plugin;
}
