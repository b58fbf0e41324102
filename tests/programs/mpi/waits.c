/* mpi-waits MODE [STEPS [fixed]]: ranks that wait for each other in one way. Work is sleep, since
 * there may be more ranks than cores. "fixed" follows Keel's advice. Each rank prints the time of
 * all steps, and how much of that it did not work. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD

static int rank, ranks, word, is_fixed;
static double worked_s;

/* A macro, so that the samples have its caller's line. */
#define WORK(ms) (worked_s -= MPI_Wtime(), usleep(1000 * (ms)), worked_s += MPI_Wtime())

/* The ranks take turns to have 40 ms more to do. */
static void refine(int step) { WORK(10 + (is_fixed ? 40 / ranks : step % ranks == rank ? 40 : 0)); }

static void moving(int step) {
    refine(step);
    MPI_Barrier(WORLD);
}

static void late_sender(int step) {
    const int sender = step % 2;
    refine(step);
    if (rank == sender) MPI_Send(&word, 1, MPI_INT, 1 - rank, 0, WORLD);
    if (rank != sender) MPI_Recv(&word, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, MPI_STATUS_IGNORE);
}

static void late_receiver(int step) {
    const int receiver = step % 2;
    refine(step);
    if (rank != receiver) MPI_Ssend(&word, 1, MPI_INT, receiver, 0, WORLD);
    if (rank == receiver) MPI_Recv(&word, 1, MPI_INT, 1 - rank, 0, WORLD, MPI_STATUS_IGNORE);
}

static void chain(int step) {
    if (is_fixed) WORK(20);
    if (rank != 0) MPI_Recv(&word, 1, MPI_INT, rank - 1, step, WORLD, MPI_STATUS_IGNORE);
    if (!is_fixed) WORK(20);
    if (rank != ranks - 1) MPI_Send(&word, 1, MPI_INT, rank + 1, step, WORLD);
    MPI_Barrier(WORLD);
}

static void polling(int step) {
    refine(step);
    if (rank == step % 2) return (void)MPI_Send(&word, 1, MPI_INT, 1 - rank, 0, WORLD);
    MPI_Request request;
    MPI_Irecv(&word, 1, MPI_INT, 1 - rank, 0, WORLD, &request);
    for (int is_done = 0; !is_done;) MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
}

/* On a communicator whose ranks are the other way round. */
static void persistent(int step) {
    static MPI_Comm reversed;
    static MPI_Request requests[2];
    if (step == 0) {
        MPI_Comm_split(WORLD, 0, -rank, &reversed);
        MPI_Send_init(&word, 1, MPI_INT, rank, 0, reversed, &requests[0]);
        MPI_Recv_init(&word, 1, MPI_INT, rank, 0, reversed, &requests[1]);
    }
    refine(step);
    MPI_Request* request = &requests[rank != step % 2];
    MPI_Start(request);
    MPI_Wait(request, MPI_STATUS_IGNORE);
}

static void fence(int step) {
    static MPI_Win window;
    static int* memory;
    if (step == 0) {
        MPI_Win_allocate(sizeof word, sizeof word, MPI_INFO_NULL, WORLD, &memory, &window);
        MPI_Win_fence(0, window);
    }
    refine(step);
    MPI_Put(&word, 1, MPI_INT, 1 - rank, 0, 1, MPI_INT, window);
    MPI_Win_fence(0, window);
}

static void file(int step) {
    refine(step);
    MPI_File shared;
    MPI_File_open(WORLD, "written", MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE,
                  MPI_INFO_NULL, &shared);
    MPI_File_write_at_all(shared, 4 * rank, &word, 1, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_close(&shared);
}

static void large(int step) {
    refine(step);
#if MPI_VERSION >= 4
    MPI_Allreduce_c(MPI_IN_PLACE, &word, 1, MPI_INT, MPI_SUM, WORLD);
#endif
}

static void ping_pong(int step) {
    (void)step;
    if (rank == 0) MPI_Send(&word, 1, MPI_INT, 1, 0, WORLD);
    MPI_Recv(&word, 1, MPI_INT, 1 - rank, 0, WORLD, MPI_STATUS_IGNORE);
    if (rank == 1) MPI_Send(&word, 1, MPI_INT, 0, 0, WORLD);
}

static void hang(int step) {
    (void)step;
    alarm(2);
    MPI_Recv(&word, 1, MPI_INT, 1 - rank, 7, WORLD, MPI_STATUS_IGNORE);
}

#define MODE(name) {#name, name}
static const struct {
    const char* name;
    void (*step)(int);
} modes[] = {MODE(moving),  MODE(late_sender), MODE(late_receiver), MODE(chain),
             MODE(polling), MODE(persistent),  MODE(fence),         MODE(file),
             MODE(large),   MODE(ping_pong),   MODE(hang)};

int main(int argc, char** argv) {
    size_t mode = 0;
    while (strcmp(modes[mode].name, argv[1]) != 0) ++mode;
    const int steps = argc > 2 ? atoi(argv[2]) : 10;
    is_fixed = argc > 3;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &ranks);
    MPI_Barrier(WORLD);
    const double begin_s = MPI_Wtime();
    for (int step = 0; step < steps; ++step) modes[mode].step(step);
    MPI_Barrier(WORLD);
    const double all_s = MPI_Wtime() - begin_s;
    printf("{\"rank\": %d, \"all_ns\": %.0f, \"waited_ns\": %.0f}\n", rank, all_s * 1e9,
           (all_s - worked_s) * 1e9);
    return MPI_Finalize();
}
