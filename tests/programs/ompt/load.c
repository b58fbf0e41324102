// Loads that do almost nothing but raise OMPT callbacks: omp-load NAME THREADS N
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

static long regions(long n) {
    for (long i = 0; i < n; ++i) {
#pragma omp parallel
        __asm__ volatile("");
    }
    return n;
}

static long barriers(long n) {
#pragma omp parallel
    for (long i = 0; i < n; ++i) {
#pragma omp barrier
    }
    return n;
}

static long dynamic(long n) {
#pragma omp parallel
    for (long i = 0; i < n; ++i) {
#pragma omp for schedule(dynamic, 1)
        for (int j = 0; j < 64; ++j) __asm__ volatile("");
    }
    return n;
}

// One lock for each thread, so that the time is the tool's and not contention.
static long locks(long n) {
#pragma omp parallel
    {
        omp_lock_t lock;
        omp_init_lock(&lock);
        for (long i = 0; i < n; ++i) {
            omp_set_lock(&lock);
            omp_unset_lock(&lock);
        }
        omp_destroy_lock(&lock);
    }
    return n;
}

static long critical(long n) {
    long sum = 0;
#pragma omp parallel
    for (long i = 0; i < n; ++i) {
#pragma omp critical
        ++sum;
    }
    return sum;
}

static long fib_tied(long n) {
    if (n < 2) return n;
    long a, b;
#pragma omp task shared(a)
    a = fib_tied(n - 1);
#pragma omp task shared(b)
    b = fib_tied(n - 2);
#pragma omp taskwait
    return a + b;
}

static long fib_untied(long n) {
    if (n < 2) return n;
    long a, b;
#pragma omp task untied shared(a)
    a = fib_untied(n - 1);
#pragma omp task untied shared(b)
    b = fib_untied(n - 2);
#pragma omp taskwait
    return a + b;
}

static long fib_depend(long n) {
    if (n < 2) return n;
    long a, b, sum;
#pragma omp task shared(a) depend(out : a)
    a = fib_depend(n - 1);
#pragma omp task shared(b) depend(out : b)
    b = fib_depend(n - 2);
#pragma omp task shared(a, b, sum) depend(in : a, b)
    sum = a + b;
#pragma omp taskwait
    return sum;
}

static long in_team(long (*body)(long), long n) {
    long answer = 0;
#pragma omp parallel
#pragma omp single
    answer = body(n);
    return answer;
}

// One thread creates every task, and the others finish most of them.
static long produce(long n) {
    for (long i = 0; i < n; ++i) {
#pragma omp task
        __asm__ volatile("");
    }
    return n;
}

static long fib(long n) { return in_team(fib_tied, n); }
static long untied(long n) { return in_team(fib_untied, n); }
static long depend(long n) { return in_team(fib_depend, n); }
static long producer(long n) { return in_team(produce, n); }

int main(int argc, char** argv) {
    static const struct {
        const char* name;
        long (*run)(long);
    } loads[] = {{"regions", regions}, {"barriers", barriers}, {"dynamic", dynamic},
                 {"locks", locks},     {"critical", critical}, {"fib", fib},
                 {"untied", untied},   {"depend", depend},     {"producer", producer}};
    for (size_t i = 0; argc == 4 && i < sizeof loads / sizeof *loads; ++i) {
        if (strcmp(argv[1], loads[i].name) != 0) continue;
        omp_set_dynamic(0);
        omp_set_num_threads(atoi(argv[2]));
        omp_get_num_procs();  // finishes the runtime's start outside the timed part
        const double begin = omp_get_wtime();
        const long answer = loads[i].run(atol(argv[3]));
        const double seconds = omp_get_wtime() - begin;
        struct rusage usage;
        getrusage(RUSAGE_SELF, &usage);
        printf("result answer=%ld wall_ms=%.3f peak_kib=%ld\n", answer, seconds * 1e3,
               usage.ru_maxrss);
        return 0;
    }
    fputs("usage: omp-load NAME THREADS N\n", stderr);
    return 2;
}
