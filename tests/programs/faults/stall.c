/* Preloaded, it makes writes behave as on a busy file server: each takes 2 ms, takes only a part of
 * what it is given, and hangs while there is a file called "stalled". Locks do not hold
 * there either, if FAULTS_NO_LOCKS is set. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

static long (*next)(long, ...);

static long slow_write(long fd, const struct iovec* parts, long count, long offset) {
    do usleep(2000);
    while (access("stalled", F_OK) == 0);
    struct iovec first = parts[0];
    if (count == 1 && first.iov_len > 1) first.iov_len -= first.iov_len / 8;
    return next(SYS_pwritev, fd, count == 1 ? &first : parts, (count + 1) / 2, offset, 0);
}

long syscall(long number, ...) {
    if (next == NULL) *(void**)&next = dlsym(RTLD_NEXT, "syscall");
    long a[6];
    va_list list;
    va_start(list, number);
    for (int i = 0; i < 6; ++i) a[i] = va_arg(list, long);
    va_end(list);
    if (number == SYS_flock && getenv("FAULTS_NO_LOCKS") != NULL) return 0;
    if (number == SYS_pwritev) return slow_write(a[0], (const struct iovec*)a[1], a[2], a[3]);
    return next(number, a[0], a[1], a[2], a[3], a[4], a[5]);
}
