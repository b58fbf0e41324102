/* io-user SCENARIO FOLDER: known I/O on files in that folder. It exits with 1 if a call misbehaves.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#define EXPECT(condition)                                            \
    do {                                                             \
        if (!(condition)) exit((dprintf(2, "%s\n", #condition), 1)); \
    } while (0)

static char block[1 << 16];
/* The compiler cannot see through these, so it uses the checked variants. */
static volatile size_t ten = 10;
static volatile int read_only = O_RDONLY;
static const char* volatile word = "word";

static int create(const char* name) { return open(name, O_RDWR | O_CREAT | O_TRUNC, 0640); }

static void posix(void) {
    umask(0);
    const int fd = create("data");
    struct stat status;
    EXPECT(fstat(fd, &status) == 0 && (status.st_mode & 0777) == 0640);
    const struct iovec parts[] = {{block, 100}, {block, 200}};
    errno = EDOM;
    EXPECT(write(fd, block, 1000) == 1000 && errno == EDOM);
    EXPECT(pwrite(fd, block, 20, 0) == 20 && writev(fd, parts, 2) == 300);
    EXPECT(fsync(fd) == 0 && fdatasync(fd) == 0);

    const int in = openat(AT_FDCWD, "data", read_only);
    EXPECT(read(in, block, ten) == 10 && pread(in, block, ten, 1295) == 5);
    EXPECT(preadv(in, parts, 2, 0) == 300);
    EXPECT(write(in, block, 1) == -1 && errno == EBADF);
    EXPECT(copy_file_range(in, NULL, create("copy"), NULL, 90, 0) == 90);
    EXPECT(open("absent", read_only) == -1 && errno == ENOENT);
    const char* volatile wild = (const char*)16;
    EXPECT(open(wild, O_RDONLY) == -1 && errno == EFAULT);
}

static void streams(void) {
    FILE* out = fopen("text", "w");
    EXPECT(fprintf(out, "%d %s\n", 12, word) == 8 && fputs(word, out) >= 0);
    EXPECT(fputc('\n', out) == '\n' && fflush(out) == 0);
    EXPECT(fwrite(block, 10, 10, out) == 10 && fclose(out) == 0);

    FILE* in = fopen("text", "r");
    char* line = NULL;
    size_t room = 0;
    EXPECT(fgets(block, (int)ten, in) != NULL && getline(&line, &room, in) == 5);
    EXPECT(fgetc(in) == 0 && fread(block, 1, 100 * ten, in) == 99 && fclose(in) == 0);
    free(line);

    FILE* memory = fmemopen(block, 100, "w");
    errno = EDOM;
    EXPECT(fputs(word, memory) >= 0 && errno == EDOM && fclose(memory) == 0);
}

/* One number stands for a file, another file, and a pipe. A child of vfork gives it to a third. */
static void reuse(void) {
    const int fd = create("first");
    EXPECT(write(fd, block, 1) == 1);
    EXPECT(dup2(create("second"), fd) == fd && write(fd, block, 2) == 2);
    if (vfork() == 0) _exit(close(fd) != 0 || create("child") != fd);
    EXPECT(wait(NULL) > 0 && write(fd, block, 4) == 4);
    int ends[2];
    EXPECT(close(fd) == 0 && pipe(ends) == 0 && ends[0] == fd);
    EXPECT(write(ends[1], block, 8) == 8 && read(fd, block, 8) == 8);
}

/* More paths than one region holds, and two descriptors that share a place in the plugin's table.
 */
static void many(void) {
    char name[200];
    for (int i = 0; i < 1000; ++i) {
        snprintf(name, sizeof name, "%0150d", i);
        const int fd = create(name);
        EXPECT(write(fd, block, (size_t)i) == i && close(fd) == 0);
    }
    struct rlimit limit;
    EXPECT(getrlimit(RLIMIT_NOFILE, &limit) == 0);
    limit.rlim_cur = limit.rlim_max;
    EXPECT(setrlimit(RLIMIT_NOFILE, &limit) == 0);
    const int low = create("3000");
    const int far = limit.rlim_cur > 5000 ? low + 4096 : 100;
    EXPECT(dup2(create("6000"), far) == far);
    for (int i = 0; i < 3; ++i) EXPECT(write(low, block, 1000) + write(far, block, 2000) == 3000);
}

static void pieces(size_t size, int count) {
    const int fd = create("pieces");
    for (int i = 0; i < count; ++i) EXPECT(write(fd, block, size) > 0);
}

static void log_lines(int flushes) {
    FILE* log = fopen("log", "w");
    for (int i = 0; i < 30000; ++i) {
        fprintf(log, "%d\n", i);
        if (flushes) fflush(log);
    }
}

int main(int argc, char** argv) {
    if (argc != 3 || chdir(argv[2]) != 0) return 2;
    if (strcmp(argv[1], "posix") == 0) posix();
    if (strcmp(argv[1], "streams") == 0) streams();
    if (strcmp(argv[1], "reuse") == 0) reuse();
    if (strcmp(argv[1], "many") == 0) many();
    if (strcmp(argv[1], "small") == 0) pieces(16, 30000);
    if (strcmp(argv[1], "large") == 0) pieces(sizeof block, 300);
    if (strcmp(argv[1], "flushed") == 0) log_lines(1);
    if (strcmp(argv[1], "buffered") == 0) log_lines(0);
    return 0;
}
