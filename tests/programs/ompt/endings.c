// Runs a region and then ends in an awkward way: omp-endings HOW
#include <omp.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void* region(void* unused) {
#pragma omp parallel num_threads(2)
    usleep(1);
    return unused;
}

static void last_region(void) { region(NULL); }

int main(int argc, char** argv) {
    const char* how = argc > 1 ? argv[1] : "";
    region(NULL);
    if (strcmp(how, "exit-inside") == 0) {
#pragma omp parallel num_threads(2)
        {
#pragma omp barrier
#pragma omp master
            exit(3);
        }
    } else if (strcmp(how, "_exit") == 0) {
        _exit(3);
    } else if (strcmp(how, "atexit") == 0) {
        atexit(last_region);
    } else if (strcmp(how, "fork") == 0) {
        if (fork() == 0) region(NULL);
        wait(NULL);
    } else if (strcmp(how, "threads") == 0) {
        for (int i = 0; i < 3; ++i) {
            pthread_t thread;
            pthread_create(&thread, NULL, region, NULL);
            pthread_join(thread, NULL);
        }
    } else if (strcmp(how, "teams") == 0) {
#pragma omp teams num_teams(2)
        usleep(1);
        usleep(50000);
    } else if (strcmp(how, "hard-pause") == 0) {
        omp_pause_resource_all(omp_pause_hard);
    }
    return 3;
}
