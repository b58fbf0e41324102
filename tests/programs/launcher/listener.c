/* Prints "[NUMBER]" for each signal that it gets, or "[NUMBER=VALUE]" for one that was queued with
 * a value. SIGRTMAX ends it. */
#define _GNU_SOURCE
#include <signal.h>
#include <stdio.h>

int main(void) {
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    setvbuf(stdout, NULL, _IONBF, 0);
    printf("ready");
    for (;;) {
        siginfo_t info;
        if (sigwaitinfo(&all, &info) < 0) continue;
        if (info.si_signo == SIGRTMAX) return 0;
        if (info.si_code == SI_QUEUE)
            printf("[%d=%d]", info.si_signo, info.si_value.sival_int);
        else
            printf("[%d]", info.si_signo);
    }
}
