// Regions whose time is spent in known ways: omp-planted SCENE
// A busy machine stretches any sleep, so the program prints what it measured, as JSON.
#include <omp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static double work(int ms) {
    const double begin = omp_get_wtime();
    usleep(ms * 1000);
    return (omp_get_wtime() - begin) * 1e9;
}

static void say(const char* key, double ns) {
    printf("{\"%s\": %.0f}\n", key, ns);
    fflush(stdout);
}

// The slow thread changes from run to run, so each thread's total is the same.
__attribute__((noinline)) static void lopsided(int slow_thread) {
    double ns[2];
#pragma omp parallel num_threads(2)
    ns[omp_get_thread_num()] = work(omp_get_thread_num() == slow_thread ? 300 : 100);
    say("work", ns[0] + ns[1]);
    say("wait", ns[slow_thread] - ns[1 - slow_thread]);
}

static void imbalance(void) {
    lopsided(0);
    say("serial", work(400));
    lopsided(1);
    say("serial", work(400));
}

// The third thread is not woken by the small teams in between.
static void shrinking(void) {
#pragma omp parallel num_threads(3)
    work(omp_get_thread_num() == 0 ? 50 : 1);
    for (int i = 0; i < 10; ++i) {
        work(5);
#pragma omp parallel num_threads(2)
        work(1);
    }
#pragma omp parallel num_threads(3)
    work(1);
}

static void nested(void) {
    omp_set_max_active_levels(2);
    for (int i = 0; i < 2; ++i) {
#pragma omp parallel num_threads(2)
        {
#pragma omp parallel num_threads(2)
            work(5);
            work(20);
        }
        work(20);
    }
}

// Every task runs in a barrier.
static void tasks(void) {
    double ns[8];
#pragma omp parallel num_threads(2)
#pragma omp single
    for (int i = 0; i < 8; ++i) {
#pragma omp task
        ns[i] = work(100);
    }
    for (int i = 0; i < 8; ++i) say("work", ns[i]);
}

static void contended(void) {
    omp_lock_t lock;
    omp_init_lock(&lock);
    atomic_int stage = 0;
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 0) {
        omp_set_lock(&lock);
        const double begin = omp_get_wtime();
        stage = 1;
        while (stage != 2) usleep(100);
        work(400);
        say("held", (omp_get_wtime() - begin) * 1e9);
        omp_unset_lock(&lock);
    } else {
        while (stage != 1) usleep(100);
        if (omp_test_lock(&lock)) puts("took a held lock");
        stage = 2;
        const double begin = omp_get_wtime();
        omp_set_lock(&lock);
        const double end = omp_get_wtime();
        omp_unset_lock(&lock);
        say("wait", (end - begin) * 1e9);
    }
}

// Records an event, so that the trace reaches this moment.
static void die(void) {
    omp_lock_t lock;
    omp_init_lock(&lock);
    raise(SIGKILL);
}

static void killed_serial(void) {
    lopsided(0);
    say("serial", work(400));
    die();
}

static void killed_inside(void) {
    atomic_bool arrived = 0;
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 0) {
        while (!arrived) usleep(100);
        say("wait", work(400));
        die();
    } else {
        arrived = 1;
    }
}

static void never_released(void) {
    omp_lock_t lock;
    omp_init_lock(&lock);
    omp_set_lock(&lock);
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 0) {
        work(400);
        die();
    } else {
        omp_set_lock(&lock);
    }
}

static void processors(void) { say("processors", omp_get_num_procs()); }

int main(int argc, char** argv) {
    static const struct {
        const char* name;
        void (*run)(void);
    } scenes[] = {{"imbalance", imbalance},
                  {"shrinking", shrinking},
                  {"nested", nested},
                  {"tasks", tasks},
                  {"contended", contended},
                  {"killed-serial", killed_serial},
                  {"killed-inside", killed_inside},
                  {"never-released", never_released},
                  {"processors", processors}};
    for (size_t i = 0; argc == 2 && i < sizeof scenes / sizeof *scenes; ++i)
        if (strcmp(argv[1], scenes[i].name) == 0) return scenes[i].run(), 0;
    return 2;
}
