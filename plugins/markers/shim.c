/* Takes the place of roctx, old and new. Each call goes to the plugin and then, for the sake of
 * other tools, to the real library. Where there is none, it returns what that would have. */
#include <keel/shim.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "roctx_link.h"

/* Declares `keel`, the plugin, and `real`, the real library's function. Either may be NULL. */
#define FIND(function)                                                     \
    const keel_roctx* keel = KEEL_SERVICE(keel_roctx, KEEL_ROCTX_SERVICE); \
    __typeof__(&keel_wrapper_##function) real = KEEL_NEXT_IF_ANY(function)

static _Thread_local int level __attribute__((tls_model("initial-exec")));

KEEL_WRAPPER(void, roctxMarkA, (const char* name)) {
    FIND(roctxMarkA);
    if (keel != NULL) keel->markers->mark(name);
    if (real != NULL) real(name);
}

KEEL_WRAPPER(int, roctxRangePushA, (const char* name)) {
    FIND(roctxRangePushA);
    if (keel != NULL) keel->markers->range_push(name);
    return real != NULL ? real(name) : level++;
}

KEEL_WRAPPER(int, roctxRangePop, (void)) {
    FIND(roctxRangePop);
    if (keel != NULL) keel->markers->range_pop();
    if (real != NULL) return real();
    return level > 0 ? --level : -1;
}

KEEL_WRAPPER(uint64_t, roctxRangeStartA, (const char* name)) {
    static uint64_t last;
    FIND(roctxRangeStartA);
    const uint64_t range =
        real != NULL ? real(name) : __atomic_add_fetch(&last, 1, __ATOMIC_RELAXED);
    if (keel != NULL) keel->range_start(range, name);
    return range;
}

KEEL_WRAPPER(void, roctxRangeStop, (uint64_t range)) {
    FIND(roctxRangeStop);
    if (keel != NULL) keel->range_stop(range);
    if (real != NULL) real(range);
}

KEEL_WRAPPER(int, roctxGetThreadId, (uint64_t* tid)) {
    if (tid == NULL) return -1;
    *tid = (uint64_t)syscall(SYS_gettid);
    return 0;
}

KEEL_WRAPPER(int, roctxProfilerPause, (uint64_t tid)) {
    FIND(roctxProfilerPause);
    if (keel != NULL) keel->set_paused(tid, 1);
    return real != NULL ? real(tid) : 0;
}

KEEL_WRAPPER(int, roctxProfilerResume, (uint64_t tid)) {
    FIND(roctxProfilerResume);
    if (keel != NULL) keel->set_paused(tid, 0);
    return real != NULL ? real(tid) : 0;
}

KEEL_WRAPPER(int, roctxNameOsThread, (const char* name)) {
    FIND(roctxNameOsThread);
    if (keel != NULL) keel->markers->name_thread(name);
    return real != NULL ? real(name) : 0;
}

/* An hsa_agent_t is one 64-bit handle. */
KEEL_WRAPPER(int, roctxNameHsaAgent, (const char* name, const uint64_t* agent)) {
    FIND(roctxNameHsaAgent);
    if (keel != NULL && agent != NULL) keel->name_object(KEEL_NAMED_AGENT, *agent, name);
    return real != NULL ? real(name, agent) : 0;
}

KEEL_WRAPPER(int, roctxNameHipDevice, (const char* name, int device)) {
    FIND(roctxNameHipDevice);
    if (keel != NULL) keel->name_object(KEEL_NAMED_DEVICE, (uint64_t)device, name);
    return real != NULL ? real(name, device) : 0;
}

KEEL_WRAPPER(int, roctxNameHipStream, (const char* name, const void* stream)) {
    FIND(roctxNameHipStream);
    if (keel != NULL) keel->name_object(KEEL_NAMED_STREAM, (uintptr_t)stream, name);
    return real != NULL ? real(name, stream) : 0;
}
