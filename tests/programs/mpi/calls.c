/* Two ranks. Most calls are on a communicator in which they have changed places, and each has a
 * size or a tag of its own. Exits with 1 if data or a status arrives wrong. */
#include <mpi.h>
#include <stdlib.h>

static int out[256], in[256];

static void expect(int truth) {
    if (!truth) exit(1);
}

static void send_all(MPI_Comm swapped, int to) {
    MPI_Send(out, 3, MPI_INT, to, 1, swapped);
    MPI_Ssend(out, 5, MPI_DOUBLE, to, 2, swapped);
    MPI_Request requests[100];
    for (int i = 0; i < 100; ++i) MPI_Isend(out, 2, MPI_INT, to, 3, swapped, &requests[i]);
    MPI_Waitall(100, requests, MPI_STATUSES_IGNORE);
    for (int tag = 4; tag <= 7; ++tag) MPI_Send(out, tag, MPI_INT, to, tag, swapped);
    MPI_Send(out, 9, MPI_INT, MPI_PROC_NULL, 8, swapped);
    MPI_Comm_free(&swapped);
}

static void receive_all(MPI_Comm swapped, int from) {
    MPI_Status status;
    MPI_Recv(in, 100, MPI_INT, from, 1, swapped, &status);
    expect(status.MPI_SOURCE == from && in[0] == 7);
    MPI_Recv(in, 100, MPI_DOUBLE, MPI_ANY_SOURCE, MPI_ANY_TAG, swapped, MPI_STATUS_IGNORE);
    MPI_Request requests[100];
    for (int i = 0; i < 100; ++i) MPI_Irecv(in + 2 * i, 2, MPI_INT, from, 3, swapped, &requests[i]);
    MPI_Waitall(100, requests, MPI_STATUSES_IGNORE);

    int flag = 0, index = 0, count = 0;
    MPI_Irecv(in, 50, MPI_INT, from, 99, swapped, &requests[0]); /* never sent */
    for (int i = 0; i < 10; ++i) MPI_Test(&requests[0], &flag, MPI_STATUS_IGNORE);
    MPI_Irecv(in, 50, MPI_INT, from, 4, swapped, &requests[1]);
    MPI_Waitany(2, requests, &index, &status);
    expect(index == 1 && status.MPI_TAG == 4);
    MPI_Irecv(in, 50, MPI_INT, from, 5, swapped, &requests[1]);
    int indices[2]; /* MPI may write one for each request, however few complete. */
    MPI_Waitsome(2, requests, &count, indices, MPI_STATUSES_IGNORE);
    expect(count == 1 && indices[0] == 1);
    MPI_Cancel(&requests[0]);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    MPI_Probe(MPI_ANY_SOURCE, 6, swapped, MPI_STATUS_IGNORE);
    MPI_Irecv(in, 50, MPI_INT, from, 6, swapped, &requests[0]);
    while (!flag) MPI_Testall(1, requests, &flag, MPI_STATUSES_IGNORE);
    MPI_Irecv(in, 50, MPI_INT, MPI_ANY_SOURCE, 7, swapped, &requests[0]);
    MPI_Comm_free(&swapped);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
}

static void collectives(MPI_Comm swapped, int me) {
    const int counts[] = {2, 3}, places[] = {0, 8}, mine[] = {counts[me], counts[me]};
    const MPI_Datatype types[] = {MPI_SHORT, MPI_SHORT};
    MPI_Bcast(out, 11, MPI_INT, 0, swapped);
    MPI_Allreduce(out, in, 12, MPI_INT, MPI_SUM, swapped);
    expect(in[0] == 14);
    MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, 13, MPI_INT, swapped);
    MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, counts, places, MPI_INT, swapped);
    MPI_Scatter(out, 14, MPI_INT, me == 1 ? MPI_IN_PLACE : in, me == 1 ? 0 : 14, MPI_INT, 1,
                swapped);
    MPI_Alltoall(out, 15, MPI_INT, in, 15, MPI_INT, swapped);
    MPI_Alltoallv(out, mine, places, MPI_INT, in, counts, places, MPI_INT, swapped);
    MPI_Request request;
    MPI_Ialltoallw(out, mine, places, types, in, counts, places, types, swapped, &request);
    MPI_Waitall(1, &request, MPI_STATUSES_IGNORE);
    MPI_Sendrecv(out, 1, MPI_INT, 1 - me, 20, in, 9, MPI_INT, 1 - me, 20, swapped,
                 MPI_STATUS_IGNORE);
}

int main(int argc, char** argv) {
    int rank = 0;
    MPI_Comm swapped;
    out[0] = 7;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &swapped);
    collectives(swapped, 1 - rank);
    (rank == 0 ? send_all : receive_all)(swapped, rank);

    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    expect(MPI_Rsend(out, 1, MPI_DATATYPE_NULL, 0, 30, MPI_COMM_WORLD) != MPI_SUCCESS);
    return MPI_Finalize();
}
