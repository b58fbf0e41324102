#ifndef KEEL_TESTS_FAULTS_SCENARIOS_H
#define KEEL_TESTS_FAULTS_SCENARIOS_H

#include "work.h"

typedef struct Scenario {
    const char* name; /* NULL ends a list */
    void (*run)(long number);
} Scenario;

extern const Scenario endings[];
extern const Scenario processes[];

/* A line on standard output, at once, so that no fork repeats it and no kill loses it. */
void say(const char* line);
/* Says "waiting", and returns when there is a file called "go". */
void wait_for_go(void);

#endif
