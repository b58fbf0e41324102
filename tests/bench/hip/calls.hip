// bench-hip [paused]: the time that the calling thread spends in HIP and roctx calls. Each figure
// is that of the fastest of many short batches, since other work on the machine only ever adds
// time.
#include <hip/hip_runtime.h>

#include <algorithm>
#include <chrono>
#include <cstdio>

extern "C" [[gnu::weak]] int roctxRangePushA(const char* name);
extern "C" [[gnu::weak]] int roctxRangePop();

__global__ void nothing() {}

template <class Call, class Between = void (*)()>
static double least_ns(int batches, int calls, Call call, Between between = [] {}) {
    std::chrono::duration<double, std::nano> least = std::chrono::hours(1);
    for (int batch = 0; batch < batches; ++batch) {
        const auto start = std::chrono::steady_clock::now();
        for (int i = 0; i < calls; ++i) call();
        least = std::min<decltype(least)>(least, std::chrono::steady_clock::now() - start);
        between();
    }
    return least.count() / calls;
}

int main(int argc, char** /*argv*/) {
    hipStream_t stream;
    if (hipStreamCreate(&stream) != hipSuccess) return 1;
    nothing<<<1, 1, 0, stream>>>();
    if (hipDeviceSynchronize() != hipSuccess) return 1;
    if (argc > 1) (void)hipProfilerStop();

    int device = 0;
    unsigned flags = 0;
    printf("result get_device=%f\n", least_ns(500, 500, [&] { (void)hipGetDevice(&device); }));
    printf("result stream_flags=%f\n",
           least_ns(500, 500, [&] { (void)hipStreamGetFlags(stream, &flags); }));
    printf("result launch=%f\n", least_ns(
                                     300, 16, [&] { nothing<<<1, 1, 0, stream>>>(); },
                                     [&] { (void)hipStreamSynchronize(stream); }));
    if (roctxRangePushA != nullptr)
        printf("result range=%f\n", least_ns(500, 500, [] {
                   roctxRangePushA("forward pass");
                   roctxRangePop();
               }));
    return 0;
}
