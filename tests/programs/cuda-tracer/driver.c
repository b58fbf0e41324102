/* As much of NVIDIA's driver library as keel doctor asks: TEST_CUDA_VERSION, or else no GPU. */
#include <cuda.h>
#include <stdlib.h>

CUresult cuInit(unsigned flags) {
    (void)flags;
    return getenv("TEST_CUDA_VERSION") != NULL ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

CUresult cuDriverGetVersion(int* version) {
    const char* text = getenv("TEST_CUDA_VERSION");
    *version = text != NULL ? (int)strtol(text, NULL, 10) : 0;
    return CUDA_SUCCESS;
}
