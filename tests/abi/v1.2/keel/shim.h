/* Helpers for writing a shim. A shim is a library in LD_PRELOAD whose wrappers replace another
 * library's functions, so that a plugin can record the calls. Include this header first, in C or
 * C++, and build the shim with keel_add_shim. docs/shims.md is the guide.
 *
 *     KEEL_WRAPPER(int, fsync, (int fd)) {
 *         const my_calls* plugin = KEEL_SERVICE_FOR_CALL(my_calls, "acme.sync/1");
 *         const keel_id id = plugin ? keel_begin(plugin->sync, NULL) : 0;
 *         const int result = KEEL_NEXT(fsync)(fd);
 *         if (id) keel_end(plugin->sync, id, NULL);
 *         return result;
 *     }
 *
 * The macros work on any thread, without Keel, while Keel is starting, and in a signal handler.
 * They leave errno unchanged. Each searches at its first use, and costs a load and a branch
 * afterwards. New in interface 1.2. */
#ifndef KEEL_SHIM_H
#define KEEL_SHIM_H

#include <keel/weak_references.h>
/* That header must come first, because it defines _GNU_SOURCE. */
#include <keel/ext/process.h>
#include <keel/ext/shims.h>

#pragma weak keel_find_service

/* Begins the definition of a wrapper that is exported as `name`. In the source the function is
 * called keel_wrapper_NAME, so it does not clash with a header that declares, renames or inlines
 * the original. */
#define KEEL_WRAPPER(result, name, parameters)                        \
    KEEL_EXPORT result keel_wrapper_##name parameters __asm__(#name); \
    result keel_wrapper_##name parameters

/* Gives the original function that the wrapper `name` replaces. If no loaded library has that
 * function, it gives NULL and searches again at its next use. */
#define KEEL_NEXT(name) KEEL_REMEMBERED(__typeof__(&keel_wrapper_##name), keel_shim_next, #name)
/* As KEEL_NEXT, but it searches only once. Use it in a wrapper that also works without the
 * original. */
#define KEEL_NEXT_IF_ANY(name) \
    KEEL_REMEMBERED(__typeof__(&keel_wrapper_##name), keel_shim_next_if_any, #name)

/* Gives the service `name` as a `const type*`, or NULL if its plugin is not running. The first use
 * starts Keel, if Keel's constructor has not run yet. */
#define KEEL_SERVICE(type, name) KEEL_REMEMBERED(const type*, keel_shim_service, name)
/* As KEEL_SERVICE, but it also gives NULL if Keel or a plugin called the wrapper. It must stand
 * directly in the wrapper's body. Use this one to wrap the C library, which Keel itself calls. */
#define KEEL_SERVICE_FOR_CALL(type, name) \
    (keel_shim_is_own_call(__builtin_return_address(0)) ? NULL : KEEL_SERVICE(type, name))

/* Calls `find` with a static variable in which this one use of the macro caches its result. */
#define KEEL_REMEMBERED(type, find, name) \
    __extension__({                       \
        static void* keel_known;          \
        (type) find(&keel_known, name);   \
    })

/* NOLINTBEGIN(modernize-*,misc-definitions-in-headers): this is C */

#ifdef __cplusplus
extern "C" {
#endif

/* Keel recognises a shim by this symbol, and leaves the shim's frames out of the program's
 * stacks. */
KEEL_EXPORT __attribute__((weak)) void keel_shim_marker(void) {}

/* This is set during a search, because the search may itself call a function that the shim
 * wraps. */
static __thread int keel_shim_is_searching __attribute__((tls_model("initial-exec"), unused));

/* The value that is cached when a search finds nothing. */
#define KEEL_SHIM_ABSENT ((void*)1)

/* Calls `body` on one of Keel's stacks, or directly if Keel is not there. The loader's functions
 * may need more stack than the program's thread has. */
__attribute__((cold, noinline, unused)) static void keel_shim_slowly(void (*body)(void*),
                                                                     void* user) {
    const int program_errno = errno;
    const keel_process_service* process = NULL;
    if (keel_find_service != NULL && !keel_shim_is_searching) {
        keel_shim_is_searching = 1;
        process = (const keel_process_service*)keel_find_service(KEEL_PROCESS_SERVICE);
        if (process != NULL) process->on_own_stack(body, user);
        keel_shim_is_searching = 0;
    }
    if (process == NULL) body(user);
    errno = program_errno;
}

static inline void keel_shim_search(void* state) {
    static uintptr_t pinned;
    keel_search* search = (keel_search*)state;
    *search = keel_find_function(search->name, &pinned);
    /* dlopen keeps the library from being unloaded, but it also clears the error that the program's
     * dlerror() would give. So it is called only once, and only for a library that could be
     * unloaded. */
    if (search->function != NULL &&
        __atomic_exchange_n(&pinned, search->library.begin, __ATOMIC_RELAXED) !=
            search->library.begin &&
        !keel_library_came_with_program(search->library))
        (void)dlopen(search->library.path, RTLD_LAZY | RTLD_NOLOAD);
}

/* Returns the original function of this name, or NULL. Unlike dlsym with RTLD_NEXT, it finds
 * libraries that were opened with RTLD_LOCAL, as Python opens them. The library then stays loaded
 * until the process ends, so the caller may keep the address. */
__attribute__((cold, noinline, unused)) static void* keel_shim_bind(const char* name) {
    keel_search search;
    search.name = name;
    keel_shim_slowly(keel_shim_search, &search);
    return search.function;
}

/* The next functions implement the macros. Call them directly in a shim that generates its wrappers
 * from a table. `known` points to the shim's own cache for one name, which starts as NULL. */
static inline void* keel_shim_next(void** known, const char* name) {
    void* function = __atomic_load_n(known, __ATOMIC_ACQUIRE);
    if (__builtin_expect(function == NULL, 0)) {
        function = keel_shim_bind(name);
        __atomic_store_n(known, function, __ATOMIC_RELEASE);
    }
    return function;
}

static inline void* keel_shim_next_if_any(void** known, const char* name) {
    void* function = keel_shim_next(known, name);
    if (function == NULL) __atomic_store_n(known, KEEL_SHIM_ABSENT, __ATOMIC_RELEASE);
    return function != KEEL_SHIM_ABSENT ? function : NULL;
}

/* A service that is missing while Keel is starting may still appear, so that result is not
 * cached. */
__attribute__((cold, noinline, unused)) static void* keel_shim_find_service(void** known,
                                                                            const char* name) {
    static __thread int is_asking __attribute__((tls_model("initial-exec")));
    void* table = NULL;
    if (keel_find_service != NULL) {
        if (is_asking) return NULL;
        is_asking = 1;
        const int has_started = keel_find_service(KEEL_SHIMS_SERVICE) != NULL;
        table = (void*)keel_find_service(name);
        is_asking = 0;
        if (table == NULL && !has_started) return NULL;
    }
    __atomic_store_n(known, table != NULL ? table : KEEL_SHIM_ABSENT, __ATOMIC_RELEASE);
    return table;
}

static inline const void* keel_shim_service(void** known, const char* name) {
    const void* table = __atomic_load_n(known, __ATOMIC_ACQUIRE);
    if (__builtin_expect(table == NULL, 0)) return keel_shim_find_service(known, name);
    return table != KEEL_SHIM_ABSENT ? table : NULL;
}

/* Returns nonzero if Keel or a plugin made the call that returns to this address. It also does so
 * while Keel is starting, and without Keel, since nothing can be recorded then. */
static inline int keel_shim_is_own_call(const void* return_address) {
    static void* known;
    const keel_shims* shims = (const keel_shims*)keel_shim_service(&known, KEEL_SHIMS_SERVICE);
    return shims == NULL || shims->is_own_call(return_address);
}

#ifdef __cplusplus
}
#endif

/* NOLINTEND(modernize-*,misc-definitions-in-headers) */

#endif
