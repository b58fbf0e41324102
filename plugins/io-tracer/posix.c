/* The wrappers of the functions that each make one system call. */
#include "wrapping.h"
/* That comes first, since keel/shim.h must. */
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <sys/uio.h>

/* ---- Opening ---- */

#define OPENS(name, call, parameters, arguments, ...)             \
    KEEL_WRAPPER(int, name, parameters) {                         \
        __VA_ARGS__;                                              \
        const io_span span = io_begin(SPAN(call), -1, KEEL_NONE); \
        const int fd = KEEL_NEXT(name) arguments;                 \
        io_end_open(span, fd, path);                              \
        return fd;                                                \
    }
/* Only a call that may create a file has this argument. */
#define TAKE_MODE                                                                    \
    va_list more;                                                                    \
    va_start(more, flags);                                                           \
    const bool creates = (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE; \
    const mode_t mode = creates ? va_arg(more, mode_t) : 0;                          \
    va_end(more)

// clang-format off
OPENS(open, IO_open, (const char* path, int flags, ...), (path, flags, mode), TAKE_MODE)
OPENS(open64, IO_open, (const char* path, int flags, ...), (path, flags, mode), TAKE_MODE)
OPENS(__open_2, IO_open, (const char* path, int flags), (path, flags))
OPENS(__open64_2, IO_open, (const char* path, int flags), (path, flags))
OPENS(openat, IO_openat, (int at, const char* path, int flags, ...), (at, path, flags, mode), TAKE_MODE)
OPENS(openat64, IO_openat, (int at, const char* path, int flags, ...), (at, path, flags, mode), TAKE_MODE)
OPENS(__openat_2, IO_openat, (int at, const char* path, int flags), (at, path, flags))
OPENS(__openat64_2, IO_openat, (int at, const char* path, int flags), (at, path, flags))
OPENS(creat, IO_creat, (const char* path, mode_t mode), (path, mode))
OPENS(creat64, IO_creat, (const char* path, mode_t mode), (path, mode))
// clang-format on

/* ---- Reading, writing and syncing ---- */

#define CALLS(type, name, call, asked, source, parameters, arguments)          \
    KEEL_WRAPPER(type, name, parameters) {                                     \
        const io_span span = io_begin_transfer(SPAN(call), fd, asked, source); \
        const type result = KEEL_NEXT(name) arguments;                         \
        io_end(span, result < 0, result > 0 ? (uint64_t)result : 0, false);    \
        return result;                                                         \
    }
#define MOVES(name, call, parameters, arguments) \
    CALLS(ssize_t, name, call, size, -1, parameters, arguments)
/* The list may be a bad pointer, which only the kernel can safely read. */
#define MOVES_LIST(name, call, parameters, arguments) \
    CALLS(ssize_t, name, call, KEEL_NONE, -1, parameters, arguments)
#define TRANSFERS(name, call, parameters, arguments) \
    CALLS(ssize_t, name, call, size, from, parameters, arguments)
#define SYNCS(name, parameters, arguments) \
    CALLS(int, name, IO_##name, KEEL_NONE, -1, parameters, arguments)

typedef const struct iovec* parts;

// clang-format off
MOVES(read, IO_read, (int fd, void* to, size_t size), (fd, to, size))
MOVES(__read_chk, IO_read, (int fd, void* to, size_t size, size_t room), (fd, to, size, room))
MOVES(pread, IO_pread, (int fd, void* to, size_t size, off_t at), (fd, to, size, at))
MOVES(pread64, IO_pread, (int fd, void* to, size_t size, off64_t at), (fd, to, size, at))
MOVES(__pread_chk, IO_pread, (int fd, void* to, size_t size, off_t at, size_t room), (fd, to, size, at, room))
MOVES(__pread64_chk, IO_pread, (int fd, void* to, size_t size, off64_t at, size_t room), (fd, to, size, at, room))
MOVES(write, IO_write, (int fd, const void* from, size_t size), (fd, from, size))
MOVES(pwrite, IO_pwrite, (int fd, const void* from, size_t size, off_t at), (fd, from, size, at))
MOVES(pwrite64, IO_pwrite, (int fd, const void* from, size_t size, off64_t at), (fd, from, size, at))

MOVES_LIST(readv, IO_readv, (int fd, parts list, int count), (fd, list, count))
MOVES_LIST(preadv, IO_preadv, (int fd, parts list, int count, off_t at), (fd, list, count, at))
MOVES_LIST(preadv64, IO_preadv, (int fd, parts list, int count, off64_t at), (fd, list, count, at))
MOVES_LIST(preadv2, IO_preadv, (int fd, parts list, int count, off_t at, int flags), (fd, list, count, at, flags))
MOVES_LIST(preadv64v2, IO_preadv, (int fd, parts list, int count, off64_t at, int flags), (fd, list, count, at, flags))
MOVES_LIST(writev, IO_writev, (int fd, parts list, int count), (fd, list, count))
MOVES_LIST(pwritev, IO_pwritev, (int fd, parts list, int count, off_t at), (fd, list, count, at))
MOVES_LIST(pwritev64, IO_pwritev, (int fd, parts list, int count, off64_t at), (fd, list, count, at))
MOVES_LIST(pwritev2, IO_pwritev, (int fd, parts list, int count, off_t at, int flags), (fd, list, count, at, flags))
MOVES_LIST(pwritev64v2, IO_pwritev, (int fd, parts list, int count, off64_t at, int flags), (fd, list, count, at, flags))

TRANSFERS(sendfile, IO_sendfile, (int fd, int from, off_t* at, size_t size), (fd, from, at, size))
TRANSFERS(sendfile64, IO_sendfile, (int fd, int from, off64_t* at, size_t size), (fd, from, at, size))
TRANSFERS(copy_file_range, IO_copy_file_range,
          (int from, off64_t* from_at, int fd, off64_t* at, size_t size, unsigned flags),
          (from, from_at, fd, at, size, flags))
TRANSFERS(splice, IO_splice,
          (int from, off64_t* from_at, int fd, off64_t* at, size_t size, unsigned flags),
          (from, from_at, fd, at, size, flags))

SYNCS(fsync, (int fd), (fd))
SYNCS(fdatasync, (int fd), (fd))
SYNCS(syncfs, (int fd), (fd))
SYNCS(sync_file_range, (int fd, off64_t at, off64_t size, unsigned flags), (fd, at, size, flags))
// clang-format on

/* ---- Closing: these are not recorded, but a descriptor loses its path ---- */

#define CLOSES(name, lowest, highest, parameters, arguments) \
    KEEL_WRAPPER(int, name, parameters) {                    \
        const unsigned first = (unsigned)(lowest);           \
        const unsigned last = (unsigned)(highest);           \
        io_forget_range(first, last);                        \
        const int result = KEEL_NEXT(name) arguments;        \
        io_forget_range(first, last);                        \
        return result;                                       \
    }

CLOSES(close, fd, first, (int fd), (fd))
CLOSES(dup2, fd, first, (int from, int fd), (from, fd))
CLOSES(dup3, fd, first, (int from, int fd, int flags), (from, fd, flags))
CLOSES(close_range, from, to, (unsigned from, unsigned to, int flags), (from, to, flags))
CLOSES(closedir, folder != NULL ? dirfd(folder) : -1, first, (DIR * folder), (folder))

KEEL_WRAPPER(void, closefrom, (int first)) {
    KEEL_NEXT(closefrom)(first);
    io_forget_range(first > 0 ? (unsigned)first : 0, UINT_MAX);
}

/* An older C library lacks some of these functions, and a program may test for them. */
__attribute__((constructor)) static void hide_from_probes(void) {
    keel_clear_weak_references((const void*)hide_from_probes);
}
