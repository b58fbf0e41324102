/* The link between the shim and the plugin, which are built and installed together. */
#ifndef KEEL_MPI_TRACER_CALLS_H
#define KEEL_MPI_TRACER_CALLS_H

#include <stdint.h>

#include "functions.h"

/* NOLINTBEGIN(modernize-*): this is C */

#define KEEL_MPI_ENUMERATOR(name, count, letters, role) KEEL_MPI_##name,
typedef enum keel_mpi_call {
    KEEL_MPI_CALLS(KEEL_MPI_ENUMERATOR) KEEL_MPI_CALL_COUNT
} keel_mpi_call;

/* Each argument is an integer or a pointer, whichever MPI it is, so on 64-bit Linux it takes one
 * register or stack slot. The upper half of an int's word is undefined. */
typedef uintptr_t keel_mpi_word;
enum { KEEL_MPI_MOST_ARGUMENTS = 13 };

/* The function ignores the arguments that it does not have. */
static inline int keel_mpi_invoke(void* function, const keel_mpi_word* a) {
    typedef keel_mpi_word w;
    return ((int (*)(w, w, w, w, w, w, w, w, w, w, w, w, w))function)(
        a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11], a[12]);
}

#define KEEL_MPI_SERVICE "keel.mpi-tracer.calls/1"

typedef struct keel_mpi_service {
    uint32_t size;
    /* Invokes `function`, records it, and returns its result. May change `arguments`. */
    int (*trace)(keel_mpi_call, void* function, keel_mpi_word* arguments);
} keel_mpi_service;

/* NOLINTEND(modernize-*) */

#endif
