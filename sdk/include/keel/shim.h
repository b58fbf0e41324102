/* For a shim: the library in LD_PRELOAD that takes the place of another's functions on behalf of a
 * plugin. Include this first, in C or C++, and build with keel_add_shim. docs/shims.md is the
 * guide.
 *
 *     KEEL_WRAPPER(int, fsync, (int fd)) {
 *         const my_calls* plugin = KEEL_SERVICE_FOR_CALL(my_calls, "acme.sync/1");
 *         const keel_id id = plugin ? keel_begin(plugin->sync, NULL) : 0;
 *         const int result = KEEL_NEXT(fsync)(fd);
 *         if (id) keel_end(plugin->sync, id, NULL);
 *         return result;
 *     }
 *
 * All of it works without Keel, while Keel starts, and in a signal handler, and keeps errno. Each
 * macro searches at its first use, and is a load and a branch afterwards. New in interface 1.2. */
#ifndef KEEL_SHIM_H
#define KEEL_SHIM_H

#include <keel/weak_references.h>
/* That comes first, since it asks for the GNU extensions. */
#include <keel/ext/process.h>
#include <keel/ext/shims.h>

#pragma weak keel_find_service

/* Begins the definition of the exported function `name`. Its name in the source is
 * keel_wrapper_NAME, so it does not matter how a header declares, renames or inlines the original.
 */
#define KEEL_WRAPPER(result, name, parameters)                        \
    KEEL_EXPORT result keel_wrapper_##name parameters __asm__(#name); \
    result keel_wrapper_##name parameters

/* The function that the wrapper `name` hides. It is NULL while no library has it, and each use then
 * searches again. */
#define KEEL_NEXT(name) KEEL_REMEMBERED(__typeof__(&keel_wrapper_##name), keel_shim_next, #name)
/* The same for a wrapper that also works alone: after one vain search it stays NULL. */
#define KEEL_NEXT_IF_ANY(name) \
    KEEL_REMEMBERED(__typeof__(&keel_wrapper_##name), keel_shim_next_if_any, #name)

/* The `const type*` that a plugin provides as this service, or NULL if the plugin is not running.
 * The first use starts Keel, if its constructor has not run yet. */
#define KEEL_SERVICE(type, name) KEEL_REMEMBERED(const type*, keel_shim_service, name)
/* The same in the body of a wrapper, but also NULL if Keel or a plugin has called that wrapper.
 * Use this one to wrap the C library. */
#define KEEL_SERVICE_FOR_CALL(type, name) \
    (keel_shim_is_own_call(__builtin_return_address(0)) ? NULL : KEEL_SERVICE(type, name))

#define KEEL_REMEMBERED(type, find, name) \
    __extension__({                       \
        static void* keel_known;          \
        (type) find(&keel_known, name);   \
    })

/* NOLINTBEGIN(modernize-*,misc-definitions-in-headers): this is C */

#ifdef __cplusplus
extern "C" {
#endif

/* By this export Keel knows a shim, and leaves its frames out of the program's stacks. */
KEEL_EXPORT __attribute__((weak)) void keel_shim_marker(void) {}

/* Set during a search, which may itself call a function that the shim wraps. */
static __thread int keel_shim_is_searching __attribute__((tls_model("initial-exec"), unused));

/* What is remembered of a search that found nothing. */
#define KEEL_SHIM_ABSENT ((void*)1)

/* Calls `body` on a stack of Keel's, if Keel is there: the loader's functions need more than the
 * program's thread may have. */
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
    /* To pin a library clears the error that the program's dlerror() would give, so it is done
     * only where the library could go away, and once. */
    if (search->function != NULL &&
        __atomic_exchange_n(&pinned, search->library.begin, __ATOMIC_RELAXED) !=
            search->library.begin &&
        !keel_library_came_with_program(search->library))
        (void)dlopen(search->library.path, RTLD_LAZY | RTLD_NOLOAD);
}

/* The function of this name that the shim hides, or NULL. Unlike dlsym with RTLD_NEXT, it finds
 * libraries that were opened with RTLD_LOCAL, as Python opens them. The library then stays loaded
 * for good, so the address may be kept. */
__attribute__((cold, noinline, unused)) static void* keel_shim_bind(const char* name) {
    keel_search search;
    search.name = name;
    keel_shim_slowly(keel_shim_search, &search);
    return search.function;
}

/* The functions behind the macros, for a shim that makes its wrappers from a table. `known` is a
 * variable of the shim's, which is NULL at first. */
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

/* While Keel starts, a plugin that is missing may yet come, so nothing is remembered then. */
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

/* Also true while Keel starts, and without Keel. */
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
