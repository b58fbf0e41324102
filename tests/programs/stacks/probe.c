/* A library that records an event with a stack, and prints what glibc's backtrace says of it. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <execinfo.h>
#include <keel/plugin.h>
#include <link.h>
#include <stdio.h>

static const keel_type* mark;
static const keel_field fields[] = {KEEL_FIELD("name", KEEL_TEXT, .flags = KEEL_FIELD_LABEL)};
static const keel_schema events[] = {KEEL_SCHEMA("mark", KEEL_SHAPE_INSTANT, KEEL_FIELDS(fields),
                                                 .handle = &mark, .stack = KEEL_STACK_ALWAYS)};
static const keel_plugin plugin = {KEEL_PLUGIN_HEAD, .name = "probe", KEEL_EVENTS(events)};

__attribute__((constructor)) static void attach(void) { keel_attach(&plugin); }

/* It does not end in a call, so that it has a frame. */
__attribute__((noinline)) int probe(const char* name) {
    const keel_value value = {.text = name};
    return keel_instant(mark, &value) != 0;
}

/* Prints the name, and the offset of each return address from this function's caller on. */
int probe_and_print(const char* name) {
    void* frames[200];
    const int count = backtrace(frames, 200);
    printf("%s", name);
    for (int i = 1; i < count; ++i) {
        Dl_info info;
        struct link_map* library = NULL;
        if (dladdr1((char*)frames[i] - 1, &info, (void**)&library, RTLD_DL_LINKMAP) != 0)
            printf(" %lu", (unsigned long)frames[i] - library->l_addr);
    }
    return probe(name) + printf("\n");
}
