// Heat spreading from a hot corner of a triangular plate, by Jacobi iteration.
//
//     clang -O2 -g -fopenmp heat.c -o heat -lm
//     keel run -- ./heat
//
// The plate's rows grow longer from top to bottom, and a static schedule gives the last thread all
// the long ones: the summary shows the others waiting for it in `diffuse`. Run it again with
// OMP_SCHEDULE=static,8 to deal the rows out in turn, and the wait goes.
#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

enum { SIZE = 600, STEPS = 400, CHECK_EVERY = 10 };

// Row y has the cells 0 to y. Those on the plate's edges keep their temperature.
typedef double Plate[SIZE][SIZE];

static void initialise(Plate plate) {
#pragma omp parallel for
    for (int y = 0; y < SIZE; ++y)
        for (int x = 0; x < SIZE; ++x) plate[y][x] = x < SIZE / 8 && y > SIZE * 7 / 8 ? 900 : 300;
}

// The metal conducts worse as it gets hotter.
static double conductivity(double kelvin) { return 0.24 * pow(300 / kelvin, 0.7); }

static void diffuse(Plate now, Plate next) {
#pragma omp parallel for schedule(runtime)
    for (int y = 1; y < SIZE - 1; ++y)
        for (int x = 1; x < y; ++x) {
            const double around = now[y - 1][x] + now[y + 1][x] + now[y][x - 1] + now[y][x + 1];
            next[y][x] = now[y][x] + conductivity(now[y][x]) * (around - 4 * now[y][x]);
        }
}

static double largest_change(Plate before, Plate after) {
    double largest = 0;
#pragma omp parallel for schedule(static, 8) reduction(max : largest)
    for (int y = 1; y < SIZE - 1; ++y)
        for (int x = 1; x < y; ++x) largest = fmax(largest, fabs(after[y][x] - before[y][x]));
    return largest;
}

// Nobody has made this one parallel, so it shows as serial time.
static double entropy(Plate plate) {
    double sum = 0;
    for (int y = 0; y < SIZE; ++y)
        for (int x = 0; x <= y; ++x) sum += log(plate[y][x] / 300);
    return sum;
}

int main(void) {
    static Plate plates[2];
    initialise(plates[0]);
    initialise(plates[1]);

    double change = 0;
    double disorder = 0;
    for (int step = 1; step <= STEPS; ++step) {
        diffuse(plates[(step - 1) % 2], plates[step % 2]);
        if (step % CHECK_EVERY != 0) continue;
        change = largest_change(plates[(step - 1) % 2], plates[step % 2]);
        disorder = fmax(disorder, entropy(plates[step % 2]));
    }
    printf("%d steps on %d threads: last change %.4f K, peak entropy %.1f\n", STEPS,
           omp_get_max_threads(), change, disorder);
    return EXIT_SUCCESS;
}
