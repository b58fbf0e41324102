// bench-dispatch CODE_OBJECT: the launching thread's CPU time for one kernel dispatch. Each batch
// fits the ring, so that the time of the GPU plays no part.
#include <algorithm>
#include <ctime>
#include <testing/hsa_program.hpp>

using namespace hsa_program;

namespace {

constexpr int batch = 200;
constexpr int batches = 51;

double thread_ns() {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return static_cast<double>(time.tv_sec) * 1e9 + static_cast<double>(time.tv_nsec);
}

/// Prints the median batch, and the mean of all, which includes warming up.
void measure(const char* name, hsa_queue_t* queue, const hsa_kernel_dispatch_packet_t& packet) {
    std::vector<double> costs;
    double total = 0;
    for (int round = 0; round < batches; ++round) {
        const double begin = thread_ns();
        for (int i = 0; i < batch; ++i) submit(queue, packet);
        total += costs.emplace_back((thread_ns() - begin) / batch);
        drain(queue);
    }
    std::ranges::sort(costs);
    printf("result %s_ns=%.1f %s_mean_ns=%.1f\n", name, costs[batches / 2], name, total / batches);
}

/// From the end of a kernel on the GPU until the thread that waits for its signal knows.
void measure_wake_up(const Agent& gpu, hsa_queue_t* queue, const Executable& code) {
    HSA_OK(hsa_amd_profiling_set_profiler_enabled(queue, 1));
    const hsa_signal_t done = make_signal();
    std::vector<uint64_t> delays;
    for (int round = 0; round < batches; ++round) {
        hsa_signal_store_relaxed(done, 1);
        submit(queue, code.kernel("idle", 1'000'000, done));
        await(done);
        uint64_t now = 0;
        hsa_amd_profiling_dispatch_time_t time{};
        HSA_OK(hsa_system_get_info(HSA_SYSTEM_INFO_TIMESTAMP, &now));
        HSA_OK(hsa_amd_profiling_get_dispatch_time(gpu.handle, done, &time));
        delays.push_back(now - time.end);
    }
    std::ranges::sort(delays);
    printf("result wake_ns=%lu\n", delays[batches / 2]);
}

}  // namespace

int main(int argc, char** argv) {
    EXPECT(argc == 2);
    const Machine machine;
    const Executable code(machine.gpus[0], argv[1]);
    hsa_queue_t* queue = make_queue(machine.gpus[0], 4096);
    measure("bare", queue, code.kernel("idle", 64));
    measure("signalled", queue, code.kernel("idle", 64, make_signal(batch * batches)));
    measure_wake_up(machine.gpus[0], queue, code);
    HSA_OK(hsa_queue_destroy(queue));
}
