/* A tool for CUDA_INJECTION64_PATH that only counts CUPTI's records of GPU work. Its counts are
 * what a trace must hold, and its cost is the least that any tracer has. */
#include <cupti.h>
#include <stdio.h>
#include <stdlib.h>

static _Atomic long kernels, copies, memsets;

static void lend(uint8_t** buffer, size_t* size_bytes, size_t* most_records) {
    *size_bytes = 8 << 20;
    *buffer = malloc(*size_bytes);
    *most_records = 0;
}

static void count(CUcontext context, uint32_t stream, uint8_t* buffer, size_t size_bytes,
                  size_t used_bytes) {
    (void)context, (void)stream, (void)size_bytes;
    CUpti_Activity* record = NULL;
    while (cuptiActivityGetNextRecord(buffer, used_bytes, &record) == CUPTI_SUCCESS) {
        kernels += record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
        copies += record->kind == CUPTI_ACTIVITY_KIND_MEMCPY;
        memsets += record->kind == CUPTI_ACTIVITY_KIND_MEMSET;
    }
    free(buffer);
}

static void report(void) {
    cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    printf("result kernels=%ld copies=%ld memsets=%ld\n", kernels, copies, memsets);
}

int InitializeInjection(void) { /* NOLINT(readability-identifier-naming): NVIDIA's name */
    cuptiActivityRegisterCallbacks(lend, count);
    cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
    cuptiActivityEnable(CUPTI_ACTIVITY_KIND_MEMCPY);
    cuptiActivityEnable(CUPTI_ACTIVITY_KIND_MEMSET);
    atexit(report);
    return 1;
}
