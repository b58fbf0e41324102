/* File I/O through POSIX and stdio. The shim records the calls; this declares their events. */
#include <keel/plugin.h>

#include "calls.h"
#include "paths.h"

static io_service service = {sizeof service, io_path_of, io_interned_path_of, io_forget};

/* wrapping.h gives the values in these orders. A schema may leave out the last of either part. */
#define AT_END KEEL_FIELD_AT_END
#define CALLER KEEL_FIELD("caller", KEEL_U64, .role = KEEL_ROLE_CODE)
#define PATH KEEL_FIELD("path", KEEL_TEXT)
#define INTERNED_PATH KEEL_FIELD("path", KEEL_STRING)
#define FLUSHED KEEL_FIELD("flushed", KEEL_BOOL, .flags = AT_END)
#define ASKED KEEL_FIELD("asked", KEEL_U64, .unit = "bytes", .flags = KEEL_FIELD_OPTIONAL)
#define ERROR KEEL_FIELD("errno", KEEL_U64, .flags = AT_END)
#define BYTES KEEL_FIELD("bytes", KEEL_U64, .unit = "bytes", .flags = AT_END | KEEL_FIELD_OPTIONAL)

static const keel_field opening[] = {CALLER, ERROR, KEEL_FIELD("path", KEEL_TEXT, .flags = AT_END)};
static const keel_field syncing[] = {CALLER, PATH, ERROR};
static const keel_field data[] = {CALLER, PATH, ASKED, ERROR, BYTES};
static const keel_field moving[] = {CALLER, PATH, ASKED, KEEL_FIELD("source", KEEL_TEXT),
                                    ERROR,  BYTES};
static const keel_field buffering[] = {CALLER, PATH, ASKED, ERROR, BYTES, FLUSHED};
static const keel_field interned_data[] = {CALLER, INTERNED_PATH, ASKED, ERROR, BYTES};
static const keel_field interned_buffering[] = {CALLER, INTERNED_PATH, ASKED,
                                                ERROR,  BYTES,         FLUSHED};

#define GROUP(group_kind, group_fields, means, stack_use, text)                  \
    .kind = (group_kind), FIELDS(group_fields), .meaning = KEEL_MEANING_##means, \
    .stack = KEEL_STACK_##stack_use, .help = (text)
#define OPEN GROUP("open", opening, SYSTEM_WAIT, ALWAYS, "A file is opened")
#define READ GROUP("read", data, SYSTEM_WAIT, ALWAYS, "One system call that reads")
#define WRITE GROUP("write", data, SYSTEM_WAIT, ALWAYS, "One system call that writes")
#define MOVE GROUP("transfer", moving, SYSTEM_WAIT, ALWAYS, "The kernel copies between two files")
#define SYNC GROUP("sync", syncing, SYSTEM_WAIT, ALWAYS, "A wait for the disk")
#define FOPEN GROUP("fopen", opening, SYSTEM_WAIT, ALWAYS, "A stream is opened")
/* Most of these calls only format and copy, so they do not count as waits. */
#define FREAD GROUP("fread", data, PLAIN, ALWAYS, "A read through a stream's buffer")
#define FGETC GROUP("fread", data, PLAIN, SPARINGLY, "A read through a stream's buffer")
#define FWRITE GROUP("fwrite", buffering, PLAIN, ALWAYS, "A write through a stream's buffer")
#define FPUTC GROUP("fwrite", buffering, PLAIN, SPARINGLY, "A write through a stream's buffer")
#define FFLUSH GROUP("fflush", data, SYSTEM_WAIT, ALWAYS, "A stream's buffer is written out")

#define SCHEMA(function, group)               \
    {.size = sizeof(keel_schema),             \
     .shape = KEEL_SHAPE_SPAN,                \
     .name = #function,                       \
     .handle = &service.TYPES[IO_##function], \
     group},

// clang-format off
static const keel_schema events[] = {
#define TYPES types
#define FIELDS(array) KEEL_FIELDS(array)
    IO_CALLS(SCHEMA)
#undef TYPES
#undef FIELDS
#define TYPES interned_types
#define FIELDS(array) KEEL_FIELDS(interned_##array)
    IO_DATA_CALLS(SCHEMA)
};
// clang-format on

static const char* start(const keel_host* host) {
    service.ticks = host->ticks;
    io_prepare_paths(host);
    return NULL;
}

const keel_plugin* keel_plugin_entry(void) {
    static const keel_service provides[] = {{IO_SERVICE, &service}, {NULL, NULL}};
    static const keel_plugin plugin = {
        KEEL_PLUGIN_HEAD,        .name = "io-tracer",
        .version = KEEL_VERSION, .help = "Opens, reads, writes and syncs, through POSIX and stdio",
        .prefix = "io",          KEEL_EVENTS(events),
        .provides = provides,    .shim = SHIM,
        .start = start};
    return &plugin;
}
