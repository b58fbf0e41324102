/* One plugin in C that can be wrong in many ways: the build picks one with IS_<variant>. */
#include <keel/plugin.h>
#include <stdio.h>

#ifndef IS_no_entry
static const keel_type* hello;
static const keel_field fields[] = {
    KEEL_FIELD("greeting", KEEL_TEXT, .flags = KEEL_FIELD_LABEL),
#ifdef IS_bad_schema
    KEEL_FIELD("greeting", KEEL_U64),
#else
    KEEL_FIELD("bytes", KEEL_U64, .unit = "bytes"),
#endif
};
static const keel_schema events[] = {
    KEEL_SCHEMA("hello", KEEL_SHAPE_INSTANT, KEEL_FIELDS(fields), .handle = &hello)};
static const keel_option options[] = {
    {sizeof(keel_option), KEEL_OPTION_TEXT, "greeting", "\"hi\"", "what to say", NULL},
    {sizeof(keel_option), KEEL_OPTION_SIZE, "amount", "\"1KiB\"", "how much", NULL}};

static const char* const gift = "a gift from " NAME;
static const keel_service provides[] = {{"test." NAME "/1", &gift}, {NULL, NULL}};
static const char* const needs[] = {
#if defined(IS_lonely)
    "test.giver/2",
#elif defined(IS_ping)
    "test.pong/1",
#elif defined(IS_pong)
    "test.ping/1",
#elif defined(IS_taker)
    "test.giver/1",
#endif
    NULL};
static const keel_variable environment[] = {{"TEST_SET_BY_" NAME, "yes", NULL}, {NULL, NULL, NULL}};

static const char* start(const keel_host* host) {
#ifdef IS_failing
    if (host) return "the widget is unplugged";
#endif
    const char* greeting = host->option(host, "greeting")->text;
    if (needs[0]) greeting = *(const char* const*)host->service(host, needs[0]);
    const keel_value values[] = {{.text = greeting},
                                 {.i64 = host->option(host, "amount")->integer}};
    keel_instant(hello, values);
    return NULL;
}

#ifdef IS_farewell
static void stop(const keel_host* host) { start(host); }
#endif

const keel_plugin* keel_plugin_entry(void) {
    static keel_plugin plugin = {
        KEEL_PLUGIN_HEAD,    .name = NAME,          .version = "2.5",
        KEEL_EVENTS(events), KEEL_OPTIONS(options), .provides = provides,
        .needs = needs,      .start = start,        .environment = environment};
#ifdef IS_newer_major
    plugin.interface_major = 7;
    plugin.interface_minor = 3;
#endif
#ifdef IS_farewell
    plugin.flags = KEEL_PLUGIN_STOP_LAST;
    plugin.stop = stop;
#endif
#ifdef IS_misnamed
    plugin.name = "other";
#endif
    return &plugin;
}
#endif
