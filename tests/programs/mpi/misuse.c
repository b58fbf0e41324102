/* mpi-misuse WAY: starts or ends MPI wrongly, and exits with 5 if MPI lets it. */
#include <mpi.h>
#include <string.h>

int main(int argc, char** argv) {
    const char* way = argc > 1 ? argv[1] : "";
    if (strcmp(way, "early") == 0) MPI_Barrier(MPI_COMM_WORLD);
    MPI_Init(NULL, NULL);
    if (strcmp(way, "twice") == 0) MPI_Init(NULL, NULL);
    MPI_Finalize();
    if (strcmp(way, "late") == 0) MPI_Barrier(MPI_COMM_WORLD);
    if (strcmp(way, "again") == 0) MPI_Finalize();
    return 5;
}
