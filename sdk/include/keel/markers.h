/* Names the phases of a program for Keel. For C99 and C++11 on; there is nothing to link, and this
 * one file may be copied into a project. Without Keel, or with its markers plugin off, each call is
 * a load and a branch. Define KEEL_NO_MARKERS to compile them away.
 *
 *     keel::ScopedRange range("solve");           // in C: keel_range_push, keel_range_pop
 *     keel_counter_set("residual", residual);
 *
 * Any thread may call any function. A signal handler may only mark, set a counter, and push and pop
 * its own ranges. Names are copied. */
#ifndef KEEL_MARKERS_H
#define KEEL_MARKERS_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(modernize-*): this is C */

#define KEEL_MARKERS_SERVICE "keel.markers/1"

/* What the markers plugin provides; programs use the functions further down. */
typedef struct keel_markers {
    uint32_t size;
    void (*mark)(const char* name);
    void (*range_push)(const char* name);
    void (*range_pop)(void);
    uint64_t (*range_start)(const char* name);
    void (*range_stop)(uint64_t range);
    void (*counter_set)(const char* name, double value);
    void (*name_thread)(const char* name);
    void (*set_paused)(int paused);
} keel_markers;

#ifdef KEEL_NO_MARKERS
static inline const keel_markers* keel_markers_table(void) { return 0; }
#else
/* Weak, since before glibc 2.34 these are in a library that the program may not have linked. */
static void* keel_weak_dlsym(void*, const char*) __attribute__((weakref("dlsym")));
static char* keel_weak_dlerror(void) __attribute__((weakref("dlerror")));

/* NULL without Keel. */
static inline const keel_markers* keel_markers_table(void) {
    static const keel_markers* table;
    static int known;
    if (__builtin_expect(!__atomic_load_n(&known, __ATOMIC_ACQUIRE), 0)) {
        const void* (*find_service)(const char*) = 0;
        if (keel_weak_dlsym && keel_weak_dlerror) {
            /* Through a pointer, since binding a function at its first call takes 3 KiB of stack.
             */
            void* (*volatile look_up)(void*, const char*) = keel_weak_dlsym;
            void* symbol = look_up(0 /* RTLD_DEFAULT */, "keel_find_service");
            if (!symbol) keel_weak_dlerror(); /* or the program would find the message later */
            __builtin_memcpy(&find_service, &symbol, sizeof symbol);
        }
        if (find_service)
            __atomic_store_n(&table, (const keel_markers*)find_service(KEEL_MARKERS_SERVICE),
                             __ATOMIC_RELAXED);
        __atomic_store_n(&known, 1, __ATOMIC_RELEASE);
    }
    return __atomic_load_n(&table, __ATOMIC_RELAXED);
}
#endif

/* A moment. */
static inline void keel_mark(const char* name) {
    const keel_markers* markers = keel_markers_table();
    if (markers) markers->mark(name);
}

/* A range that nests on this thread. What the thread launches meanwhile counts towards it. */
static inline void keel_range_push(const char* name) {
    const keel_markers* markers = keel_markers_table();
    if (markers) markers->range_push(name);
}
static inline void keel_range_pop(void) {
    const keel_markers* markers = keel_markers_table();
    if (markers) markers->range_pop();
}

/* A range that may overlap others and end on another thread. */
static inline uint64_t keel_range_start(const char* name) {
    const keel_markers* markers = keel_markers_table();
    return markers ? markers->range_start(name) : 0;
}
static inline void keel_range_stop(uint64_t range) {
    const keel_markers* markers = keel_markers_table();
    if (markers) markers->range_stop(range);
}

/* A reading, drawn as a graph for each name. */
static inline void keel_counter_set(const char* name, double value) {
    const keel_markers* markers = keel_markers_table();
    if (markers) markers->counter_set(name, value);
}

/* Names the calling thread in the trace. */
static inline void keel_name_thread(const char* name) {
    const keel_markers* markers = keel_markers_table();
    if (markers) markers->name_thread(name);
}

/* For all threads. The calls do not nest. */
static inline void keel_pause(void) {
    const keel_markers* markers = keel_markers_table();
    if (markers) markers->set_paused(1);
}
static inline void keel_resume(void) {
    const keel_markers* markers = keel_markers_table();
    if (markers) markers->set_paused(0);
}

/* NOLINTEND(modernize-*) */

#ifdef __cplusplus
}

namespace keel {

/* A range that lasts as long as this object. */
class ScopedRange {
public:
    explicit ScopedRange(const char* name) { keel_range_push(name); }
    /* For std::string and its like. */
    template <class String, class = decltype(static_cast<const String*>(nullptr)->c_str())>
    explicit ScopedRange(const String& name) : ScopedRange(name.c_str()) {}
    ~ScopedRange() { keel_range_pop(); }
    ScopedRange(const ScopedRange&) = delete;
    ScopedRange& operator=(const ScopedRange&) = delete;
};

}  // namespace keel
#endif
#endif
