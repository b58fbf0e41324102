// A correct program that crashes on libomp when GCC builds it.
#include <omp.h>
#include <stdio.h>

int main(void) {
    puts("started");
#pragma omp parallel num_threads(2)
#pragma omp single
    {
        omp_event_handle_t event;
#pragma omp task detach(event)
        puts("detached");
        omp_fulfill_event(event);
    }
    return 0;
}
