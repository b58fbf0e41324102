/* Measures how much of the calling thread's stack a statement uses. */
#ifndef STACK_USE_H
#define STACK_USE_H

#include <stddef.h>

enum { PAINTED_BYTES = 48 << 10, PAINT = 0xa5 };

/* Paints the stack below the caller; or, with `reads`, gives the depth to which the paint is gone.
 */
static __attribute__((noinline)) size_t visit_stack(int reads) {
    volatile unsigned char area[PAINTED_BYTES];
    size_t clean = 256; /* the caller's frame may have grown by a call's arguments */
    __asm__ volatile("" : : "r"(area) : "memory");
    if (reads)
        while (clean < PAINTED_BYTES && area[clean] == PAINT) ++clean;
    else
        for (size_t i = 0; i < PAINTED_BYTES; ++i) area[i] = PAINT;
    return PAINTED_BYTES - clean;
}

/* Raises `most` to the bytes that the statement used. */
#define MEASURE(most, ...)                   \
    do {                                     \
        visit_stack(0);                      \
        __VA_ARGS__;                         \
        const size_t used_ = visit_stack(1); \
        if (used_ > (most)) (most) = used_;  \
    } while (0)

#endif
