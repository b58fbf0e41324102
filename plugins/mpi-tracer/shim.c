/* Stands in front of MPI's C functions, under both their names. Every Fortran binding ends in one
 * or the other, and so does a PMPI tool that comes before us; one that comes after us is called
 * next. Only a thread's outermost call is recorded. */
#include <keel/shim.h>

#include "calls.h"
#include "probes.h"

/* MPI_ERR_OTHER of Open MPI, for a caller that found us in a process with no MPI. */
enum { NO_MPI = 16 };

/* The frame of the call that this thread is in. Unlike a flag, it recovers after an error handler
 * has thrown or jumped out of that call. */
static _Thread_local uintptr_t outer_frame __attribute__((tls_model("initial-exec")));

/* The search for the function that MPI_Init or MPI_Finalize hides. */
typedef struct lookup {
    const char* name;
    const void* caller;
    void* function;
    bool is_stand_in;
} lookup;

static __attribute__((noinline)) int forward(keel_mpi_call call, const char* name, void** known,
                                             keel_mpi_word* arguments) {
    void* function = keel_shim_next(known, name);
    if (function == NULL) return NO_MPI;
    const uintptr_t frame = (uintptr_t)__builtin_frame_address(0);
    const keel_mpi_service* keel = KEEL_SERVICE(keel_mpi_service, KEEL_MPI_SERVICE);
    if (keel == NULL || frame < outer_frame) return keel_mpi_invoke(function, arguments);
    outer_frame = frame;
    const int result = keel->trace(call, function, arguments);
    outer_frame = 0;
    return result;
}

/* Of several definitions, the one that the loader would have bound the caller to. */
static void choose_for_caller(lookup* search, const void* first) {
    search->function = dlsym(RTLD_NEXT, search->name);
    search->is_stand_in = search->function != NULL && dlsym(RTLD_NEXT, "PMPI_Init") == NULL;
    Dl_info info;
    void* library =
        dladdr(search->caller, &info) != 0 ? dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    if (library != NULL) {
        void* own = dlsym(library, search->name);
        /* It was bound before any later library became global. The program's scope holds us. */
        if (own != NULL && own != dlsym(RTLD_DEFAULT, search->name) &&
            (search->function == NULL || own == first)) {
            search->function = own;
            search->is_stand_in = dlsym(library, "PMPI_Init") == NULL;
        }
        dlclose(library);
    }
    dlerror(); /* the program's next dlerror() must not find ours */
}

/* Serial builds of solvers such as MUMPS bring a stand-in for MPI_Init and MPI_Finalize, and Python
 * may load one privately beside the real MPI. So these are looked up afresh for each caller; what
 * has no PMPI_Init is no MPI, and is not traced. */
static void find_for_caller(void* state) {
    lookup* search = state;
    const keel_search first = keel_find_function(search->name, (const void*)forward);
    if (first.function == NULL) return;
    if (keel_find_function(search->name, first.function).function != NULL) {
        choose_for_caller(search, first.function);
    } else {
        search->function = first.function;
        search->is_stand_in = keel_library_function(&first.library, "PMPI_Init") == NULL;
    }
    /* Pins MPI now: it is about to use the loader itself, so no error of the program's is lost. */
    if (!search->is_stand_in) keel_shim_bind("PMPI_Init");
}

static int forward_by_caller(keel_mpi_call call, const char* name, const void* caller,
                             keel_mpi_word* arguments) {
    lookup search = {.name = name, .caller = caller};
    keel_shim_slowly(find_for_caller, &search);
    return search.is_stand_in ? keel_mpi_invoke(search.function, arguments)
                              : forward(call, name, &search.function, arguments);
}

#define PARAMETERS_0 void
#define PARAMETERS_1 keel_mpi_word a1
#define PARAMETERS_2 PARAMETERS_1, keel_mpi_word a2
#define PARAMETERS_3 PARAMETERS_2, keel_mpi_word a3
#define PARAMETERS_4 PARAMETERS_3, keel_mpi_word a4
#define PARAMETERS_5 PARAMETERS_4, keel_mpi_word a5
#define PARAMETERS_6 PARAMETERS_5, keel_mpi_word a6
#define PARAMETERS_7 PARAMETERS_6, keel_mpi_word a7
#define PARAMETERS_8 PARAMETERS_7, keel_mpi_word a8
#define PARAMETERS_9 PARAMETERS_8, keel_mpi_word a9
#define PARAMETERS_10 PARAMETERS_9, keel_mpi_word a10
#define PARAMETERS_11 PARAMETERS_10, keel_mpi_word a11
#define PARAMETERS_12 PARAMETERS_11, keel_mpi_word a12
#define PARAMETERS_13 PARAMETERS_12, keel_mpi_word a13
#define ARGUMENTS_0 0
#define ARGUMENTS_1 a1
#define ARGUMENTS_2 ARGUMENTS_1, a2
#define ARGUMENTS_3 ARGUMENTS_2, a3
#define ARGUMENTS_4 ARGUMENTS_3, a4
#define ARGUMENTS_5 ARGUMENTS_4, a5
#define ARGUMENTS_6 ARGUMENTS_5, a6
#define ARGUMENTS_7 ARGUMENTS_6, a7
#define ARGUMENTS_8 ARGUMENTS_7, a8
#define ARGUMENTS_9 ARGUMENTS_8, a9
#define ARGUMENTS_10 ARGUMENTS_9, a10
#define ARGUMENTS_11 ARGUMENTS_10, a11
#define ARGUMENTS_12 ARGUMENTS_11, a12
#define ARGUMENTS_13 ARGUMENTS_12, a13

#define WRAPPER(symbol, call, count)                                                         \
    static int wrap_##symbol(PARAMETERS_##count) {                                           \
        static void* known;                                                                  \
        keel_mpi_word arguments[KEEL_MPI_MOST_ARGUMENTS] = {ARGUMENTS_##count};              \
        if ((call) <= KEEL_MPI_Finalize)                                                     \
            return forward_by_caller(call, #symbol, __builtin_return_address(0), arguments); \
        return forward(call, #symbol, &known, arguments);                                    \
    }                                                                                        \
    KEEL_EXPORT int symbol(PARAMETERS_##count) __attribute__((alias("wrap_" #symbol)));      \
    static void* resolve_##symbol(void) { return keel_mpi_resolve(#symbol, (void*)wrap_##symbol); }
#define WRAPPERS(name, count, letters, role)               \
    _Static_assert(sizeof(letters) == (count) + 1, #name); \
    WRAPPER(MPI_##name, KEEL_MPI_##name, count)            \
    WRAPPER(PMPI_##name, KEEL_MPI_##name, count)

KEEL_MPI_CALLS(WRAPPERS)

#define VISIT(name, count, letters, role)    \
    visit("MPI_" #name, resolve_MPI_##name); \
    visit("PMPI_" #name, resolve_PMPI_##name);

void keel_mpi_each_export(keel_mpi_visitor visit) { KEEL_MPI_CALLS(VISIT) }
