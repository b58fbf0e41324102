// planted-hip CASE: each case has one cause, on the line that is marked with its name. On the
// simulator a kernel lasts 10 us and 1 ns for each work-item.
#include <hip/hip_runtime.h>
#include <unistd.h>

#include <ctime>
#include <string>
#include <vector>

extern "C" __global__ void solve() {}
extern "C" __global__ void smooth() {}

namespace {

void check(hipError_t status) {
    if (status != hipSuccess) exit(1);
}

[[gnu::noinline]] void read_input() {
    check(usleep(120'000) == 0 ? hipSuccess : hipErrorUnknown);  // planted: input
}

[[gnu::noinline]] void step(bool reads) {
    smooth<<<10'000, 1000>>>();                   // planted: minor
    solve<<<reads ? 10'000 : 150'000, 1000>>>();  // planted: kernel
    check(hipDeviceSynchronize());                // planted: wait
    if (reads) read_input();
}

[[gnu::noinline]] void upload() {
    constexpr size_t bytes = 8 << 20;
    char* host = nullptr;
    char* device = nullptr;
    check(hipHostMalloc(&host, bytes));
    check(hipMalloc(&device, bytes));  // planted: allocation
    for (int i = 0; i < 60; ++i) {
        check(hipMemcpy(device, host, bytes, hipMemcpyHostToDevice));  // planted: copy
        smooth<<<1, 64>>>();
    }
}

[[gnu::noinline]] void poll() {
    for (int i = 0; i < 3000; ++i) {
        smooth<<<1, 64>>>();
        check(hipStreamSynchronize(nullptr));  // planted: poll
    }
}

/// Until the process has used one more second of CPU time.
[[gnu::noinline]] void copy_on_host() {
    std::vector<char> bytes(32 << 20);
    char* half = &bytes[16 << 20];
    check(hipDeviceSynchronize());
    for (const clock_t end = clock() + CLOCKS_PER_SEC; clock() < end;)
        check(hipMemcpy(half, &bytes[0], 16 << 20, hipMemcpyHostToHost));  // planted: host
}

}  // namespace

int main(int argc, char** argv) {
    const std::string name = argc > 1 ? argv[1] : "";
    if (name == "copy") upload();
    if (name == "poll") poll();
    if (name == "host") copy_on_host();
    for (int i = 0; i < 10 && (name == "input" || name == "kernel"); ++i) step(name == "input");
    check(hipDeviceSynchronize());
}
