// Does what its arguments say, in order.
#define _GNU_SOURCE
#include <fcntl.h>
#include <keel/markers.h>
#include <locale.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

enum { thread_count = 4, nobody = 65534, stack_bytes = 64 << 10, paint = 0xa5 };

static void require(int succeeded) {
    if (!succeeded) abort();
}

static void spans(long count) {
    for (long i = 0; i < count; ++i) {
        keel_range_push("step");
        keel_range_pop();
    }
}

static void* numbered_spans(void* count) {
    for (long i = 0; i < *(const long*)count; ++i) {
        char name[32];
        snprintf(name, sizeof name, "name %ld", i);
        keel_range_push(name);
        keel_range_pop();
    }
    return NULL;
}

static void numbered_spans_on_threads(long count) {
    pthread_t threads[thread_count];
    for (int i = 0; i < thread_count; ++i)
        require(pthread_create(&threads[i], NULL, numbered_spans, &count) == 0);
    for (int i = 0; i < thread_count; ++i) pthread_join(threads[i], NULL);
}

/// Returns in each of `count` children, one after the other. The parent exits after the last.
static void become_workers(long count) {
    for (long i = 0; i < count; ++i) {
        if (fork() == 0) return;
        wait(NULL);
    }
    exit(0);
}

static void use_every_descriptor(void) {
    const struct rlimit few = {64, 64};
    require(setrlimit(RLIMIT_NOFILE, &few) == 0);
    while (open("/dev/null", O_RDONLY) >= 0) continue;
}

static void limit_files(long bytes) {
    const struct rlimit limit = {(rlim_t)bytes, (rlim_t)bytes};
    require(setrlimit(RLIMIT_FSIZE, &limit) == 0);
}

static void first_events(void) {
    static char name[] = "step 00";
    for (int i = 0; i < 100; ++i) {
        name[5] = (char)('0' + i / 10);
        name[6] = (char)('0' + i % 10);
        keel_range_push(name);
        keel_pause();
        keel_resume();
        keel_range_pop();
    }
    keel_range_push("step \xc3\xa9\xc3\xa9");
    keel_range_pop();
}

/// Prints how many bytes of a stack of their own the process's first events have written to.
static void measure_stack(void) {
    static unsigned char stack[stack_bytes];
    static ucontext_t caller;
    static ucontext_t fiber;
    require(setlocale(LC_ALL, "C.UTF-8") != NULL);
    memset(stack, paint, sizeof stack);
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    fiber.uc_link = &caller;
    makecontext(&fiber, first_events, 0);
    swapcontext(&caller, &fiber);
    size_t untouched = 0;
    while (stack[untouched] == paint) ++untouched;
    printf("%zu\n", sizeof stack - untouched);
}

int main(int argc, char** argv) {
    for (int i = 1; i < argc; ++i) {
        char* value = argv[i];
        const char* verb = strsep(&value, "=");
        long number = value != NULL ? atol(value) : 0;
#define ON(name) if (strcmp(verb, name) == 0)
        ON("spans") spans(number);
        ON("names") numbered_spans(&number);
        ON("threads") numbered_spans_on_threads(number);
        ON("workers") become_workers(number);
        ON("say") puts(value), fflush(stdout);
        ON("stack") measure_stack();
        ON("setuid") require(setuid(nobody) == 0);
        ON("chroot") require(chroot(".") == 0);
        ON("nofile") use_every_descriptor();
        ON("fsize") limit_files(number);
        ON("hang") pause();
        ON("exit") exit(0);
        ON("_exit") _exit(0);
        ON("exec") execl("/bin/true", "true", (char*)NULL);
        ON("kill") raise(SIGKILL);
    }
}
