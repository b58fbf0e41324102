// A plugin that keeps each region's and task's ID in its slot, and checks it wherever that region
// or task appears again. With OUTER_SPAN set, it also holds a span open from start to stop.
#include <keel/ext/contexts.h>
#include <keel/ext/ompt.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

static const keel_ompt* ompt;
static int slot;
static const keel_type* outer;
static keel_id outer_id;
static const keel_schema events[] = {KEEL_SCHEMA("outer", KEEL_SHAPE_SPAN, .handle = &outer)};
static atomic_long matches, wrong;

static void expect(keel_ompt_argument argument, uint64_t value) {
    const uint64_t* data = ompt->data(slot, argument);
    ++*(data != NULL && *data == value ? &matches : &wrong);
}

static void store(keel_ompt_argument argument, uint64_t value) {
    uint64_t* data = ompt->data(slot, argument);
    wrong += *data != 0;
    *data = value;
}

static uint64_t field(const keel_event* event, const char* name) {
    return event->values[keel_schema_find(event->schema, name)].u64;
}

static void on_event(void* user, const keel_event* event, uint64_t* span_slot) {
    (void)user, (void)span_slot;
    const char* kind = event->schema->kind;
    if (event->phase == KEEL_PHASE_END) return;
    if (strcmp(kind, "ompt.parallel") == 0) store(KEEL_OMPT_PARALLEL, event->id);
    if (strcmp(kind, "ompt.task_create") == 0) store(KEEL_OMPT_OTHER_TASK, event->id);
    if (strcmp(kind, "ompt.task") == 0) expect(KEEL_OMPT_OTHER_TASK, field(event, "task"));
    if (strcmp(kind, "ompt.implicit_task") == 0 && strcmp(event->name, "initial_task") != 0)
        expect(KEEL_OMPT_PARALLEL, event->parent);
}

static const char* start(const keel_host* host) {
    static const char* const include[] = {"ompt.*", NULL};
    const keel_context_config config = {.size = sizeof config,
                                        .sink = KEEL_SINK_CALLBACK,
                                        .include = include,
                                        .on_event = on_event};
    const keel_contexts* contexts = host->service(host, KEEL_CONTEXTS_SERVICE);
    ompt = host->service(host, KEEL_OMPT_SERVICE);
    slot = ompt->reserve_slot();
    contexts->start(contexts->create(host, &config));
    if (getenv("OUTER_SPAN") != NULL) outer_id = keel_begin(outer, NULL);
    return slot < 0 ? "no slot" : NULL;
}

static void stop(const keel_host* host) {
    (void)host;
    keel_end(outer, outer_id, NULL);
    if (matches == 0) return;
    printf("subscriber: wrong=%ld matches=%ld late_slot=%d outside=%d\n", wrong, matches,
           ompt->reserve_slot(), ompt->data(slot, KEEL_OMPT_THREAD) != NULL);
}

const keel_plugin* keel_plugin_entry(void) {
    static const char* const needs[] = {KEEL_OMPT_SERVICE, NULL};
    static const keel_plugin plugin = {KEEL_PLUGIN_HEAD,    .name = "omp-subscriber",
                                       .version = "1",      .help = "Checks its OMPT slots",
                                       KEEL_EVENTS(events), .needs = needs,
                                       .start = start,      .stop = stop};
    return &plugin;
}
