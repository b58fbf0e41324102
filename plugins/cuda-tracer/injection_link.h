/* Between the plugin and its injection library, which are always built together. */
#ifndef KEEL_CUDA_INJECTION_LINK_H
#define KEEL_CUDA_INJECTION_LINK_H

#include <stdint.h>

/* NOLINTBEGIN(modernize-*): this is C */

#define KEEL_CUDA_INJECTION_SERVICE "keel.cuda-injection/0"

typedef const void* (*keel_nvtx_tables)(uint32_t table_id);

typedef struct keel_cuda_injection {
    uint32_t size;
    /* Inside the driver's cuInit. */
    void (*start_cuda)(void);
    /* At the first NVTX call of each library. Returns 0 to leave its calls empty. */
    int (*start_nvtx)(keel_nvtx_tables);
} keel_cuda_injection;

/* NOLINTEND(modernize-*) */

#endif
