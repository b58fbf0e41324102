// bench-host-time LAUNCHES CALLS: the CPU time that the calling thread spends on each, in the
// median batch. With neither, it only starts HIP.
#include <hip/hip_runtime.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <fstream>
#include <string>
#include <vector>

__global__ void nothing() {}

static double thread_ns() {
    timespec now{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1e9 + now.tv_nsec;
}

template <class Once>
static void measure(const char* key, int count, int batch_size, hipStream_t stream, Once once) {
    std::vector<double> batches_ns;
    for (int done = 0; done < count; done += batch_size) {
        const double start_ns = thread_ns();
        for (int i = 0; i < batch_size; ++i) once();
        batches_ns.push_back((thread_ns() - start_ns) / batch_size);
        if (hipStreamSynchronize(stream) != hipSuccess) exit(1);
    }
    if (batches_ns.empty()) return;
    std::sort(batches_ns.begin(), batches_ns.end());
    printf("result %s=%f\n", key, batches_ns[batches_ns.size() / 2]);
}

/// `keel run` stays, beside the program.
static void print_parent_memory() {
    std::ifstream status("/proc/" + std::to_string(getppid()) + "/status");
    for (std::string word; status >> word;)
        if (word == "VmHWM:" && status >> word) printf("result parent_kb=%s\n", word.c_str());
}

int main(int argc, char** argv) {
    int devices = 0;
    if (argc != 3 || hipGetDeviceCount(&devices) != hipSuccess) return 1;
    const int launches = atoi(argv[1]), calls = atoi(argv[2]);
    if (launches + calls != 0) {
        hipStream_t stream;
        if (hipStreamCreate(&stream) != hipSuccess) return 1;
        int device = 0;
        measure("launch_ns", launches, 100, stream, [&] { nothing<<<1, 1, 0, stream>>>(); });
        measure("call_ns", calls, 2000, stream, [&] { (void)hipGetDevice(&device); });
    }
    print_parent_memory();
    return 0;
}
