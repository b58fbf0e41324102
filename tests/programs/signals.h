/* Signal handlers for the test programs, which also run under sanitizers. */
#ifndef KEEL_TEST_SIGNALS_H
#define KEEL_TEST_SIGNALS_H

#include <signal.h>
#include <unistd.h>

/* For a signal that a timer or another process sends to this thread. GCC 12's TSan allocates a
 * thread's list of pending signals in its first blocking call, and loses a signal that comes just
 * then. So that call is made here, before the signal can come. */
static inline void handle_signal(int number, void (*handler)(int)) {
    usleep(1);
    signal(number, handler);
}

#endif
