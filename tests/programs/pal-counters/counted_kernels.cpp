// counted-kernels SCENARIO CODE_OBJECT [COUNT]: launches for the tests of pal-counters. The Nth
// launch of "idle" has N waves unless a scenario says otherwise.
#include <keel/gpusim.h>

#include <atomic>
#include <cstdlib>
#include <testing/hsa_program.hpp>
#include <thread>

using namespace hsa_program;

namespace {

constexpr uint32_t wave = 64;

void (*while_idle_runs)();
std::atomic<bool> idle_has_begun;
std::atomic<bool> other_has_ended;

/// COUNT launches of "idle" in one burst, then one of "store_value" with 100 waves.
void in_order(char** arguments) {
    const Machine machine;
    const Executable code(machine.gpus[0], arguments[0]);
    hsa_queue_t* queue = make_queue(machine.gpus[0]);
    for (int i = 1; i <= atoi(arguments[1]); ++i) submit(queue, code.kernel("idle", i * wave));
    const hsa_signal_t done = make_signal();
    submit(queue, code.kernel("store_value", 100 * wave, done, machine.allocate(machine.cpu, 16)));
    await(done);
    HSA_OK(hsa_signal_destroy(done));
    HSA_OK(hsa_queue_destroy(queue));
    puts("done");
}

/// On each GPU two queues race with COUNT launches of "idle", of 5 waves, while a third launches
/// "store_value" all the time. No kernel has its barrier bit.
void racing(char** arguments) {
    while_idle_runs = [] { usleep(500); };
    const Machine machine;
    std::atomic<size_t> racers = 2 * machine.gpus.size();
    const auto unordered = [](hsa_kernel_dispatch_packet_t packet) {
        packet.header &= ~barrier_bit;
        return packet;
    };
    std::vector<std::thread> threads;
    for (const Agent& gpu : machine.gpus) {
        const Executable code(gpu, arguments[0]);
        const auto idle = unordered(code.kernel("idle", 5 * wave));
        const auto other =
            unordered(code.kernel("store_value", 7 * wave, {}, machine.allocate(machine.cpu, 16)));
        for (int i = 0; i < 2; ++i)
            threads.emplace_back([&, idle, queue = make_queue(gpu)] {
                for (int left = atoi(arguments[1]); left > 0; --left) submit(queue, idle);
                drain(queue);
                --racers;
            });
        threads.emplace_back([&, other, queue = make_queue(gpu)] {
            while (racers != 0) {
                submit(queue, other);
                submit(queue, other);
                drain(queue);
            }
        });
    }
    for (std::thread& thread : threads) thread.join();
}

/// "idle", of 5 waves, cannot end until "store_value", of 7, has run on another queue.
void together(char** arguments) {
    while_idle_runs = [] {
        idle_has_begun = true;
        while (!other_has_ended) usleep(100);
    };
    const Machine machine;
    const Executable code(machine.gpus[0], arguments[0]);
    hsa_queue_t* first = make_queue(machine.gpus[0]);
    hsa_queue_t* second = make_queue(machine.gpus[0]);
    void* kernarg = machine.allocate(machine.cpu, 16);
    submit(first, code.kernel("idle", 5 * wave));
    while (!idle_has_begun) usleep(100);
    submit(second, code.kernel("store_value", 7 * wave, {}, kernarg));
    drain(second);
    other_has_ended = true;
    drain(first);
}

/// The first kernel to be submitted waits for the second, which is on another queue.
void backwards(char** arguments) {
    const Machine machine;
    const Executable code(machine.gpus[0], arguments[0]);
    hsa_queue_t* first = make_queue(machine.gpus[0]);
    const hsa_signal_t second_done = make_signal();
    submit(first, barrier(second_done, {}));
    submit(first, code.kernel("idle", wave));
    submit(make_queue(machine.gpus[0]), code.kernel("idle", 2 * wave, second_done));
    drain(first);
}

/// The second of three kernels waits for a signal that never comes. If COUNT is 0 the program
/// exits so; else it destroys that queue, launches a fourth and shuts the runtime down.
void stuck(char** arguments) {
    const Machine machine;
    const Executable code(machine.gpus[0], arguments[0]);
    hsa_queue_t* blocked = make_queue(machine.gpus[0]);
    hsa_queue_t* running = make_queue(machine.gpus[0]);
    submit(running, code.kernel("idle", wave));
    submit(blocked, barrier(make_signal(), {}));
    submit(blocked, code.kernel("idle", 2 * wave));
    submit(running, code.kernel("idle", 3 * wave));
    drain(running);
    if (atoi(arguments[1]) == 0) return;
    HSA_OK(hsa_queue_destroy(blocked));
    submit(running, code.kernel("idle", 4 * wave));
    drain(running);
    HSA_OK(hsa_shut_down());
}

void restart(char** arguments) {
    for (int run = 0; run < 2; ++run) {
        in_order(arguments);
        HSA_OK(hsa_shut_down());
    }
}

}  // namespace

KEEL_GPUSIM_KERNEL(idle, ) {
    if (while_idle_runs != nullptr) while_idle_runs();
}

int main(int argc, char** argv) {
    return run_scenario(argc, argv,
                        {{"in-order", in_order},
                         {"racing", racing},
                         {"together", together},
                         {"backwards", backwards},
                         {"stuck", stuck},
                         {"restart", restart}});
}
