/* Heat spreading through a plate, on a GPU through OpenMP offload, with a snapshot analysed on the
 * host's threads every so often. It runs a fixed number of steps and never branches on a result.
 *
 *   clang -O2 -g -fopenmp --offload-arch=native offload.c -o offload
 */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

enum { size = 1024, cells = size * size, snapshots = 5, steps_per_snapshot = 20 };

static void diffuse(const float* from, float* to) {
#pragma omp target teams distribute parallel for collapse(2)
    for (int y = 1; y < size - 1; ++y)
        for (int x = 1; x < size - 1; ++x) {
            const int i = y * size + x;
            to[i] = 0.25f * (from[i - 1] + from[i + 1] + from[i - size] + from[i + size]);
        }
}

static void heat_the_edge(float* plate, float temperature) {
#pragma omp target teams distribute parallel for
    for (int x = 0; x < size; ++x) plate[x] = temperature;
}

static double mean_temperature(const float* plate) {
    double sum = 0;
#pragma omp parallel for reduction(+ : sum)
    for (int i = 0; i < cells; ++i) sum += plate[i];
    return sum / cells;
}

int main(void) {
    float* plate = malloc(cells * sizeof *plate);
    float* next = malloc(cells * sizeof *next);
    if (plate == NULL || next == NULL) return 1;
#pragma omp parallel for
    for (int i = 0; i < cells; ++i) plate[i] = next[i] = 20;
    printf("%d x %d cells, %d offload device(s)\n", size, size, omp_get_num_devices());

#pragma omp target data map(to : plate[0 : cells], next[0 : cells])
    for (int snapshot = 1; snapshot <= snapshots; ++snapshot) {
        heat_the_edge(plate, 100.0f * (float)snapshot);
        heat_the_edge(next, 100.0f * (float)snapshot);
        for (int step = 0; step < steps_per_snapshot; step += 2) {
            diffuse(plate, next);
            diffuse(next, plate);
        }
#pragma omp target update from(plate[0 : cells])
        printf("step %3d: mean temperature %.3f\n", snapshot * steps_per_snapshot,
               mean_temperature(plate));
    }
    free(plate);
    free(next);
    return 0;
}
