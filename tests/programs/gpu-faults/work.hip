// Uses HIP before main and after it, as a program or as a library that is opened.
#include <hip/hip_runtime.h>
#include <unistd.h>

#include <cstdio>

extern "C" __global__ void nothing() {}

/// Prints whether an allocation, a launch, a copy and a free all succeeded.
static void step_in(const char* when) {
    static char host[1 << 16];
    void* device = nullptr;
    bool works = hipMalloc(&device, sizeof host) == hipSuccess;
    // Not <<< >>>, with which HIP writes to a thread-local stack that exit has already freed.
    void* none[1] = {};
    (void)hipLaunchKernel(reinterpret_cast<const void*>(nothing), 1, 1, none, 0, nullptr);
    works = works && hipMemcpy(device, host, sizeof host, hipMemcpyHostToDevice) == hipSuccess &&
            hipFree(device) == hipSuccess && hipGetLastError() == hipSuccess;
    dprintf(STDOUT_FILENO, "%s %s\n", when, works ? "works" : "fails");
}

/// HIP registers a file's kernels after its other constructors, so this one cannot launch.
static const struct Early {
    Early() { (void)hipMalloc(&memory, 4096); }
    ~Early() { (void)hipFree(memory); }
    void* memory = nullptr;
} early;

extern "C" int run_library() {
    step_in("call");
    static const struct Late {
        ~Late() { step_in("static destructor"); }
    } late;
    atexit([] { step_in("atexit"); });
    return 0;
}

int main() { return run_library(); }
