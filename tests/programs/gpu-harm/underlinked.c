/* A library that calls HIP and was not linked to it, so its reference names no symbol version. */
int hipGetDeviceCount(int* count);  // NOLINT(*-identifier-naming)

int count_gpus(void) {
    int count = 0;
    hipGetDeviceCount(&count);
    return count;
}
