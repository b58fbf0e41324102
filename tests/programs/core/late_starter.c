/* Takes the steps that its arguments name. It links no runtime, so Keel's plugins start late,
 * unless it is built with HAS_MARKERS. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef HAS_MARKERS
#include <keel/markers.h>

static void mark(void) { keel_mark("late"); }
#else
static void (*roctx_mark)(const char*);

static void mark(void) { roctx_mark("late"); }
#endif

static int is_plugin(struct dl_phdr_info* library, size_t size, void* user) {
    (void)size, (void)user;
    return strstr(library->dlpi_name, "/keel/plugins/") != NULL;
}

static void use_up_descriptors(void) {
    const struct rlimit few = {16, 16};
    setrlimit(RLIMIT_NOFILE, &few);
    while (open("/dev/null", O_RDONLY) >= 0) {
    }
}

static atomic_bool is_loaded;

static void* load(void* unused) {
    dlopen("libm.so.6", RTLD_NOW);
    is_loaded = true;
    return unused;
}

/* Forks all the while that another thread's dlopen loads the plugins. Each child makes a mark. */
static void fork_while_loading(void) {
    pthread_t loader;
    pthread_create(&loader, NULL, load, NULL);
    int children = 0;
    for (; children < 20 && (children == 0 || !is_loaded); ++children) {
        if (fork() != 0) continue;
        mark();
        _exit(0);
    }
    pthread_join(loader, NULL);
    int failures = 0;
    for (int status = 0; wait(&status) > 0;) failures += status != 0;
    printf("%d of %d failed\n", failures, children);
}

int main(int argc, char** argv) {
#ifndef HAS_MARKERS
    *(void**)&roctx_mark = dlsym(RTLD_DEFAULT, "roctxMarkA");
#endif
    for (int i = 1; i < argc; ++i) {
        const char* step = argv[i];
        if (strcmp(step, "show") == 0)
            puts(dl_iterate_phdr(is_plugin, NULL) ? "plugins" : "no plugins");
        if (strcmp(step, "mark") == 0) mark();
        if (strcmp(step, "fork") == 0 && fork() != 0) wait(NULL);
        if (strcmp(step, "fork-while-loading") == 0) fork_while_loading();
        if (strcmp(step, "use-up-descriptors") == 0) use_up_descriptors();
        if (strcmp(step, "dlopen") == 0) dlopen("libm.so.6", RTLD_NOW);
        if (strcmp(step, "dlopen-by-runpath") == 0)
            puts(dlopen("fine.so", RTLD_NOW) ? "found" : dlerror());
        if (strcmp(step, "dlopen-missing") == 0 && dlopen("missing.so", RTLD_NOW) == NULL)
            puts(strtok(dlerror(), ":"));
        fflush(stdout);
    }
    return 0;
}
