/* A program, or a library, with optional MPI. It prints what each way of looking for MPI finds.
 * With arguments, the program first opens each of those libraries and calls its `probe`. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>

/* NOLINTBEGIN(readability-identifier-naming): MPI's names */
int MPI_Init(int*, char***) __attribute__((weak));
int PMPI_Barrier(void*) __attribute__((weak));
void mpi_init_(int*) __attribute__((weak));
/* NOLINTEND(readability-identifier-naming) */

static int (*volatile in_data)(int*, char***) = MPI_Init;

static const char* look_up(const char* name) {
    dlerror();
    if (dlsym(RTLD_DEFAULT, name) != NULL) return "found";
    return dlerror() != NULL ? "absent" : "absent with no error";
}

void probe(void) {
    printf("weak: %d %d %d %d; dlsym: %s, %s, %s\n", MPI_Init != NULL, in_data != NULL,
           PMPI_Barrier != NULL, mpi_init_ != NULL, look_up("MPI_Init"), look_up("PMPI_Send"),
           look_up("mpi_init_"));
}

int main(int argc, char** argv) {
    for (int i = 1; i < argc; ++i) ((void (*)(void))dlsym(dlopen(argv[i], RTLD_NOW), "probe"))();
    probe();
    return 0;
}
