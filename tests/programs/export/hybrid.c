/* Two ranks with OpenMP, and the kinds of MPI call that tests/programs/mpi/calls.c lacks. With an
 * argument, rank 1 is killed while rank 0 waits for it. */
#include <mpi.h>
#include <omp.h>
#include <signal.h>

static int out[64], in[64];

static void compute(int threads) {
#pragma omp parallel for num_threads(threads) schedule(dynamic)
    for (int i = 0; i < 64; ++i) out[i] = i;
}

static void exchange(int rank) {
    MPI_Request request;
    if (rank == 0)
        MPI_Send_init(out, 2, MPI_INT, 1, 1, MPI_COMM_WORLD, &request);
    else
        MPI_Recv_init(in, 9, MPI_INT, 0, 1, MPI_COMM_WORLD, &request);
    for (int round = 0; round < 3; ++round) {
        MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Request_free(&request);

    if (rank == 0) {
        MPI_Send(out, 3, MPI_INT, 1, 2, MPI_COMM_WORLD);
        MPI_Send(out, 4, MPI_INT, 1, 3, MPI_COMM_WORLD);
    } else {
        MPI_Message message;
        MPI_Mprobe(0, MPI_ANY_TAG, MPI_COMM_WORLD, &message, MPI_STATUS_IGNORE);
        MPI_Mrecv(in, 9, MPI_INT, &message, MPI_STATUS_IGNORE);
        MPI_Recv(in, 9, MPI_INT, 0, MPI_ANY_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    /* A shift along a line: each rank has a neighbour on one side only. */
    MPI_Sendrecv(out, 5, MPI_INT, rank == 0 ? 1 : MPI_PROC_NULL, 4, in, 9, MPI_INT,
                 rank == 1 ? 0 : MPI_PROC_NULL, 4, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Sendrecv(out, 6, MPI_INT, 0, 5, in, 9, MPI_INT, 0, 5, MPI_COMM_SELF, MPI_STATUS_IGNORE);
    MPI_Recv(in, 9, MPI_INT, MPI_PROC_NULL, 6, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Gather(out, 7, MPI_INT, in, 7, MPI_INT, 1, MPI_COMM_WORLD);
}

int main(int argc, char** argv) {
    int rank = 0, provided = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int threads = 2; threads <= 3; ++threads) compute(threads);
    compute(2);
    exchange(rank);
    if (argc > 1) {
        /* Rank 0's request is posted before rank 1 can pass the barrier. */
        MPI_Request request;
        if (rank == 0) MPI_Irecv(in, 9, MPI_INT, 1, 7, MPI_COMM_WORLD, &request);
        MPI_Barrier(MPI_COMM_WORLD);
        if (rank == 1) raise(SIGKILL);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    return MPI_Finalize();
}
