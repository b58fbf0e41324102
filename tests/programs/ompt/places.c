// Directives in functions that are inlined, or that end with the directive. A comment on each names
// the function that it must be shown in.
#include <unistd.h>

static double values[64];

static void inlined(double scale) {
#pragma omp parallel for num_threads(2)  // region in inlined
    for (int i = 0; i < 64; ++i) values[i] += scale;
}

__attribute__((noinline)) void ends_with_region(void) {
    usleep(1);

#pragma omp parallel num_threads(2)  // region in ends_with_region
    usleep(1);
}

__attribute__((noinline)) void spawn(int count) {
    usleep(1);
#pragma omp parallel num_threads(2)  // region in spawn
#pragma omp single
    for (int i = 0; i < count; ++i) {
#pragma omp task  // task in spawn
        values[i] += 1;
    }
    usleep(1);
}

int main(int argc, char** argv) {
    (void)argv;
    inlined(argc);
    ends_with_region();
    spawn(2);
    return 0;
}
