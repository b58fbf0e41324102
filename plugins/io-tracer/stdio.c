/* The wrappers of stdio. The C library's own system calls pass no shim, so each event is one call
 * of the program's, with the bytes that it gave to the stream or took from it. */
#include "wrapping.h"
/* That comes first, since keel/shim.h must. */
#include <stdarg.h>
#include <stdio.h>
#include <stdio_ext.h>

/* -1 for a stream in memory, which is not recorded. */
static inline int descriptor_of(FILE* stream) {
    const int program_errno = errno;
    const int fd = stream != NULL ? fileno_unlocked(stream) : -1;
    errno = program_errno;
    return fd;
}

static inline io_span begin_on(io_span span, FILE* stream, uint64_t asked) {
    const int fd = io_is_wanted(span) ? descriptor_of(stream) : -1;
    return fd >= 0 ? io_begin(span, fd, asked) : span;
}

/* ---- Opening, flushing and closing ---- */

#define OPENS(name, call, old_stream, parameters, arguments)      \
    KEEL_WRAPPER(FILE*, name, parameters) {                       \
        const int old_fd = descriptor_of(old_stream);             \
        const io_span span = io_begin(SPAN(call), -1, KEEL_NONE); \
        FILE* opened = KEEL_NEXT(name) arguments;                 \
        io_forget_one(old_fd);                                    \
        io_end_open(span, descriptor_of(opened), path);           \
        return opened;                                            \
    }

// clang-format off
OPENS(fopen, IO_fopen, NULL, (const char* path, const char* mode), (path, mode))
OPENS(fopen64, IO_fopen, NULL, (const char* path, const char* mode), (path, mode))
OPENS(freopen, IO_freopen, stream, (const char* path, const char* mode, FILE* stream), (path, mode, stream))
OPENS(freopen64, IO_freopen, stream, (const char* path, const char* mode, FILE* stream), (path, mode, stream))
// clang-format on

/* A NULL stream stands for all, whose path and bytes are not known. */
#define FLUSHES(name, call, closes)                                                          \
    KEEL_WRAPPER(int, name, (FILE * stream)) {                                               \
        const int closed_fd = (closes) ? descriptor_of(stream) : -1;                         \
        io_span span = SPAN(call);                                                           \
        const uint64_t held = io_is_wanted(span) && stream ? __fpending(stream) : KEEL_NONE; \
        span = stream != NULL ? begin_on(span, stream, held) : io_begin(span, -1, held);     \
        io_forget_one(closed_fd);                                                            \
        const int result = KEEL_NEXT(name)(stream);                                          \
        io_forget_one(closed_fd);                                                            \
        io_end(span, result != 0, result == 0 ? held : KEEL_NONE, false);                    \
        return result;                                                                       \
    }

FLUSHES(fflush, IO_fflush, false)
FLUSHES(fflush_unlocked, IO_fflush, false)
FLUSHES(fclose, IO_fclose, true)

/* It waits for a process, which is no I/O. */
KEEL_WRAPPER(int, pclose, (FILE * stream)) {
    io_forget_one(descriptor_of(stream));
    return KEEL_NEXT(pclose)(stream);
}

/* ---- Reading and writing ---- */

/* `is_short` and `bytes` may use `result`. The end of a file is no error. */
#define CALL_ON(stream, type, call, asked, invocation, is_short, bytes) \
    const io_span span = begin_on(SPAN(call), stream, asked);           \
    type result = invocation;                                           \
    if (span.id != 0)                                                   \
    io_end(span, (is_short) && ferror_unlocked(stream), bytes, __fpending(stream) == 0)
#define WRAPS(type, name, call, stream, asked, is_short, bytes, parameters, arguments)  \
    KEEL_WRAPPER(type, name, parameters) {                                              \
        CALL_ON(stream, type, call, asked, KEEL_NEXT(name) arguments, is_short, bytes); \
        return result;                                                                  \
    }

#define ITEMS(name, call, parameters, arguments)                                              \
    WRAPS(size_t, name, call, stream, size* count, result < count, size * result, parameters, \
          arguments)
#define GETS_LINE(name, parameters, arguments)                                            \
    WRAPS(char*, name, IO_fgets, stream, KEEL_NONE, !result, result ? strlen(result) : 0, \
          parameters, arguments)
#define COUNTS(type, name, call, stream, parameters, arguments)                               \
    WRAPS(type, name, call, stream, KEEL_NONE, result < 0, result > 0 ? (uint64_t)result : 0, \
          parameters, arguments)
#define PUTS_TEXT(name, stream, added, parameters, arguments) \
    WRAPS(int, name, IO_fputs, stream, KEEL_NONE, result < 0, \
          result < 0 ? 0 : strlen(text) + (added), parameters, arguments)
#define CHARACTER(name, call, stream, parameters, arguments) \
    WRAPS(int, name, call, stream, 1, result == EOF, result != EOF, parameters, arguments)
/* How much text a scan has taken is not known. */
#define SCANS(name, stream, parameters, arguments) \
    WRAPS(int, name, IO_fscanf, stream, KEEL_NONE, result == EOF, KEEL_NONE, parameters, arguments)

/* These go on to the variant that takes a va_list, whose wrapper is further up. */
#define VARIADIC(name, call, stream, bytes, parameters, list_variant, arguments)             \
    KEEL_WRAPPER(int, name, parameters) {                                                    \
        va_list list;                                                                        \
        va_start(list, format);                                                              \
        CALL_ON(stream, int, call, KEEL_NONE, KEEL_NEXT(list_variant) arguments, result < 0, \
                bytes);                                                                      \
        va_end(list);                                                                        \
        return result;                                                                       \
    }
#define PRINTS(name, stream, parameters, list_variant, arguments)                     \
    VARIADIC(name, IO_fprintf, stream, result > 0 ? (uint64_t)result : 0, parameters, \
             list_variant, arguments)

typedef const char* chars;

// clang-format off
ITEMS(fread, IO_fread, (void* to, size_t size, size_t count, FILE* stream), (to, size, count, stream))
ITEMS(fread_unlocked, IO_fread, (void* to, size_t size, size_t count, FILE* stream), (to, size, count, stream))
ITEMS(__fread_chk, IO_fread, (void* to, size_t room, size_t size, size_t count, FILE* stream), (to, room, size, count, stream))
ITEMS(__fread_unlocked_chk, IO_fread, (void* to, size_t room, size_t size, size_t count, FILE* stream), (to, room, size, count, stream))
ITEMS(fwrite, IO_fwrite, (const void* from, size_t size, size_t count, FILE* stream), (from, size, count, stream))
ITEMS(fwrite_unlocked, IO_fwrite, (const void* from, size_t size, size_t count, FILE* stream), (from, size, count, stream))

GETS_LINE(fgets, (char* to, int size, FILE* stream), (to, size, stream))
GETS_LINE(fgets_unlocked, (char* to, int size, FILE* stream), (to, size, stream))
GETS_LINE(__fgets_chk, (char* to, size_t room, int size, FILE* stream), (to, room, size, stream))
GETS_LINE(__fgets_unlocked_chk, (char* to, size_t room, int size, FILE* stream), (to, room, size, stream))
COUNTS(ssize_t, getline, IO_getline, stream, (char** to, size_t* room, FILE* stream), (to, room, stream))
COUNTS(ssize_t, getdelim, IO_getline, stream, (char** to, size_t* room, int end, FILE* stream), (to, room, end, stream))
COUNTS(ssize_t, __getdelim, IO_getline, stream, (char** to, size_t* room, int end, FILE* stream), (to, room, end, stream))

PUTS_TEXT(fputs, stream, 0, (chars text, FILE* stream), (text, stream))
PUTS_TEXT(fputs_unlocked, stream, 0, (chars text, FILE* stream), (text, stream))
PUTS_TEXT(puts, stdout, 1, (chars text), (text))

CHARACTER(fgetc, IO_fgetc, stream, (FILE* stream), (stream))
CHARACTER(getc, IO_fgetc, stream, (FILE* stream), (stream))
CHARACTER(getchar, IO_fgetc, stdin, (void), ())
CHARACTER(fputc, IO_fputc, stream, (int character, FILE* stream), (character, stream))
CHARACTER(putc, IO_fputc, stream, (int character, FILE* stream), (character, stream))
CHARACTER(putchar, IO_fputc, stdout, (int character), (character))

COUNTS(int, vfprintf, IO_fprintf, stream, (FILE* stream, chars format, va_list list), (stream, format, list))
COUNTS(int, vprintf, IO_fprintf, stdout, (chars format, va_list list), (format, list))
COUNTS(int, __vfprintf_chk, IO_fprintf, stream, (FILE* stream, int checks, chars format, va_list list), (stream, checks, format, list))
COUNTS(int, __vprintf_chk, IO_fprintf, stdout, (int checks, chars format, va_list list), (checks, format, list))
PRINTS(fprintf, stream, (FILE* stream, chars format, ...), vfprintf, (stream, format, list))
PRINTS(printf, stdout, (chars format, ...), vprintf, (format, list))
PRINTS(__fprintf_chk, stream, (FILE* stream, int checks, chars format, ...), __vfprintf_chk, (stream, checks, format, list))
PRINTS(__printf_chk, stdout, (int checks, chars format, ...), __vprintf_chk, (checks, format, list))

/* The headers rename scanf by the standard that it follows. glibc 2.38 added the second set. */
SCANS(__isoc99_vfscanf, stream, (FILE* stream, chars format, va_list list), (stream, format, list))
VARIADIC(__isoc99_fscanf, IO_fscanf, stream, KEEL_NONE, (FILE* stream, chars format, ...), __isoc99_vfscanf, (stream, format, list))
VARIADIC(__isoc99_scanf, IO_fscanf, stdin, KEEL_NONE, (chars format, ...), __isoc99_vfscanf, (stdin, format, list))
SCANS(__isoc23_vfscanf, stream, (FILE* stream, chars format, va_list list), (stream, format, list))
VARIADIC(__isoc23_fscanf, IO_fscanf, stream, KEEL_NONE, (FILE* stream, chars format, ...), __isoc23_vfscanf, (stream, format, list))
VARIADIC(__isoc23_scanf, IO_fscanf, stdin, KEEL_NONE, (chars format, ...), __isoc23_vfscanf, (stdin, format, list))
// clang-format on
