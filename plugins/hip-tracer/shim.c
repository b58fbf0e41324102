/* What the wrappers of wrappers.S call: it finds HIP's function and the plugin, at each function's
 * first call. */
#include <keel/shim.h>

#include "shim_link.h"

KEEL_EXPORT void keel_hip_shim_marker(void) {}

#pragma GCC visibility push(hidden)

_Static_assert(sizeof(keel_hip_slot) == 40 && offsetof(keel_hip_call, frame_pointer) == 112,
               "wrappers.S has these numbers");

extern keel_hip_slot keel_hip_slots[];
extern const char keel_hip_return[];

#define HIP(name, signature) #name "\0" signature "\0"
static const char table[] =
#include "functions.inc"
    ;

static const keel_hip_calls* plugin;

__attribute__((constructor)) static void hide_from_probes(void) {
    keel_clear_weak_references(table);
}

static const char* after(const char* text) { return text + strlen(text) + 1; }

/* For code that reaches a wrapper although HIP, or this function of it, is missing. */
enum { hip_error_no_device = 100, hip_error_not_supported = 801 };
static int no_device(void) { return hip_error_no_device; }
static int not_supported(void) { return hip_error_not_supported; }
static const char* no_text(void) { return "HIP is not loaded"; }

static void* stand_in(const char* signature) {
    if (strstr(signature, "-> text") != NULL) return (void*)no_text;
    return keel_find_function("hipInit", table).function != NULL ? (void*)not_supported
                                                                 : (void*)no_device;
}

/* Leaves the slot as it is if HIP is missing, since it may yet be loaded. */
static void* bind_slot(keel_hip_slot* slot) {
    static const keel_hip_shim shim = {table, keel_hip_return};
    static const uint32_t shut = 0;
    const char* entry = table;
    for (const keel_hip_slot* each = keel_hip_slots; each != slot; ++each)
        entry = after(after(entry));
    void* next = keel_shim_bind(entry);
    if (next == NULL) return stand_in(after(entry));

    const keel_hip_calls* calls = KEEL_SERVICE(keel_hip_calls, KEEL_HIP_SERVICE);
    const uint32_t* gates[KEEL_HIP_GATES] = {&shut, &shut, &shut};
    if (calls != NULL) {
        __atomic_store_n(&plugin, calls, __ATOMIC_RELAXED);
        calls->bind(&shim, slot, entry, gates);
    }
    __atomic_store_n(&slot->next, next, __ATOMIC_RELAXED);
    for (int i = KEEL_HIP_GATES; i-- > 0;)
        __atomic_store_n(&slot->gates[i], gates[i], __ATOMIC_RELEASE);
    return next;
}

static void bind_call(void* user) {
    keel_hip_call* call = user;
    call->next = bind_slot(call->slot);
}

int keel_hip_enter(keel_hip_call* call) {
    keel_hip_slot* slot = call->slot;
    if (__builtin_expect(__atomic_load_n(slot->gates, __ATOMIC_ACQUIRE) == NULL, 0)) {
        keel_shim_slowly(bind_call, call);
        if (__atomic_load_n(slot->gates, __ATOMIC_ACQUIRE) == NULL ||
            __atomic_load_n(&slot->function, __ATOMIC_ACQUIRE) == NULL)
            return KEEL_HIP_PASS;
    }
    call->next = __atomic_load_n(&slot->next, __ATOMIC_RELAXED);
    return __atomic_load_n(&plugin, __ATOMIC_RELAXED)->enter(call);
}

void keel_hip_leave(keel_hip_call* call) {
    __atomic_load_n(&plugin, __ATOMIC_RELAXED)->leave(call);
}
