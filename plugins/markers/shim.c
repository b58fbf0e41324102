/* Takes the place of roctx, old and new. Each call goes to the plugin and then, for the sake of
 * other tools, to the real library. Where there is none, it returns what that would have. */
#define _GNU_SOURCE
#include <base/loaded.h>
#include <keel/ext/process.h>
#include <stddef.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "roctx_link.h"

#pragma weak keel_find_service

/* A lookup's result is NULL before it, and this if it found nothing. */
#define ABSENT ((void*)1)

static void* find_plugin(const char* name) {
    return keel_find_service != NULL ? (void*)keel_find_service(name) : NULL;
}

typedef struct Lookup {
    const char* name;
    void* function;
} Lookup;

static void look_up(void* user) {
    static uintptr_t pinned;
    Lookup* lookup = user;
    lookup->function = keel_hidden_function(lookup->name, &pinned);
}

/* The loader needs more stack than the caller may have. */
__attribute__((cold)) static void* find_real(const char* name) {
    Lookup lookup = {name, NULL};
    const keel_process_service* process = find_plugin(KEEL_PROCESS_SERVICE);
    if (process != NULL && process->size > offsetof(keel_process_service, on_own_stack))
        process->on_own_stack(look_up, &lookup);
    else
        look_up(&lookup);
    return lookup.function;
}

static inline void* find_once(void** known, void* (*find)(const char*), const char* name) {
    void* found = __atomic_load_n(known, __ATOMIC_ACQUIRE);
    if (__builtin_expect(found == NULL, 0)) {
        found = find(name);
        __atomic_store_n(known, found != NULL ? found : ABSENT, __ATOMIC_RELEASE);
    }
    return found != ABSENT ? found : NULL;
}

static void* known_plugin;

/* Declares `keel`, the plugin, and `real`, the real library's function. Either may be NULL. */
#define FIND(function)                                                                  \
    static void* known;                                                                 \
    const keel_roctx* keel = find_once(&known_plugin, find_plugin, KEEL_ROCTX_SERVICE); \
    __typeof__(&(function)) real = find_once(&known, find_real, #function)

static _Thread_local int level __attribute__((tls_model("initial-exec")));

KEEL_EXPORT void roctxMarkA(const char* name) {
    FIND(roctxMarkA);
    if (keel != NULL) keel->markers->mark(name);
    if (real != NULL) real(name);
}

KEEL_EXPORT int roctxRangePushA(const char* name) {
    FIND(roctxRangePushA);
    if (keel != NULL) keel->markers->range_push(name);
    return real != NULL ? real(name) : level++;
}

KEEL_EXPORT int roctxRangePop(void) {
    FIND(roctxRangePop);
    if (keel != NULL) keel->markers->range_pop();
    if (real != NULL) return real();
    return level > 0 ? --level : -1;
}

KEEL_EXPORT uint64_t roctxRangeStartA(const char* name) {
    static uint64_t last;
    FIND(roctxRangeStartA);
    const uint64_t range =
        real != NULL ? real(name) : __atomic_add_fetch(&last, 1, __ATOMIC_RELAXED);
    if (keel != NULL) keel->range_start(range, name);
    return range;
}

KEEL_EXPORT void roctxRangeStop(uint64_t range) {
    FIND(roctxRangeStop);
    if (keel != NULL) keel->range_stop(range);
    if (real != NULL) real(range);
}

KEEL_EXPORT int roctxGetThreadId(uint64_t* tid) {
    if (tid == NULL) return -1;
    *tid = (uint64_t)syscall(SYS_gettid);
    return 0;
}

KEEL_EXPORT int roctxProfilerPause(uint64_t tid) {
    FIND(roctxProfilerPause);
    if (keel != NULL) keel->set_paused(tid, 1);
    return real != NULL ? real(tid) : 0;
}

KEEL_EXPORT int roctxProfilerResume(uint64_t tid) {
    FIND(roctxProfilerResume);
    if (keel != NULL) keel->set_paused(tid, 0);
    return real != NULL ? real(tid) : 0;
}

KEEL_EXPORT int roctxNameOsThread(const char* name) {
    FIND(roctxNameOsThread);
    if (keel != NULL) keel->markers->name_thread(name);
    return real != NULL ? real(name) : 0;
}

/* An hsa_agent_t is one 64-bit handle. */
KEEL_EXPORT int roctxNameHsaAgent(const char* name, const uint64_t* agent) {
    FIND(roctxNameHsaAgent);
    if (keel != NULL && agent != NULL) keel->name_object(KEEL_NAMED_AGENT, *agent, name);
    return real != NULL ? real(name, agent) : 0;
}

KEEL_EXPORT int roctxNameHipDevice(const char* name, int device) {
    FIND(roctxNameHipDevice);
    if (keel != NULL) keel->name_object(KEEL_NAMED_DEVICE, (uint64_t)device, name);
    return real != NULL ? real(name, device) : 0;
}

KEEL_EXPORT int roctxNameHipStream(const char* name, const void* stream) {
    FIND(roctxNameHipStream);
    if (keel != NULL) keel->name_object(KEEL_NAMED_STREAM, (uintptr_t)stream, name);
    return real != NULL ? real(name, stream) : 0;
}
