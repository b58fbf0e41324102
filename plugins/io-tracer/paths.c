/* Events hold their paths as text. To intern a path would make each open of a new file wait for the
 * trace's disk. Keel reads the text while another thread may be closing the descriptor, so a path
 * is never changed or freed, and equal paths are stored once. Nothing here takes a lock. */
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
    REGION_BYTES = 64 << 10,
    MOST_REGIONS = 256,
    BUCKETS = 8192,
    REMEMBERED_DESCRIPTORS = 4096,
    ADDRESS_BITS = 48
};

typedef struct path {
    const struct path* next; /* in its bucket */
    char text[];
} path;

/* Its paths follow it. */
typedef struct region {
    _Atomic size_t used_bytes;
} region;

static const keel_host* host;
static _Atomic(region*) current_region;
static _Atomic unsigned region_count;
static _Atomic(const path*) buckets[BUCKETS];

/* Each is 0, or a path's address below a tag, which tells the descriptors of this place apart. */
static _Atomic uint64_t descriptors[REMEMBERED_DESCRIPTORS];
/* A child of vfork shares that table, but not the descriptors. */
static pid_t owner;

static _Atomic uint64_t* place_of(unsigned fd) { return &descriptors[fd % REMEMBERED_DESCRIPTORS]; }
static uint64_t tag_of(unsigned fd) { return fd / REMEMBERED_DESCRIPTORS; }

static void take_over(void) { owner = getpid(); }

void io_prepare_paths(const keel_host* keel) {
    host = keel;
    take_over();
    pthread_atfork(NULL, NULL, take_over);
}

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

static const char* stored(const char* text, size_t length) {
    uint32_t hash = 0;
    for (size_t i = 0; i < length; ++i) hash = hash * 31 + (unsigned char)text[i];
    _Atomic(const path*)* bucket = &buckets[hash % BUCKETS];
    for (const path* known = *bucket; known != NULL; known = known->next)
        if (strcmp(known->text, text) == 0) return known->text;

    path* added = allocate(length);
    if (added == NULL) {
        static _Atomic bool was_said;
        if (!atomic_exchange(&was_said, true))
            host->note(host, "a process had no room for more paths, so its later files have none");
        return "(further files)";
    }
    memcpy(added->text, text, length + 1);
    added->next = *bucket;
    while (!atomic_compare_exchange_weak(bucket, &added->next, added)) {
    }
    return added->text;
}

/* NULL if the descriptor is not open, or there is no /proc. */
static const char* ask_kernel(unsigned fd) {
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
    return strncmp(text, "pipe:", 5) == 0     ? "(pipes)"
           : strncmp(text, "socket:", 7) == 0 ? "(sockets)"
                                              : stored(text, (size_t)length);
}

__attribute__((cold, noinline)) static const char* look_up(unsigned fd) {
    const int program_errno = errno;
    const char* text = ask_kernel(fd);
    if (text != NULL && getpid() == owner)
        *place_of(fd) = tag_of(fd) << ADDRESS_BITS | (uintptr_t)text;
    errno = program_errno;
    return text;
}

const char* io_path_of(int fd) {
    const uint64_t known = atomic_load_explicit(place_of(fd), memory_order_acquire);
    return known != 0 && known >> ADDRESS_BITS == tag_of(fd)
               ? (const char*)(uintptr_t)(known % ((uint64_t)1 << ADDRESS_BITS))
               : look_up(fd);
}

void io_forget(unsigned first, unsigned last) {
    for (uint64_t fd = first; fd <= last && fd - first < REMEMBERED_DESCRIPTORS; ++fd)
        if (atomic_load_explicit(place_of(fd), memory_order_relaxed) != 0)
            atomic_store_explicit(place_of(fd), 0, memory_order_release);
}
