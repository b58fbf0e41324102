/* Times an event with a stack and one without, and libunwind, all from the same deep stack. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <execinfo.h>
#include <keel/plugin.h>
#include <stdio.h>
#include <time.h>

enum { native_frames = 30, calls = 100000, most_frames = 256 };

static const keel_type* types[2];
static const keel_schema events[] = {
    KEEL_SCHEMA("bare", KEEL_SHAPE_SPAN, .handle = &types[0]),
    KEEL_SCHEMA("call", KEEL_SHAPE_SPAN, .handle = &types[1], .stack = KEEL_STACK_ALWAYS)};
static const keel_plugin plugin = {KEEL_PLUGIN_HEAD, .name = "cost", KEEL_EVENTS(events)};

static double now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return 1e9 * (double)now.tv_sec + (double)now.tv_nsec;
}

static double span_ns(const keel_type* type) {
    const double start_ns = now_ns();
    for (int i = 0; i < calls; ++i) keel_end(type, keel_begin(type, NULL), NULL);
    return (now_ns() - start_ns) / calls;
}

static double libunwind_ns(void) {
    void* frames[most_frames];
    int (*unwind)(void**, int) =
        (int (*)(void**, int))dlsym(dlopen("libunwind.so.8", RTLD_NOW), "unw_backtrace");
    unwind(frames, most_frames);
    const double start_ns = now_ns();
    for (int i = 0; i < calls; ++i) unwind(frames, most_frames);
    return (now_ns() - start_ns) / calls;
}

/* Goes deeper until the stack has `native_frames`, the interpreter's included. */
__attribute__((noinline)) int measure(void) {
    void* frames[most_frames];
    const int depth = backtrace(frames, most_frames);
    if (depth < native_frames) return measure() + printf("%.0s", "");
    keel_attach(&plugin);
    span_ns(types[1]);
    const double bare_ns = span_ns(types[0]);
    return printf("result frames=%d events=%d stack_ns=%f libunwind_ns=%f\n", depth, 2 * calls,
                  span_ns(types[1]) - bare_ns, libunwind_ns());
}
