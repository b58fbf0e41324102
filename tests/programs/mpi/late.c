/* mpi-late STEP_MS [RANK EXTRA_MS]: four steps of work, each ended by a collective call. RANK takes
 * longer over each, or with "die" for EXTRA_MS is killed in the third. Work is sleep, since there
 * are more ranks than cores. Each rank prints the nanoseconds that it really worked. */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char** argv) {
    int rank = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    const int is_chosen = argc > 3 && rank == atoi(argv[2]);
    double worked_s = 0;
    for (int step = 0; step < 4; ++step) {
        const double begin_s = MPI_Wtime();
        usleep(1000 * (atoi(argv[1]) + (is_chosen ? atoi(argv[3]) : 0)));
        worked_s += MPI_Wtime() - begin_s;
        if (is_chosen && step == 2 && strcmp(argv[3], "die") == 0) raise(SIGKILL);
        int sum = 0;
        MPI_Allreduce(&step, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    }
    printf("{\"rank\": %d, \"worked_ns\": %.0f}\n", rank, worked_s * 1e9);
    return MPI_Finalize();
}
