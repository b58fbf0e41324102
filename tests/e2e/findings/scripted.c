/* Records the kernels that the file in its option lists, one after another: "NANOSECONDS NAME". */
#include <keel/plugin.h>
#include <stdio.h>

static const keel_type* kernel;
static const keel_field fields[] = {
    KEEL_FIELD("kernel", KEEL_TEXT, .flags = KEEL_FIELD_LABEL),
    KEEL_FIELD("agent", KEEL_U64, .role = KEEL_ROLE_AGENT, .flags = KEEL_FIELD_TRACK)};
static const keel_schema events[] = {
    KEEL_SCHEMA("kernel", KEEL_SHAPE_ASYNC, KEEL_FIELDS(fields), .handle = &kernel)};
static const keel_option options[] = {
    {sizeof(keel_option), KEEL_OPTION_PATH, "script", "\"\"", "", NULL}};

static const char* start(const keel_host* host) {
    FILE* script = fopen(host->option(host, "script")->text, "r");
    if (script == NULL) return "no script";
    keel_occurrence span = {.size = sizeof span, .end_ns = host->now_ns()};
    char name[2000];
    for (uint64_t ns = 0; fscanf(script, "%lu %1999[^\n]", &ns, name) == 2;) {
        span.begin_ns = span.end_ns;
        span.end_ns += ns;
        keel_emit(kernel, &span, (keel_value[]){{.text = name}, {.u64 = 7}});
    }
    fclose(script);
    return NULL;
}

const keel_plugin* keel_plugin_entry(void) {
    static const keel_plugin plugin = {KEEL_PLUGIN_HEAD, .name = "scripted", KEEL_EVENTS(events),
                                       KEEL_OPTIONS(options), .start = start};
    return &plugin;
}
