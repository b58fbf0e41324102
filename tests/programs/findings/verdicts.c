/* omp-verdicts CASE: prints the time, in ns, that its threads worked in all. They sleep for their
 * work, and measure it, so that a busy machine changes nothing. */
#include <omp.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static double worked_ns;

static void work(int ms) {
    const double begin = omp_get_wtime();
    usleep(ms * 1000);
#pragma omp atomic
    worked_ns += (omp_get_wtime() - begin) * 1e9;
}

static void two_loops(void) {
#pragma omp parallel num_threads(2)
    {
#pragma omp for schedule(static)
        for (int i = 0; i < 2; ++i) work(i == 0 ? 600 : 0);
#pragma omp for schedule(static)
        for (int i = 0; i < 2; ++i) work(i == 1 ? 300 : 0);
    }
}

static long fibonacci(int n) {
    if (n < 2) return n;
    long x = 0;
    long y = 0;
#pragma omp task untied shared(x)
    x = fibonacci(n - 1);
#pragma omp task untied shared(y)
    y = fibonacci(n - 2);
#pragma omp taskwait
    return x + y;
}

static void tiny_tasks(void) {
#pragma omp parallel num_threads(2)
#pragma omp single
    fibonacci(25);
}

static void task_chain(void) {
#pragma omp parallel num_threads(2)
#pragma omp single nowait
#pragma omp task untied
    for (int i = 0; i < 5; ++i) {
        work(10);
#pragma omp task
        work(100);
#pragma omp taskwait
    }
}

static void dependence(void) {
    int token = 0;
    _Atomic int has_started = 0;
#pragma omp parallel num_threads(2)
#pragma omp single
    {
#pragma omp task depend(out : token) shared(has_started)
        {
            has_started = 1;
            work(600);
        }
        while (!has_started) work(10);
#pragma omp taskwait depend(in : token)
    }
    (void)token;
}

static void ordered_loop(void) {
#pragma omp parallel for ordered(1) num_threads(2) schedule(static, 1)
    for (int i = 0; i < 4; ++i) {
#pragma omp ordered depend(sink : i - 1)
        work(250);
#pragma omp ordered depend(source)
    }
}

static void one_team(void) {
#pragma omp teams num_teams(1) thread_limit(2)
#pragma omp parallel num_threads(2)
    work(600);
}

// In a function of its own, since a compiler starts the runtime on entering one that has a region.
__attribute__((noinline)) static void short_region(void) {
#pragma omp parallel num_threads(2)
    work(100);
}

static void late_start(void) {
    usleep(600000);
    short_region();
}

int main(int argc, char** argv) {
    const char* name = argv[argc - 1];
    if (!strcmp(name, "two_loops")) two_loops();
    if (!strcmp(name, "tiny_tasks")) tiny_tasks();
    if (!strcmp(name, "task_chain")) task_chain();
    if (!strcmp(name, "dependence")) dependence();
    if (!strcmp(name, "ordered_loop")) ordered_loop();
    if (!strcmp(name, "one_team")) one_team();
    if (!strcmp(name, "late_start")) late_start();
    printf("%.0f\n", worked_ns);
}
