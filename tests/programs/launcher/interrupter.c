/* Preloaded into the keel command. After the first write to an unfinished output, it sends the
 * signal INTERRUPT_WITH to the process group. With NO_UNNAMED_FILES it fails O_TMPFILE, as NFS
 * does. */
#define _GNU_SOURCE
#undef _FORTIFY_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NEXT(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

static ssize_t interrupt_after(ssize_t result, int fd) {
    const char* signal_number = getenv("INTERRUPT_WITH");
    char link[64];
    char file[4096] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    if (signal_number != NULL && readlink(link, file, sizeof file - 1) > 0 &&
        (strstr(file, " (deleted)") != NULL || strstr(file, "/.keel-") != NULL)) {
        kill(0, atoi(signal_number));
        sleep(60); /* another thread may be the one that takes the signal */
    }
    return result;
}

ssize_t write(int fd, const void* bytes, size_t size) {
    /* The compressed log of a trace is unfinished for a while too, but it is no output. */
    if (size >= 4 && memcmp(bytes, "KEEL", 4) == 0) return NEXT(write)(fd, bytes, size);
    return interrupt_after(NEXT(write)(fd, bytes, size), fd);
}

ssize_t pwrite(int fd, const void* bytes, size_t size, off_t offset) {
    return interrupt_after(NEXT(pwrite)(fd, bytes, size, offset), fd);
}

int open(const char* path, int flags, ...) {
    const int unnamed = (flags & O_TMPFILE) == O_TMPFILE;
    if (unnamed && getenv("NO_UNNAMED_FILES") != NULL) {
        errno = EOPNOTSUPP;
        return -1;
    }
    va_list rest;
    va_start(rest, flags);
    const mode_t mode = unnamed || (flags & O_CREAT) != 0 ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    return NEXT(open)(path, flags, mode);
}
