/* A program with one thread, whose own allocator counts on that, and never reuses memory. */
#include <errno.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "work.h"

enum { least_alignment = 16 };
static _Alignas(4096) char arena[4 << 20];
static size_t used;
static pthread_t owner;

static void require(int condition, const char* complaint) {
    if (!condition && write(STDERR_FILENO, complaint, strlen(complaint)) != 0) abort();
}

static void check_thread(void) {
    if (owner == 0) owner = pthread_self();
    require(owner == pthread_self(), "a second thread allocates\n");
}

static size_t* size_of(void* block) {
    require((uintptr_t)block - (uintptr_t)arena < used, "a block is another allocator's\n");
    return (size_t*)block - 1;
}

void* aligned_alloc(size_t alignment, size_t bytes) {
    check_thread();
    if (alignment < least_alignment) alignment = least_alignment;
    const size_t start = (used + sizeof bytes + alignment - 1) & -alignment;
    used = start + bytes + 1;
    require(used <= sizeof arena, "the arena is used up\n");
    *size_of(arena + start) = bytes;
    return arena + start;
}

void* memalign(size_t alignment, size_t bytes) { return aligned_alloc(alignment, bytes); }
void* malloc(size_t bytes) { return aligned_alloc(0, bytes); }
void* calloc(size_t count, size_t bytes) { return aligned_alloc(0, count * bytes); }

int posix_memalign(void** block, size_t alignment, size_t bytes) {
    *block = aligned_alloc(alignment, bytes);
    return 0;
}

void* realloc(void* block, size_t bytes) {
    void* moved = malloc(bytes);
    if (block != NULL) memcpy(moved, block, *size_of(block) < bytes ? *size_of(block) : bytes);
    return moved;
}

void free(void* block) {
    if (block == NULL) return;
    check_thread();
    *size_of(block) = 0;
}

int main(void) {
    make_marks(1);
    const size_t before = used;
    for (int round = 0; round < 40; ++round) {  // long enough for each of Keel's timers
        make_marks(5000);
        usleep(10000);
    }
    printf("%zu bytes were taken meanwhile\n", used - before);
}
