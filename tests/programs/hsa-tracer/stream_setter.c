/* Plays the tracer of a runtime above HSA: the main thread works for stream 7 of device 1. */
#include <keel/ext/hsa_streams.h>

static const char* start(const keel_host* host) {
    const keel_hsa_streams* streams = host->service(host, KEEL_HSA_STREAMS_SERVICE);
    const keel_hsa_stream before = streams->exchange((keel_hsa_stream){.stream = 7, .device = 1});
    return before.stream == KEEL_NONE && before.device == KEEL_NONE ? NULL : "a stream was set";
}

static const char* const needs[] = {KEEL_HSA_STREAMS_SERVICE, NULL};
static const keel_plugin plugin = {KEEL_PLUGIN_HEAD, .name = "stream-setter", .version = "1",
                                   .needs = needs, .start = start};

const keel_plugin* keel_plugin_entry(void) { return &plugin; }
