/* OpenMP regions inside ranges, the first of which opens before the runtime starts. */
#include <keel/markers.h>

static void region(void) {
#pragma omp parallel num_threads(2)
    {
        keel_range_push("body");
        keel_range_pop();
    }
}

int main(void) {
    keel_range_push("setup");
    region();
    keel_range_pop();
    region();
    keel_range_push("run");
    for (int step = 0; step < 3; ++step) {
        keel_range_push("step");
        region();
        region();
        keel_range_pop();
    }
    region();
    keel_range_pop();
    return 0;
}
