#include "paths.h"

#include <keel/ext/process.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* Keel keeps each path in the program's memory for good, so their number has a limit. */
enum { MOST_PATHS = 50000, REMEMBERED_DESCRIPTORS = 4096 };

static const keel_host* host;
static const keel_process_service* process;

/* A descriptor in the high half and its path in the low, or 0. Numbers that are far apart share a
 * place, and each then looks its path up again. */
static _Atomic uint64_t paths[REMEMBERED_DESCRIPTORS];
static _Atomic uint32_t path_count;
static _Atomic keel_string newest_path;
/* A child of vfork shares `paths`, but not the descriptors. */
static pid_t owner;

static _Atomic uint64_t* place_of(unsigned fd) { return &paths[fd % REMEMBERED_DESCRIPTORS]; }

static void take_over(void) { owner = getpid(); }

void io_prepare_paths(const keel_host* keel) {
    host = keel;
    process = keel->service(keel, KEEL_PROCESS_SERVICE);
    take_over();
    pthread_atfork(NULL, NULL, take_over);
}

static keel_string stored(const char* text) {
    if (path_count >= MOST_PATHS) {
        host->note(host, "a process used 50,000 paths, and files that it opened later have none");
        return host->intern("(further files)");
    }
    const keel_string handle = host->intern(text);
    if (handle > newest_path) {
        newest_path = handle;
        ++path_count;
    }
    return handle;
}

typedef struct lookup {
    int fd;
    const char* text;
    keel_string path;
} lookup;

static void store_text(void* state) {
    lookup* wanted = state;
    wanted->path = stored(wanted->text);
}

static void ask_kernel(void* state) {
    lookup* wanted = state;
    char link[48];
    char text[PATH_MAX];
    /* /proc/self/fd is empty once the main thread has ended. */
    snprintf(link, sizeof link, "/proc/thread-self/fd/%d", wanted->fd);
    const ssize_t length = readlink(link, text, sizeof text - 1);
    if (length <= 0) { /* it is not open, or there is no /proc */
        snprintf(text, sizeof text, "(descriptor %d)", wanted->fd);
        wanted->path = stored(text);
        return;
    }
    text[length] = '\0';
    /* The kernel adds a number to each, as in "pipe:[81234]". */
    wanted->path = strncmp(text, "pipe:", 5) == 0     ? host->intern("(pipes)")
                   : strncmp(text, "socket:", 7) == 0 ? host->intern("(sockets)")
                                                      : stored(text);
    if (getpid() == owner) *place_of(wanted->fd) = (uint64_t)wanted->fd << 32 | wanted->path;
}

keel_string io_path_of(int fd) {
    const uint64_t known = atomic_load_explicit(place_of(fd), memory_order_acquire);
    if (known != 0 && known >> 32 == (uint64_t)fd) return (uint32_t)known;
    lookup wanted = {.fd = fd};
    process->on_own_stack(ask_kernel, &wanted);
    return wanted.path;
}

keel_string io_path_from(const char* text) {
    lookup wanted = {.text = text};
    process->on_own_stack(store_text, &wanted);
    return wanted.path;
}

void io_forget(unsigned first, unsigned last) {
    for (uint64_t fd = first; fd <= last && fd - first < REMEMBERED_DESCRIPTORS; ++fd) {
        const uint64_t held = atomic_load_explicit(place_of(fd), memory_order_relaxed) >> 32;
        if (held >= first && held <= last)
            atomic_store_explicit(place_of(fd), 0, memory_order_release);
    }
}
