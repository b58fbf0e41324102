/* Another PMPI tool. */
#include <mpi.h>
#include <stdio.h>

int MPI_Allreduce(const void* from, void* to, int count, MPI_Datatype type, MPI_Op operation,
                  MPI_Comm comm) {
    puts("the other tool ran");
    return PMPI_Allreduce(from, to, count, type, operation, comm);
}
