/* A plugin that makes the mistake which the variable MISTAKE names, and otherwise none. */
#include <keel/plugin.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const keel_type *step, *job;
static const keel_field fields[] = {KEEL_FIELD("what", KEEL_STRING, .flags = KEEL_FIELD_LABEL)};
static const keel_schema events[] = {
    KEEL_SCHEMA("step", KEEL_SHAPE_SPAN, KEEL_FIELDS(fields), .handle = &step),
    KEEL_SCHEMA("job", KEEL_SHAPE_ASYNC, KEEL_FIELDS(fields), .handle = &job)};

static pid_t started_in;
static keel_id lasting_step;

static int is(const char* mistake) {
    return getenv("MISTAKE") != NULL && strcmp(getenv("MISTAKE"), mistake) == 0;
}

/* With every signal blocked, as under one of Keel's locks. Its pid goes to the file in HUNG. */
static void hang(void) {
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    FILE* file = fopen(getenv("HUNG"), "a");
    fprintf(file, "%d\n", getpid());
    fclose(file);
    sleep(100);
}

/* As a timer's thread does that loses its core while it has a file open. */
static void* close_later(void* file) {
    usleep(50000);
    fclose(file);
    return NULL;
}

static void record(const keel_host* host) {
    const keel_value name = {host->intern("work")};
    keel_end(step, keel_begin(step, is("no values") ? NULL : &name), NULL);
    if (is("text")) keel_end(step, keel_begin(step, &(keel_value){.text = "work"}), NULL);
    if (is("begin of async")) keel_end(job, keel_begin(job, &name), NULL);
    if (is("instant of span")) keel_instant(step, &name);
    if (is("emit of span")) keel_emit(step, &(keel_occurrence){sizeof(keel_occurrence)}, &name);
    if (is("ticks"))
        keel_emit(job, &(keel_occurrence){sizeof(keel_occurrence), .begin_ns = 5, .end_ns = 9},
                  &name);

    keel_occurrence half = {sizeof half, KEEL_PHASE_BEGIN};
    half.id = keel_emit(job, &half, &name);
    half.phase = KEEL_PHASE_END;
    if (!is("no END")) keel_emit(job, &half, NULL);
    lasting_step = keel_begin(step, &name);
}

static const char* start(const keel_host* host) {
    started_in = getpid();
    if (is("chdir") && chdir("/") != 0) return "no chdir";
    if (is("umask")) umask(022);
    if (is("descriptor") && dup(STDOUT_FILENO) < 0) return "no dup";
    pthread_t closer;
    if (getenv("BRIEF_FILE") != NULL)
        pthread_create(&closer, NULL, close_later, fopen("/dev/null", "r"));
    if (is("output")) printf("hello");
    if (is("child hangs in fork")) pthread_atfork(NULL, NULL, hang);
    if (is("parent hangs in fork")) pthread_atfork(hang, NULL, NULL);
    if (is("hangs with a daemon")) {
        if (fork() == 0) setsid();
        hang();
    }
    record(host);
    return NULL;
}

static void stop(const keel_host* host) {
    (void)host;
    if (is("child hangs at exit") && getpid() != started_in) hang();
    if (!is("no end")) keel_end(step, lasting_step, NULL);
}

const keel_plugin* keel_plugin_entry(void) {
    static keel_plugin plugin = {KEEL_PLUGIN_HEAD, .name = "careless", KEEL_EVENTS(events),
                                 .start = start, .stop = stop};
    plugin.shim = getenv("SHIM");
    return &plugin;
}
