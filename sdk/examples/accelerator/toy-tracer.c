/* A tracer for an accelerator: its calls, kernels and copies get every GPU table and finding. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <keel/ext/devices.h>

#include "toy.h"

/* With KEEL_FIELD_TRACK, an agent field says where the work ran. */
#define ON_DEVICE KEEL_FIELD("agent", KEEL_U64, .role = KEEL_ROLE_AGENT, .flags = KEEL_FIELD_TRACK)
#define NAMED(field) KEEL_FIELD(field, KEEL_TEXT, .flags = KEEL_FIELD_LABEL)

static const keel_type *device, *call, *kernel, *copy;
static const keel_field device_fields[] = {KEEL_FIELD("agent", KEEL_U64, .role = KEEL_ROLE_AGENT),
                                           NAMED("label"), KEEL_FIELD("name", KEEL_TEXT)};
static const keel_field call_fields[] = {NAMED("function")};
static const keel_field kernel_fields[] = {NAMED("kernel"), ON_DEVICE};
static const keel_field copy_fields[] = {
    NAMED("direction"), ON_DEVICE,
    KEEL_FIELD("bytes", KEEL_U64, .role = KEEL_ROLE_BYTES, .unit = "bytes"),
    KEEL_FIELD("src_agent", KEEL_U64, .role = KEEL_ROLE_AGENT, .flags = KEEL_FIELD_OPTIONAL),
    KEEL_FIELD("dst_agent", KEEL_U64, .role = KEEL_ROLE_AGENT, .flags = KEEL_FIELD_OPTIONAL)};
static const keel_enumerator waits[] = {{KEEL_MEANING_GPU_WAIT, "toy_wait"}, {0, NULL}};
static const keel_schema events[] = {
    KEEL_SCHEMA("device", KEEL_SHAPE_DESCRIPTION, KEEL_FIELDS(device_fields), .handle = &device,
                .meaning = KEEL_MEANING_GPU),
    KEEL_SCHEMA("api", KEEL_SHAPE_SPAN, KEEL_FIELDS(call_fields), .handle = &call,
                .meaning = KEEL_MEANING_CALL, .cases = waits, .stack = KEEL_STACK_ALWAYS),
    KEEL_SCHEMA("kernel", KEEL_SHAPE_ASYNC, KEEL_FIELDS(kernel_fields), .handle = &kernel,
                .meaning = KEEL_MEANING_KERNEL),
    KEEL_SCHEMA("copy", KEEL_SHAPE_ASYNC, KEEL_FIELDS(copy_fields), .handle = &copy,
                .meaning = KEEL_MEANING_COPY)};

static const keel_devices* devices;
static keel_device_clock* device_clock;
static uint64_t agent;

static uint64_t call_begins(const char* function) {
    return keel_begin(call, &(keel_value){.text = function});
}

static void call_ends(uint64_t id) { keel_end(call, id, NULL); }

/* This runs inside the call, which so becomes the job's parent. A job that hangs shows as open. */
static void job_queued(toy_job* job) {
    const keel_occurrence begin = {.size = sizeof begin, .phase = KEEL_PHASE_BEGIN};
    const keel_value as_kernel[] = {{.text = job->kernel}, {agent}};
    const keel_value as_copy[] = {
        {.text = "host_to_device"}, {agent}, {job->bytes}, {KEEL_NONE}, {agent}};
    job->tag = job->kernel != NULL ? keel_emit(kernel, &begin, as_kernel)
                                   : keel_emit(copy, &begin, as_copy);
}

static void job_done(const toy_job* job) {
    if (job->tag == 0) return; /* nothing was being recorded when it was queued */
    const keel_occurrence end = {.size = sizeof end,
                                 .phase = KEEL_PHASE_END,
                                 .id = job->tag,
                                 .begin_ns = devices->to_ns(device_clock, job->begin_ticks),
                                 .end_ns = devices->to_ns(device_clock, job->end_ticks)};
    keel_emit(job->kernel != NULL ? kernel : copy, &end, NULL);
}

static uint32_t (*counter)(void);

static uint64_t read_counter(void* user) {
    (void)user;
    return counter();
}

static const char* start(const keel_host* host) {
    /* A plugin lands in every process of a run, so it looks for the runtime and never links it. */
    void (*set_tool)(const toy_tool*) = dlsym(RTLD_DEFAULT, "toy_set_tool");
    counter = dlsym(RTLD_DEFAULT, "toy_counter");
    if (set_tool == NULL || counter == NULL) return NULL;

    devices = host->service(host, KEEL_DEVICES_SERVICE);
    agent = devices->new_agent();
    const keel_device_clock_config config = {.size = sizeof config,
                                             .bits = 32,
                                             .ticks_per_second = TOY_TICKS_PER_SECOND,
                                             .read = read_counter};
    device_clock = devices->new_clock(&config);
    if (device_clock == NULL) return "the device's clock cannot be used";
    static const toy_tool tool = {call_begins, call_ends, job_queued, job_done};
    set_tool(&tool);
    return NULL;
}

static void trace_opened(const keel_host* host) {
    (void)host;
    if (device_clock != NULL)
        keel_instant(device, (keel_value[]){{agent}, {.text = "Toy 0"}, {.text = "Toy Mark I"}});
}

const keel_plugin* keel_plugin_entry(void) {
    static const char* const needs[] = {KEEL_DEVICES_SERVICE, NULL};
    static const keel_plugin plugin = {KEEL_PLUGIN_HEAD,
                                       .name = "toy-tracer",
                                       .version = "1.0.0",
                                       .help = "Traces an imaginary accelerator",
                                       .prefix = "toy",
                                       KEEL_EVENTS(events),
                                       .needs = needs,
                                       .start = start,
                                       .trace_opened = trace_opened};
    return &plugin;
}
