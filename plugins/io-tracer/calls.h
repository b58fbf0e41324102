/* Between the shim and the plugin, which are built and installed together. */
#ifndef KEEL_IO_TRACER_CALLS_H
#define KEEL_IO_TRACER_CALLS_H

#include <keel/record.h>

/* Each call that has a schema of its own: its name, and its group in plugin.c. A call also stands
 * for its variants, such as open64, __read_chk, fwrite_unlocked and vfprintf. */
#define IO_CALLS(CALL) IO_DATA_CALLS(CALL) IO_OTHER_CALLS(CALL)
#define IO_DATA_CALLS(CALL) \
    CALL(read, READ)        \
    CALL(pread, READ)       \
    CALL(readv, READ)       \
    CALL(preadv, READ)      \
    CALL(write, WRITE)      \
    CALL(pwrite, WRITE)     \
    CALL(writev, WRITE)     \
    CALL(pwritev, WRITE)    \
    CALL(fread, FREAD)      \
    CALL(fgets, FREAD)      \
    CALL(getline, FREAD)    \
    CALL(fscanf, FREAD)     \
    CALL(fgetc, FGETC)      \
    CALL(fwrite, FWRITE)    \
    CALL(fputs, FWRITE)     \
    CALL(fprintf, FWRITE)   \
    CALL(fputc, FPUTC)      \
    CALL(fflush, FFLUSH)    \
    CALL(fclose, FFLUSH)
#define IO_OTHER_CALLS(CALL)    \
    CALL(open, OPEN)            \
    CALL(openat, OPEN)          \
    CALL(creat, OPEN)           \
    CALL(copy_file_range, MOVE) \
    CALL(sendfile, MOVE)        \
    CALL(splice, MOVE)          \
    CALL(fsync, SYNC)           \
    CALL(fdatasync, SYNC)       \
    CALL(syncfs, SYNC)          \
    CALL(sync_file_range, SYNC) \
    CALL(fopen, FOPEN)          \
    CALL(freopen, FOPEN)

#define IO_ENUMERATOR(function, group) IO_##function,
typedef enum io_call { IO_CALLS(IO_ENUMERATOR) IO_CALL_COUNT } io_call;

#define IO_SERVICE "keel.io-tracer.calls/1"

/* A signal handler may call each function, and each keeps errno. */
typedef struct io_service {
    uint32_t size;
    /* The path of the file that this descriptor is open on, or NULL. The text lasts for good. Only
     * the first call for a descriptor is slow. */
    const char* (*path_of)(int fd);
    /* Counts a use. Returns 0 until the path has had many, and then its interned form, which is
     * cheaper to record. */
    keel_string (*interned_path_of)(int fd);
    /* These descriptors are closed, or stand for other files now. */
    void (*forget)(unsigned first, unsigned last);
    keel_ticks (*ticks)(void);
    const keel_type* types[IO_CALL_COUNT];
    /* For IO_DATA_CALLS, the same events with an interned path; NULL for the others. */
    const keel_type* interned_types[IO_CALL_COUNT];
} io_service;

#endif
