/* Uses every struct that a plugin fills in, several of each, so that a wrong stride shows. */
#include <keel/plugin.h>

static const keel_type *task, *job;
static const keel_field fields[] = {KEEL_FIELD("first", KEEL_U64), KEEL_FIELD("second", KEEL_TEXT)};
static const keel_schema events[] = {
    KEEL_SCHEMA("task", KEEL_SHAPE_SPAN, KEEL_FIELDS(fields), .handle = &task),
    KEEL_SCHEMA("job", KEEL_SHAPE_ASYNC, KEEL_FIELDS(fields), .handle = &job)};
static const keel_option options[] = {
    {sizeof(keel_option), KEEL_OPTION_INTEGER, "first", "1", "", NULL},
    {sizeof(keel_option), KEEL_OPTION_TEXT, "second", "\"two\"", "", NULL}};

static const char* start(const keel_host* host) {
    const keel_value values[] = {{.i64 = host->option(host, "first")->integer},
                                 {.text = host->option(host, "second")->text}};
    const keel_id id = keel_begin(task, values);
    const uint64_t now_ns = host->now_ns();
    keel_emit(job,
              &(keel_occurrence){
                  .size = sizeof(keel_occurrence), .begin_ns = now_ns, .end_ns = now_ns + 500},
              values);
    keel_end(task, id, NULL);
    return NULL;
}

const keel_plugin* keel_plugin_entry(void) {
    static const keel_plugin plugin = {KEEL_PLUGIN_HEAD, .name = NAME, KEEL_EVENTS(events),
                                       KEEL_OPTIONS(options), .start = start};
    return &plugin;
}
