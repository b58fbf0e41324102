/* A plugin and, with IS_SHIM, its shim. The shim does without keel/shim.h and has no guard against
 * re-entry, so it records every call that reaches it, Keel's own among them. */
#include <dlfcn.h>
#include <keel/ext/process.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/types.h>

typedef struct table {
    uint32_t size;
    const keel_type* call;
} table;

#ifdef IS_SHIM
#pragma weak keel_find_service

#define WRAP(type, name, bytes, parameters, arguments)                                          \
    KEEL_EXPORT type wrap_##name parameters __asm__(#name);                                     \
    type wrap_##name parameters {                                                               \
        static __typeof__(&wrap_##name) real;                                                   \
        if (real == NULL) real = dlsym(RTLD_NEXT, #name);                                       \
        const table* plugin = keel_find_service ? keel_find_service("careless/1") : NULL;       \
        const keel_id id = plugin ? keel_begin(plugin->call, &(keel_value){.text = #name}) : 0; \
        type result = real arguments;                                                           \
        if (id != 0) keel_end(plugin->call, id, &(keel_value){.u64 = bytes});                   \
        return result;                                                                          \
    }
WRAP(int, open, KEEL_NONE, (const char* path, int flags, int mode), (path, flags, mode))
WRAP(int, mkdir, KEEL_NONE, (const char* path, int mode), (path, mode))
WRAP(int, unlink, KEEL_NONE, (const char* path), (path))
WRAP(int, statfs, KEEL_NONE, (const char* path, void* status), (path, status))
WRAP(FILE*, fopen, KEEL_NONE, (const char* path, const char* mode), (path, mode))
WRAP(ssize_t, read, result, (int fd, void* to, size_t size), (fd, to, size))
WRAP(ssize_t, write, result, (int fd, const void* from, size_t size), (fd, from, size))

#else
static table calls = {sizeof calls};
static const keel_field fields[] = {
    KEEL_FIELD("function", KEEL_TEXT, .flags = KEEL_FIELD_LABEL),
    KEEL_FIELD("bytes", KEEL_U64, .flags = KEEL_FIELD_AT_END | KEEL_FIELD_OPTIONAL)};
static const keel_schema events[] = {
    KEEL_SCHEMA("call", KEEL_SHAPE_SPAN, KEEL_FIELDS(fields), .handle = &calls.call)};

/* A plugin that uses a file in each function that Keel calls, and records that it did. */
static const keel_type* used;
static const keel_schema uses[] = {KEEL_SCHEMA("used", KEEL_SHAPE_INSTANT, .handle = &used)};

static void use_file(void* user) {
    (void)user;
    FILE* file = fopen("/dev/null", "r");
    if (file != NULL && fclose(file) == 0) keel_instant(used, NULL);
}
static void use_file_for(const keel_host* host) { use_file((void*)host); }
static const char* start_reading(const keel_host* host) {
    const keel_process_service* process = host->service(host, KEEL_PROCESS_SERVICE);
    process->every(host, 1000000, use_file, NULL);
    process->on_own_stack(use_file, NULL);
    use_file(NULL);
    return NULL;
}

const keel_plugin* keel_plugin_entry(void) {
    static const keel_service provides[] = {{"careless/1", &calls}, {NULL, NULL}};
    static const char* const wants[] = {"careless/1", NULL};
    static const keel_plugin plugins[] = {
        {KEEL_PLUGIN_HEAD, .name = "careless", KEEL_EVENTS(events), .provides = provides,
         .shim = "shims/libcareless-shim.so"},
        {KEEL_PLUGIN_HEAD, .name = "file-user", KEEL_EVENTS(uses), .wants = wants,
         .start = start_reading, .trace_opened = use_file_for, .stop = use_file_for}};
    return &plugins[PLUGIN];
}
#endif
