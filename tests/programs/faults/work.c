#include "work.h"

#include <fcntl.h>
#include <keel/markers.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { marks, regions };
static uint64_t* tally;

static void count(int which) { __atomic_fetch_add(&tally[which], 1, __ATOMIC_RELAXED); }

void make_marks(long n) {
    for (; n > 0; --n) {
        keel_mark("made");
        count(marks);
    }
}

void make_regions(long n) {
    for (; n > 0; --n) {
#pragma omp parallel num_threads(2)
        make_marks(1);
        count(regions);
    }
}

void end_in_region(void (*last)(void)) {
    count(regions);
#pragma omp parallel num_threads(2)
    {
        make_marks(1);
#pragma omp barrier
#pragma omp master
        last();
    }
}

static void one_mark(void) { make_marks(1); }

/* These run before Keel's constructor and after its destructor. */
__attribute__((constructor)) static void construct(void) {
    const int fd = open(getenv("FAULTS_TALLY"), O_RDWR | O_CLOEXEC);
    tally = mmap(NULL, 2 * sizeof *tally, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    if (getenv("FAULTS_EARLY_AND_LATE") != NULL) make_regions(1);
    if (getenv("FAULTS_AT_FORK") != NULL) pthread_atfork(one_mark, one_mark, one_mark);
}

__attribute__((destructor)) static void destruct(void) {
    if (getenv("FAULTS_EARLY_AND_LATE") != NULL) make_regions(1);
}
