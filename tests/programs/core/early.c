/* A library whose constructor and destructor use OpenMP: before Keel's, and after. */
static int region(void) {
    int threads = 0;
#pragma omp parallel num_threads(2) reduction(+ : threads)
    ++threads;
    return threads;
}

int early_threads;
__attribute__((constructor)) static void construct(void) { early_threads = region(); }
__attribute__((destructor)) static void destruct(void) { early_threads = region(); }
