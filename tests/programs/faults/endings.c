/* The ways in which programs end. Each first makes as many marks as its number says. */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "../signals.h"
#include "scenarios.h"

static void leave(void) { exit(3); }
static void leave_at_once(void) { _exit(3); }
static void crash(void) { raise(SIGSEGV); }
static void hang(void) {
    say("waiting");
    for (;;) pause();
}

static void note_signal(int number) {
    (void)number;
    if (write(STDOUT_FILENO, "handled\n", 8) != 8) _exit(1);
}
static void exit_on_signal(int number) {
    note_signal(number);
    exit(5);  // NOLINT(bugprone-signal-handler): programs do
}

#define IN_REGION(name, last)      \
    static void name(long marks) { \
        make_marks(marks);         \
        end_in_region(last);       \
    }
IN_REGION(exit_inside, leave)
IN_REGION(quick_exit_inside, leave_at_once)
IN_REGION(crash_inside, crash)
IN_REGION(hang_inside, hang)

static void abort_under_handler(long marks) {
    signal(SIGABRT, note_signal);
    make_marks(marks);
    end_in_region(abort);
}

static void survive_sigterm(long marks) {
    handle_signal(SIGTERM, note_signal);
    hang_inside(marks);
}

/* The signal comes at any point of recording, with Keel's locks held or not. */
static void exit_from_handler(long microseconds) {
    handle_signal(SIGALRM, exit_on_signal);
    ualarm((useconds_t)microseconds, 0);
    for (;;) make_marks(1);
}

static void* outlive_main(void* marks) {
    usleep(20000);
    make_marks((long)marks);
    say("the last thread ends");
    return NULL;
}

static void end_main_thread(long marks) {
    pthread_t thread;
    pthread_create(&thread, NULL, outlive_main, (void*)marks);
    pthread_exit(NULL);
}

const Scenario endings[] = {
    {"exit", exit_inside},        {"_exit", quick_exit_inside},      {"segv", crash_inside},
    {"hang", hang_inside},        {"abort", abort_under_handler},    {"stubborn", survive_sigterm},
    {"alarm", exit_from_handler}, {"pthread_exit", end_main_thread}, {NULL, NULL}};
