// Smooths a signal again and again on an AMD GPU. hip.md profiles it.
#include <hip/hip_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <string>

constexpr int points = 1 << 12;
constexpr int steps = 10000;
constexpr int block = 256;
constexpr size_t bytes = points * sizeof(float);

void check(hipError_t status) {
    if (status == hipSuccess) return;
    std::fprintf(stderr, "smooth: %s\n", hipGetErrorString(status));
    std::exit(EXIT_FAILURE);
}

__global__ void average(const float* in, float* out) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = (in[(i + points - 1) % points] + in[i] + in[(i + 1) % points]) / 3;
}

void smooth(float* signal, float* scratch) {
    average<<<points / block, block>>>(signal, scratch);
    average<<<points / block, block>>>(scratch, signal);
}

void smooth_with_own_scratch(float* signal) {
    float* scratch = nullptr;
    check(hipMalloc(&scratch, bytes));
    smooth(signal, scratch);
    check(hipFree(scratch));
}

int main(int argc, char** argv) {
    const bool reuse = argc > 1 && std::string(argv[1]) == "--reuse";
    float* signal = nullptr;
    float* scratch = nullptr;
    check(hipMalloc(&signal, bytes));
    check(hipMalloc(&scratch, bytes));
    check(hipMemset(signal, 0, bytes));

    for (int step = 0; step < steps; ++step) {
        if (reuse)
            smooth(signal, scratch);
        else
            smooth_with_own_scratch(signal);
    }
    check(hipDeviceSynchronize());
    std::printf("%d steps on %d points\n", steps, points);
}
