/* Rank 1 sleeps before each reduction. */
#include <mpi.h>
#include <unistd.h>

int main(int argc, char** argv) {
    int rank = 0;
    int sum = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int step = 0; step < 10; ++step) {
        usleep(10000);
        if (rank == 1) usleep(100000);                                   /* planted: late */
        MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD); /* planted: reduce */
    }
    return MPI_Finalize();
}
