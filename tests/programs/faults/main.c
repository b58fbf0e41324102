/* faults SCENARIO [NUMBER]: runs two regions and then behaves as real programs do. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "scenarios.h"

void say(const char* line) { dprintf(STDOUT_FILENO, "%s\n", line); }

void wait_for_go(void) {
    say("waiting");
    while (access("go", F_OK) != 0) usleep(1000);
}

static void marks_around_go(long count) {
    make_marks(count);
    wait_for_go();
    make_marks(count);
}

static void marks_under_limit(long count) {
    const struct rlimit limit = {500000, 500000};
    setrlimit(RLIMIT_FSIZE, &limit);
    make_marks(count);
}

static const Scenario others[] = {
    {"marks", make_marks}, {"wait", marks_around_go}, {"limit", marks_under_limit}, {NULL, NULL}};

int main(int argc, char** argv) {
    const Scenario* const lists[] = {endings, processes, others};
    for (size_t i = 0; argc > 1 && i < sizeof lists / sizeof *lists; ++i) {
        for (const Scenario* scenario = lists[i]; scenario->name != NULL; ++scenario) {
            if (strcmp(scenario->name, argv[1]) != 0) continue;
            make_regions(2);
            scenario->run(argc > 2 ? atol(argv[2]) : 0);
            say("done");
            return 7;
        }
    }
    return 2;
}
