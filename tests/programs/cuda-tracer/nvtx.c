/* Needs no GPU. With no argument it makes each kind of NVTX call; with "inject" it starts the tool
 * as CUDA's driver does. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int inject(void) {
    void* tool = dlopen(getenv("CUDA_INJECTION64_PATH"), RTLD_NOW);
    if (tool == NULL) return 1;
    int (*start)(void) = (int (*)(void))dlsym(tool, "InitializeInjection");
    printf("started %d\n", start());
    return dlerror() != NULL;
}

int main(int argc, char** argv) {
    if (argc > 1 && strcmp(argv[1], "inject") == 0) return inject();
    nvtxNameOsThreadA((uint32_t)gettid(), "trainer");
    printf("push %d\n", nvtxRangePushA("outer"));
    nvtxRangePushW(L"wide \u00e9\u20ac\U0001F680");
    nvtxMarkA("moment");
    nvtxRangePop();

    nvtxDomainHandle_t domain = nvtxDomainCreateA("solver");
    nvtxEventAttributes_t event = {.version = NVTX_VERSION,
                                   .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                   .messageType = NVTX_MESSAGE_TYPE_REGISTERED};
    event.message.registered = nvtxDomainRegisterStringA(domain, "registered");
    nvtxDomainRangePushEx(domain, &event);
    nvtxDomainRangePop(domain);

    const nvtxRangeId_t overlapping = nvtxRangeStartA("overlapping");
    printf("pop %d\n", nvtxRangePop());
    nvtxRangeEnd(overlapping);

    static char long_name[5000];
    memset(long_name, 'x', sizeof long_name - 1);
    nvtxMarkA(long_name);
    nvtxMarkA(NULL);
    return 0;
}
