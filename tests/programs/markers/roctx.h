/* roctx as its users see it. No ROCm package that the tests can install has the library. */
#pragma once

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#ifdef ROCTX_WEAK
#define ROCTX_API __attribute__((weak))
#else
#define ROCTX_API
#endif

ROCTX_API void roctxMarkA(const char* name);
ROCTX_API int roctxRangePushA(const char* name);
ROCTX_API int roctxRangePop(void);
ROCTX_API uint64_t roctxRangeStartA(const char* name);
ROCTX_API void roctxRangeStop(uint64_t range);

/* Only the new library has these. */
ROCTX_API int roctxGetThreadId(uint64_t* tid);
ROCTX_API int roctxProfilerPause(uint64_t tid);
ROCTX_API int roctxProfilerResume(uint64_t tid);
ROCTX_API int roctxNameOsThread(const char* name);
ROCTX_API int roctxNameHipDevice(const char* name, int device);

#ifdef __cplusplus
}
#endif
