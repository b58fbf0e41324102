/* A rank with no MPI: one range, named by the argument. Prints the wall clock from inside it. */
#include <keel/markers.h>
#include <stdio.h>
#include <time.h>

int main(int argc, char** argv) {
    struct timespec now;
    keel_range_push(argc > 1 ? argv[1] : "work");
    clock_gettime(CLOCK_REALTIME, &now);
    keel_range_pop();
    printf("%lld\n", now.tv_sec * 1000000000LL + now.tv_nsec);
    return 0;
}
