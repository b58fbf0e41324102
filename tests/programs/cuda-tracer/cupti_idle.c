/* A tool for CUDA_INJECTION64_PATH that has CUPTI call an empty function at each launch, copy and
 * memset. That is the least that a paused tracer costs, if it is to miss no launch at a resume. */
#include <cupti.h>
#include <string.h>

static void ignore(void* user, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* call) {
    (void)user, (void)domain, (void)id, (void)call;
}

static void watch_launches(CUpti_SubscriberHandle subscriber, CUpti_CallbackDomain domain) {
    enum { most_functions = 2048 };
    for (CUpti_CallbackId id = 1; id < most_functions; ++id) {
        const char* name = NULL;
        if (cuptiGetCallbackName(domain, id, &name) != CUPTI_SUCCESS) continue;
        if (strstr(name, "Launch") || strstr(name, "Memcpy") || strstr(name, "Memset"))
            cuptiEnableCallback(1, subscriber, domain, id);
    }
}

int InitializeInjection(void) { /* NOLINT(readability-identifier-naming): NVIDIA's name */
    CUpti_SubscriberHandle subscriber = NULL;
    if (cuptiSubscribe(&subscriber, ignore, NULL) != CUPTI_SUCCESS) return 0;
    watch_launches(subscriber, CUPTI_CB_DOMAIN_RUNTIME_API);
    watch_launches(subscriber, CUPTI_CB_DOMAIN_DRIVER_API);
    return 1;
}
