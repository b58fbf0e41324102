/* Prints the most stack that an NVTX call used, the process's first event included. */
#include <nvtx3/nvToolsExt.h>
#include <stdio.h>
#include <string.h>

#include "stack_use.h"

int main(void) {
    static char long_name[5000];
    memset(long_name, 'x', sizeof long_name - 1);
    nvtxInitialize(NULL); /* NVTX's own dlopen */
    size_t most = 0;
    nvtxDomainHandle_t domain = NULL;
    nvtxEventAttributes_t event = {.version = NVTX_VERSION,
                                   .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                   .messageType = NVTX_MESSAGE_TYPE_ASCII,
                                   .message.ascii = "short"};
    MEASURE(most, domain = nvtxDomainCreateA("solver"));
    MEASURE(most, nvtxDomainRangePushEx(domain, &event));
    MEASURE(most, nvtxMarkA(long_name));
    MEASURE(most, nvtxMarkW(L"wide"));
    MEASURE(most, nvtxRangeEnd(nvtxRangeStartA("overlapping")));
    MEASURE(most, nvtxDomainRangePop(domain));
    printf("%zu\n", most);
    return 0;
}
