/* faults-footprint SCENARIO NUMBER: records, and prints how much of one resource that took. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <ftw.h>
#include <keel/markers.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

static long number;

static void marks(long count) {
    for (; count > 0; --count) keel_mark("made");
}

/* ---- Stack ---- */

static int (*roctx_push)(const char*);
static int (*roctx_pop)(void);
static char long_name[100000];

/* The first of each kind of event, many changes of chunk, and deep nesting. */
static void every_kind_of_event(void) {
    marks(number);
    for (int i = 0; i < 1000; ++i) keel_range_push("deep");
    for (int i = 0; i < 1000; ++i) keel_range_pop();
    keel_range_pop();
    keel_range_stop(keel_range_start(long_name));
    keel_counter_set("counter", 1);
    keel_name_thread("fiber");
    keel_pause();
    keel_resume();
    if (roctx_push == NULL) return;
    roctx_push("roctx");
    roctx_pop();
}

static void* print_stack_in_use(void* unused) {
    enum { bytes = 1 << 18, paint = 0xa5 };
    unsigned char* stack = memset(malloc(bytes), paint, bytes);
    ucontext_t caller;
    ucontext_t fiber;
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = bytes};
    fiber.uc_link = &caller;
    makecontext(&fiber, every_kind_of_event, 0);
    swapcontext(&caller, &fiber);
    long untouched = 0;
    while (stack[untouched] == paint) ++untouched;
    printf("%ld\n", bytes - untouched);
    free(stack);
    return unused;
}

static void stack(void) {
    memset(long_name, 'x', sizeof long_name - 1);
    *(void**)&roctx_push = dlsym(RTLD_DEFAULT, "roctxRangePushA");
    *(void**)&roctx_pop = dlsym(RTLD_DEFAULT, "roctxRangePop");
    print_stack_in_use(NULL);
    pthread_t thread;
    pthread_create(&thread, NULL, print_stack_in_use, NULL);
    pthread_join(thread, NULL);
}

/* ---- Address space ---- */

static pthread_barrier_t everyone;

static void* record_together(void* unused) {
    pthread_barrier_wait(&everyone);
    marks(5000);
    pthread_barrier_wait(&everyone);
    pthread_barrier_wait(&everyone);
    return unused;
}

/* Prints the peak in KiB. The threads do not allocate, so the C library gives them no heaps. */
static void address_space(void) {
    marks(1);
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 64 << 10);
    pthread_barrier_init(&everyone, NULL, (unsigned)number + 1);
    pthread_t thread;
    for (long i = 0; i < number; ++i) pthread_create(&thread, &small, record_together, NULL);
    pthread_barrier_wait(&everyone);
    pthread_barrier_wait(&everyone);
    puts("waiting");
    fflush(stdout);
    while (access("go", F_OK) != 0) usleep(1000);
    usleep(500000); /* for Keel's timers */
    FILE* status = fopen("/proc/self/status", "r");
    for (char line[256]; fgets(line, sizeof line, status) != NULL;)
        if (strncmp(line, "VmPeak:", 7) == 0) printf("%ld\n", atol(line + 7));
    fclose(status);
}

/* ---- Disk ---- */

static long disk_bytes;

static int add_blocks(const char* path, const struct stat* status, int type, struct FTW* place) {
    (void)path, (void)type, (void)place;
    disk_bytes += status->st_blocks * 512;
    return 0;
}

/* Prints what the trace and the buffers take once all have ended, before anything collects them. */
static void workers(void) {
    for (long i = 0; i < number; ++i) {
        if (fork() == 0) {
            marks(1);
            if (i % 2 == 0) raise(SIGKILL);
            _exit(0);
        }
        wait(NULL);
    }
    nftw("..", add_blocks, 8, FTW_PHYS);
    printf("%ld\n", disk_bytes);
}

/* Records more than the disk holds, and then needs 3 MiB of it. */
static void fill_disk(void) {
    marks(number);
    const int fd = creat("the trace/result", 0666);
    static const char block[1 << 20];
    long written = 0;
    for (int i = 0; i < 3; ++i) written += write(fd, block, sizeof block);
    printf("%ld\n", written);
}

static void wait_between(void) {
    marks(number);
    puts("waiting");
    fflush(stdout);
    while (access("go", F_OK) != 0) usleep(1000);
    marks(number);
}

static void die(void) {
    marks(number);
    raise(SIGKILL);
}

int main(int argc, char** argv) {
    static const struct {
        const char* name;
        void (*run)(void);
    } scenarios[] = {{"stack", stack},       {"address-space", address_space},
                     {"workers", workers},   {"fill-disk", fill_disk},
                     {"wait", wait_between}, {"kill", die}};
    for (size_t i = 0; argc == 3 && i < sizeof scenarios / sizeof *scenarios; ++i) {
        if (strcmp(argv[1], scenarios[i].name) != 0) continue;
        number = atol(argv[2]);
        scenarios[i].run();
        return 0;
    }
    return 2;
}
