/* Preloaded, it makes writes behave as on a busy file server: each takes 2 ms, takes only a part of
 * what it is given, and hangs while there is a file called "stalled". */
#define _GNU_SOURCE
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

ssize_t pwritev(int fd, const struct iovec* parts, int count, off_t offset) {
    do usleep(2000);
    while (access("stalled", F_OK) == 0);
    struct iovec first = parts[0];
    if (count == 1 && first.iov_len > 1) first.iov_len -= first.iov_len / 8;
    return syscall(SYS_pwritev, fd, count == 1 ? &first : parts, (count + 1) / 2, offset, 0);
}
