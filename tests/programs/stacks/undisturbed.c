/* Computes and sleeps in turn, and prints what a sampler could have changed. */
#include <dirent.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <time.h>

static int count_entries(const char* path) {
    int count = 0;
    DIR* folder = opendir(path);
    while (folder != NULL && readdir(folder) != NULL) ++count;
    return folder != NULL && closedir(folder) == 0 ? count : -1;
}

int main(void) {
    int interrupted = 0;
    for (int i = 0; i < 150; ++i) {
        for (const clock_t end = clock() + CLOCKS_PER_SEC / 500; clock() < end;) {
        }
        interrupted += nanosleep(&(struct timespec){0, 1000000}, NULL) != 0;
        interrupted += poll(NULL, 0, 1) != 0;
    }
    int handlers = 0;
    struct sigaction action;
    for (int number = 1; number < NSIG; ++number)
        handlers += sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_DFL &&
                    action.sa_handler != SIG_IGN;
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    printf("%d interrupted; %d threads, %d descriptors of at most %lu; %d handlers\n", interrupted,
           count_entries("/proc/self/task") - 2, count_entries("/proc/self/fd") - 2, files.rlim_cur,
           handlers);
    return 0;
}
