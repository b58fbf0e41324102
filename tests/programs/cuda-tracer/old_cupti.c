/* A library with the functions, the version and the soname of CUDA 11.8's CUPTI. */
#include <stdint.h>

/* NOLINTBEGIN(readability-identifier-naming): NVIDIA's names */

int cuptiGetVersion(uint32_t* version) {
    *version = 18;
    return 0;
}

#define UNUSED(name) \
    int name(void) { return 1; }
UNUSED(cuptiGetResultString)
UNUSED(cuptiSubscribe)
UNUSED(cuptiGetCallbackName)
UNUSED(cuptiEnableCallback)
UNUSED(cuptiGetStreamIdEx)
UNUSED(cuptiActivityRegisterTimestampCallback)
UNUSED(cuptiActivityRegisterCallbacks)
UNUSED(cuptiActivityDisable)
UNUSED(cuptiActivityEnable)
UNUSED(cuptiActivityFlushAll)
UNUSED(cuptiActivityGetNextRecord)
UNUSED(cuptiActivityGetNumDroppedRecords)

/* NOLINTEND(readability-identifier-naming) */
