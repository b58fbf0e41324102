/* Built under the names and symbol versions of both roctx libraries. It prints each mark, as
 * another tool would hear of it, and numbers its ranges unlike Keel's shim. */
#define _GNU_SOURCE
#include <stdio.h>
#include <unistd.h>

#include "roctx.h"

static _Thread_local int level;
static _Atomic uint64_t next_range = 1000;

#pragma GCC diagnostic ignored "-Wunused-parameter"
void roctxMarkA(const char* name) { printf("library: %s\n", name != NULL ? name : ""); }
int roctxRangePushA(const char* name) { return level++; }
int roctxRangePop(void) { return level > 0 ? --level : -1; }
uint64_t roctxRangeStartA(const char* name) { return next_range++; }
void roctxRangeStop(uint64_t range) {}

#ifndef ROCTX_OLD
int roctxGetThreadId(uint64_t* tid) { return *tid = (uint64_t)gettid(), 0; }
int roctxProfilerPause(uint64_t tid) { return 0; }
int roctxProfilerResume(uint64_t tid) { return 0; }
int roctxNameOsThread(const char* name) { return 0; }
int roctxNameHipDevice(const char* name, int device) { return 0; }
#endif
