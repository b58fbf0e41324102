// stalls FINDING [fixed]: a GPU program with one cause of waiting, for HIP and for CUDA. "fixed"
// follows Keel's advice. It prints the time of its loop.
#ifdef __HIP__
#include <hip/hip_runtime.h>
#define GPU(name) hip##name
#define ALLOCATE_PINNED hipHostMalloc
#else
#define GPU(name) cuda##name
#define ALLOCATE_PINNED cudaMallocHost
#endif

#include <chrono>
#include <cstdio>
#include <cstring>
#include <string>
#include <vector>

/// On the simulator a kernel lasts 1 ns for each work-item, whatever its code.
template <int number>
__global__ void spin(long long cycles) {
#ifndef __HIP__
    for (const long long end = clock64() + cycles; clock64() < end;) continue;
#endif
}

namespace {

constexpr size_t block_bytes = 8 << 20;

void check(GPU(Error_t) status) {
    if (status != GPU(Success)) exit(1);
}

template <int number = 0>
void launch(unsigned us, GPU(Stream_t) stream = nullptr) {
#ifdef __HIP__
    spin<number><<<us, 1000, 0, stream>>>(0);
#else
    spin<number><<<1, 1, 0, stream>>>(2000LL * us);  // at about 2 GHz
#endif
}

void wait_often(bool is_fixed) {
    for (int i = 0; i < 5000; ++i) {
        launch(30);
        if (!is_fixed) check(GPU(DeviceSynchronize)());
    }
}

void upload(char* device, const char* host) {
    for (size_t i = 0; i < 100; ++i) {
        check(GPU(Memcpy)(device, host + 4096 * i, block_bytes, GPU(MemcpyHostToDevice)));
        launch(30);
    }
}

void allocate_often(bool is_fixed) {
    for (int i = 0; i < 200; ++i) {
        void* scratch = nullptr;
        if (!is_fixed) check(GPU(Malloc)(&scratch, 8 * block_bytes));
        launch(100);
        if (!is_fixed) check(GPU(Free)(scratch));
    }
}

/// The path is spin<1>, then spin<2>. spin<3> runs beside them.
void two_streams() {
    GPU(Stream_t) first = nullptr;
    GPU(Stream_t) second = nullptr;
    GPU(Event_t) produced = nullptr;
    check(GPU(StreamCreate)(&first));
    check(GPU(StreamCreate)(&second));
    check(GPU(EventCreate)(&produced));
    for (int i = 0; i < 10; ++i) {
        launch<1>(40'000, first);
        check(GPU(EventRecord)(produced, first));
        launch<3>(10'000, first);
        check(GPU(StreamWaitEvent)(second, produced, 0));
        launch<2>(30'000, second);
        check(GPU(StreamSynchronize)(second));
    }
}

}  // namespace

int main(int argc, char** argv) {
    const std::string finding = argv[1];
    const bool is_fixed = argc > 2;
    const std::vector<char> pageable(2 * block_bytes, 1);
    char* pinned = nullptr;
    char* device = nullptr;
    check(ALLOCATE_PINNED(&pinned, pageable.size()));
    std::memcpy(pinned, pageable.data(), pageable.size());
    check(GPU(Malloc)(&device, block_bytes));
    launch(1);
    check(GPU(DeviceSynchronize)());

    const auto begin = std::chrono::steady_clock::now();
    if (finding == "frequent_waits") wait_often(is_fixed);
    if (finding == "pageable_copy") upload(device, is_fixed ? pinned : pageable.data());
    if (finding == "frequent_allocation") allocate_often(is_fixed);
    if (finding == "two_streams") two_streams();
    check(GPU(DeviceSynchronize)());
    const std::chrono::nanoseconds all = std::chrono::steady_clock::now() - begin;
    std::printf("{\"all_ns\": %lld}\n", static_cast<long long>(all.count()));
}
