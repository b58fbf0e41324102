/* Prints the stack that each of some first calls uses, and whether errno and dlerror() outlast
 * them. */
#include <dlfcn.h>
#include <errno.h>
#include <mpi.h>
#include <stdio.h>

#include "../ompt/stack_use.h"

enum { REQUESTS = 40 };

int main(void) {
    size_t used[4] = {0};
    int values[REQUESTS];
    MPI_Request requests[REQUESTS];
    MPI_Init(NULL, NULL);
    dlopen("/absent.so", RTLD_LAZY);
    errno = EDOM;
    MEASURE(used[0], MPI_Send(values, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD));
    MEASURE(used[1], MPI_Send(values, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_SELF));
    for (int i = 0; i < REQUESTS; ++i)
        MEASURE(used[2],
                MPI_Irecv(&values[i], 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD, &requests[i]));
    MEASURE(used[3], MPI_Waitall(REQUESTS, requests, MPI_STATUSES_IGNORE));
    const int kept_errno = errno == EDOM;
    printf("{\"errno\": %d, \"dlerror\": %d, \"stack\": [%zu, %zu, %zu, %zu]}\n", kept_errno,
           dlerror() != NULL, used[0], used[1], used[2], used[3]);
    return MPI_Finalize();
}
