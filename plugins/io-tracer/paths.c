/* Events hold a path as text until it has proved busy: to intern it means a wait for the trace's
 * disk, which is too much for each of many small files. Keel reads the text while another thread
 * may be closing the descriptor, so a path is never changed or freed, and equal paths are stored
 * once. */
#include "paths.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    LONGEST_PATH = 1024, /* it is read onto the program's stack, which may be small */
    REGION_BYTES = 16 << 10,
    MOST_REGIONS = 1024,
    BUCKETS = 2048,
    REMEMBERED_DESCRIPTORS = 4096,
    USES_BEFORE_INTERNING = 4096,
    ADDRESS_BITS = 48
};

typedef struct path {
    struct path* next; /* in its bucket */
    _Atomic uint32_t uses;
    _Atomic uint32_t interned;
    char text[];
} path;

/* Its paths follow it. */
typedef struct region {
    _Atomic size_t used_bytes;
} region;

static const keel_host* host;
static _Atomic(region*) current_region;
static _Atomic unsigned region_count;
static _Atomic(path*) buckets[BUCKETS];
static path* further_files; /* for when there is no more room */

/* Each is 0, or a path's address below a tag, which tells the descriptors of this place apart. */
static _Atomic uint64_t descriptors[REMEMBERED_DESCRIPTORS];
/* A child of vfork shares that table, but not the descriptors. */
static pid_t owner;

static _Atomic uint64_t* place_of(unsigned fd) { return &descriptors[fd % REMEMBERED_DESCRIPTORS]; }
static uint64_t tag_of(unsigned fd) { return fd / REMEMBERED_DESCRIPTORS; }

static void take_over(void) { owner = getpid(); }

/* NULL if there is no more room. */
static path* allocate(size_t length) {
    const size_t bytes = (length / sizeof(path) + 2) * sizeof(path);
    for (;;) {
        region* last = current_region;
        if (last != NULL) {
            const size_t start = sizeof *last + atomic_fetch_add(&last->used_bytes, bytes);
            if (start + bytes <= REGION_BYTES) return (path*)((char*)last + start);
        }
        if (region_count >= MOST_REGIONS) return NULL;
        region* fresh =
            mmap(NULL, REGION_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (fresh == MAP_FAILED) return NULL;
        if (atomic_compare_exchange_strong(&current_region, &last, fresh))
            ++region_count;
        else
            munmap(fresh, REGION_BYTES);
    }
}

static path* stored(const char* text) {
    const size_t length = strlen(text);
    uint32_t hash = 0;
    for (size_t i = 0; i < length; ++i) hash = hash * 31 + (unsigned char)text[i];
    _Atomic(path*)* bucket = &buckets[hash % BUCKETS];
    for (path* known = *bucket; known != NULL; known = known->next)
        if (strcmp(known->text, text) == 0) return known;

    path* added = allocate(length);
    if (added == NULL) {
        static _Atomic bool was_said;
        if (!atomic_exchange(&was_said, true))
            host->note(host, "a process had no room for more paths, so its later files have none");
        return further_files;
    }
    memcpy(added->text, text, length + 1);
    added->next = *bucket;
    while (!atomic_compare_exchange_weak(bucket, &added->next, added)) {
    }
    return added;
}

/* NULL if the descriptor is not open, or there is no /proc. */
static path* ask_kernel(unsigned fd) {
    /* /proc/self/fd is empty once the main thread has ended. snprintf would take too much stack. */
    static const char folder[] = "/proc/thread-self/fd/";
    char link[sizeof folder + 10] = "";
    char* start = link + sizeof link - 1;
    do *--start = (char)('0' + fd % 10);
    while ((fd /= 10) != 0);
    start = memcpy(start - strlen(folder), folder, sizeof folder - 1);

    char text[LONGEST_PATH + 1];
    const ssize_t length = readlink(start, text, LONGEST_PATH);
    if (length <= 0) return NULL;
    text[length] = '\0';
    if (length == LONGEST_PATH) memset(text + length - 3, '.', 3);
    /* The kernel adds a number to each, as in "pipe:[81234]". */
    if (strncmp(text, "pipe:", 5) == 0) return stored("(pipes)");
    return stored(strncmp(text, "socket:", 7) == 0 ? "(sockets)" : text);
}

__attribute__((cold, noinline)) static path* look_up(unsigned fd) {
    const int program_errno = errno;
    path* found = ask_kernel(fd);
    if (found != NULL && getpid() == owner)
        *place_of(fd) = tag_of(fd) << ADDRESS_BITS | (uintptr_t)found;
    errno = program_errno;
    return found;
}

static path* path_of(unsigned fd) {
    const uint64_t known = atomic_load_explicit(place_of(fd), memory_order_acquire);
    return known != 0 && known >> ADDRESS_BITS == tag_of(fd)
               ? (path*)(uintptr_t)(known % ((uint64_t)1 << ADDRESS_BITS))
               : look_up(fd);
}

void io_prepare_paths(const keel_host* keel) {
    host = keel;
    further_files = stored("(further files)");
    take_over();
    pthread_atfork(NULL, NULL, take_over);
}

const char* io_path_of(int fd) {
    const path* found = path_of(fd);
    return found != NULL ? found->text : NULL;
}

keel_string io_interned_path_of(int fd) {
    path* found = path_of(fd);
    if (found == NULL) return 0;
    if (found->interned == 0 && ++found->uses == USES_BEFORE_INTERNING)
        found->interned = (uint32_t)host->intern(found->text);
    return found->interned;
}

void io_forget(unsigned first, unsigned last) {
    for (uint64_t fd = first; fd <= last && fd - first < REMEMBERED_DESCRIPTORS; ++fd)
        if (atomic_load_explicit(place_of(fd), memory_order_relaxed) != 0)
            atomic_store_explicit(place_of(fd), 0, memory_order_release);
}
