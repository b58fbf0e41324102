/* An allocator in the program, which aborts if it is given memory that is not its own. It counts
 * what Keel's GPU tracers take from it, from the C library's own, or from the system. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

static char arena[1 << 29];
static size_t used;
_Thread_local long* tracer_allocations; /* the count, or NULL */

static void count_for(const void* caller) {
    Dl_info info;
    if (tracer_allocations != NULL && dladdr(caller, &info) != 0 &&
        strstr(info.dli_fname, "/plugins/hsa-") != NULL)
        ++*tracer_allocations;
}

static void* take(size_t alignment, size_t bytes, const void* caller) {
    count_for(caller);
    if (alignment < 16) alignment = 16;
    const size_t at = __atomic_fetch_add(&used, bytes + 2 * alignment, __ATOMIC_RELAXED);
    if (at + bytes + 2 * alignment > sizeof arena) abort();
    size_t* block = (size_t*)(((uintptr_t)arena + at + 2 * alignment) & ~(alignment - 1));
    block[-1] = bytes;
    return block;
}

#define TAKE(alignment, bytes) take(alignment, bytes, __builtin_return_address(0))
#pragma GCC visibility push(default)

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
void free(void* block) {
    if (block != NULL && (uintptr_t)block - (uintptr_t)arena >= sizeof arena) abort();
}
void* malloc(size_t bytes) { return TAKE(0, bytes); }
void* calloc(size_t count, size_t bytes) { return TAKE(0, count * bytes); }
void* aligned_alloc(size_t alignment, size_t bytes) { return TAKE(alignment, bytes); }
int posix_memalign(void** block, size_t alignment, size_t bytes) {
    *block = TAKE(alignment, bytes);
    return 0;
}
void* realloc(void* block, size_t bytes) {
    const size_t old_bytes = block != NULL ? ((size_t*)block)[-1] : 0;
    void* moved = TAKE(0, bytes);
    if (block != NULL) memcpy(moved, block, old_bytes < bytes ? old_bytes : bytes);
    free(block);
    return moved;
}
/* The tracers' own heap grows by this. */
void* mmap(void* address, size_t bytes, int protection, int flags, int fd, off_t offset) {
    count_for(__builtin_return_address(0));
    void* (*next)(void*, size_t, int, int, int, off_t);
    *(void**)&next = dlsym(RTLD_NEXT, "mmap");
    return next(address, bytes, protection, flags, fd, offset);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

/* NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming) */
void* __libc_calloc(size_t count, size_t bytes);
void* __libc_malloc(size_t bytes) {
    count_for(__builtin_return_address(0));
    return __libc_calloc(1, bytes);
}
/* NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming) */
