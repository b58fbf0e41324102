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

}  // namespace

int main(int argc, char** argv) {
    EXPECT(argc == 2);
    const Machine machine;
    const Executable code(machine.gpus[0], argv[1]);
    hsa_queue_t* queue = make_queue(machine.gpus[0], 4096);
    measure("bare", queue, code.kernel("idle", 64));
    measure("signalled", queue, code.kernel("idle", 64, make_signal(batch * batches)));
    HSA_OK(hsa_queue_destroy(queue));
}
