/* What CUDA's driver and NVTX load as their tool. A child process may inherit the variables that
 * name this library without Keel itself; it then does nothing. */
#include <keel/plugin.h>

#include "injection_link.h"

#pragma weak keel_find_service

static const keel_cuda_injection* plugin(void) {
    return keel_find_service != NULL ? keel_find_service(KEEL_CUDA_INJECTION_SERVICE) : NULL;
}

/* NOLINTBEGIN(readability-identifier-naming): NVIDIA's names */

KEEL_EXPORT int InitializeInjection(void) {
    const keel_cuda_injection* keel = plugin();
    if (keel != NULL) keel->start_cuda();
    return 1;
}

KEEL_EXPORT int InitializeInjectionNvtx2(keel_nvtx_tables tables) {
    const keel_cuda_injection* keel = plugin();
    return keel != NULL && keel->start_nvtx(tables);
}

/* NOLINTEND(readability-identifier-naming) */
