/* harm-probe [LIBRARY]: asks whether HIP is there in each way, before and after it opens LIBRARY.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>

__attribute__((weak)) int hipGetDeviceCount(int* count);  // NOLINT(*-identifier-naming)

static void ask(const char* way, void* function) {
    int count = 0;
    if (function != NULL) ((int (*)(int*))function)(&count);
    printf("%s: %s, %d GPUs, %s\n", way, function != NULL ? "HIP" : "no HIP", count,
           dlerror() != NULL ? "an error" : "no error");
}

int main(int argc, char** argv) {
    ask("weak", (void*)hipGetDeviceCount);
    ask("default", dlsym(RTLD_DEFAULT, "hipGetDeviceCount"));
    ask("next", dlsym(RTLD_NEXT, "hipGetDeviceCount"));
    if (argc > 1 && dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL) != NULL)
        ask("opened", dlsym(RTLD_DEFAULT, "hipGetDeviceCount"));
    return 0;
}
