// A wave on a string, shared among MPI ranks and OpenMP threads. mpi-openmp.md profiles it.
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { POINTS = 400000, STEPS = 40, SAVE_EVERY = 10 };

// Each rank has the points 1 to POINTS, and a copy of one neighbouring point at either end.
static double height[POINTS + 2];
static double speed[POINTS + 2];

static void exchange(int left, int right) {
    MPI_Sendrecv(&height[1], 1, MPI_DOUBLE, left, 0, &height[POINTS + 1], 1, MPI_DOUBLE, right, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Sendrecv(&height[POINTS], 1, MPI_DOUBLE, right, 1, &height[0], 1, MPI_DOUBLE, left, 1,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void advance(void) {
#pragma omp parallel
    {
#pragma omp for
        for (int i = 1; i <= POINTS; ++i)
            speed[i] += (height[i - 1] - 2 * height[i] + height[i + 1]) / 4;
#pragma omp for
        for (int i = 1; i <= POINTS; ++i) height[i] += speed[i];
    }
}

static void save(const double* all, int count, bool binary) {
    FILE* file = fopen("wave.out", "w");
    if (file == NULL) MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    if (binary)
        fwrite(all, sizeof *all, count, file);
    else
        for (int i = 0; i < count; ++i) fprintf(file, "%.17g\n", all[i]);
    fclose(file);
}

int main(int argc, char** argv) {
    int rank = 0;
    int ranks = 0;
    int provided = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    const bool binary = argc > 1 && strcmp(argv[1], "--binary") == 0;
    double* all = rank == 0 ? malloc(sizeof *all * POINTS * ranks) : NULL;
    for (int i = 1; i <= POINTS; ++i) height[i] = (i % 1000) / 999.0;

    const double start = MPI_Wtime();
    for (int step = 0; step < STEPS; ++step) {
        exchange((rank + ranks - 1) % ranks, (rank + 1) % ranks);
        advance();
        if (step % SAVE_EVERY != 0) continue;
        MPI_Gather(&height[1], POINTS, MPI_DOUBLE, all, POINTS, MPI_DOUBLE, 0, MPI_COMM_WORLD);
        if (rank == 0) save(all, POINTS * ranks, binary);
    }
    if (rank == 0) printf("%d steps on %d ranks in %.2f s\n", STEPS, ranks, MPI_Wtime() - start);
    free(all);
    MPI_Finalize();
}
