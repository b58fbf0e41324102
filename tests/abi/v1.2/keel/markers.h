/* Markers let a program name its own phases, so that Keel's report and timeline can show them.
 *
 *     keel::ScopedRange range("solve");           // in C: keel_range_push, keel_range_pop
 *     keel_counter_set("residual", residual);
 *
 * This header works in C99, C++11 and later. There is nothing to link, and you may copy this one
 * file into a project. When the program runs without Keel, or with the markers plugin off, each
 * call costs a load and a branch. Define KEEL_NO_MARKERS to compile the calls away.
 *
 * Any thread may call any function, and Keel copies each name. A signal handler may only record a
 * mark, set a counter, and push and pop ranges of its own. */
#ifndef KEEL_MARKERS_H
#define KEEL_MARKERS_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(modernize-*): this is C */

#define KEEL_MARKERS_SERVICE "keel.markers/1"

/* The service that the markers plugin provides. Programs call the functions further down
 * instead. */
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
/* These references are weak because, before glibc 2.34, the functions are in libdl, which the
 * program may not have linked. */
static void* keel_weak_dlsym(void*, const char*) __attribute__((weakref("dlsym")));
static char* keel_weak_dlerror(void) __attribute__((weakref("dlerror")));

/* Returns the markers service, or NULL if the program runs without it. Only the first call
 * searches. */
static inline const keel_markers* keel_markers_table(void) {
    static const keel_markers* table;
    static int known;
    if (__builtin_expect(!__atomic_load_n(&known, __ATOMIC_ACQUIRE), 0)) {
        const void* (*find_service)(const char*) = 0;
        if (keel_weak_dlsym && keel_weak_dlerror) {
            /* The call goes through a pointer, because binding a function lazily at its first call
             * takes 3 KiB of stack. */
            void* (*volatile look_up)(void*, const char*) = keel_weak_dlsym;
            void* symbol = look_up(0 /* RTLD_DEFAULT */, "keel_find_service");
            /* clears the error, which the program would else see */
            if (!symbol) keel_weak_dlerror();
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

/* Records that something happened at this moment. */
static inline void keel_mark(const char* name) {
    const keel_markers* markers = keel_markers_table();
    if (markers) markers->mark(name);
}

/* Begins a range on the calling thread. Ranges nest, and the GPU work and OpenMP regions that the
 * thread starts meanwhile count towards them. */
static inline void keel_range_push(const char* name) {
    const keel_markers* markers = keel_markers_table();
    if (markers) markers->range_push(name);
}
/* Ends the innermost range that the calling thread has pushed. */
static inline void keel_range_pop(void) {
    const keel_markers* markers = keel_markers_table();
    if (markers) markers->range_pop();
}

/* Begins a range that may overlap others and end on another thread. Returns the value to pass to
 * keel_range_stop. */
static inline uint64_t keel_range_start(const char* name) {
    const keel_markers* markers = keel_markers_table();
    return markers ? markers->range_start(name) : 0;
}
/* Ends a range that keel_range_start began. */
static inline void keel_range_stop(uint64_t range) {
    const keel_markers* markers = keel_markers_table();
    if (markers) markers->range_stop(range);
}

/* Records the present value of a counter. A timeline draws one graph for each name. */
static inline void keel_counter_set(const char* name, double value) {
    const keel_markers* markers = keel_markers_table();
    if (markers) markers->counter_set(name, value);
}

/* Names the calling thread in the trace. */
static inline void keel_name_thread(const char* name) {
    const keel_markers* markers = keel_markers_table();
    if (markers) markers->name_thread(name);
}

/* Pauses recording for all threads of the process. Pauses do not nest: one keel_resume undoes any
 * number of them. */
static inline void keel_pause(void) {
    const keel_markers* markers = keel_markers_table();
    if (markers) markers->set_paused(1);
}
/* Resumes recording for all threads of the process. */
static inline void keel_resume(void) {
    const keel_markers* markers = keel_markers_table();
    if (markers) markers->set_paused(0);
}

/* NOLINTEND(modernize-*) */

#ifdef __cplusplus
}

namespace keel {

/* Pushes a range when it is constructed, and pops it when it is destroyed. */
class ScopedRange {
public:
    explicit ScopedRange(const char* name) { keel_range_push(name); }
    /* Takes std::string, or any other type that has c_str(). */
    template <class String, class = decltype(static_cast<const String*>(nullptr)->c_str())>
    explicit ScopedRange(const String& name) : ScopedRange(name.c_str()) {}
    ~ScopedRange() { keel_range_pop(); }
    ScopedRange(const ScopedRange&) = delete;
    ScopedRange& operator=(const ScopedRange&) = delete;
};

}  // namespace keel
#endif
#endif
