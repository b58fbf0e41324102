// hsa-queues-program SCENARIO CODE_OBJECT: uses queues in the ways that an interceptor can break.
// Every scenario passes untraced too.
#include <dlfcn.h>
#include <hsa/amd_hsa_signal.h>
#include <sys/wait.h>

#include <cstdlib>
#include <testing/hsa_program.hpp>
#include <thread>

#include "queue_request.hpp"

using namespace hsa_program;

namespace {

struct Setup {
    explicit Setup(char** arguments, uint32_t ring = 64)
        : code(machine.gpus[0], arguments[0]), queue(make_queue(machine.gpus[0], ring)) {}

    Machine machine;
    Executable code;
    hsa_queue_t* queue;
};

hsa_kernel_dispatch_packet_t unordered(hsa_kernel_dispatch_packet_t packet) {
    packet.header &= ~barrier_bit;
    return packet;
}

/// Runs for an hour.
hsa_kernel_dispatch_packet_t endless(const Executable& code, hsa_signal_t done) {
    auto packet = code.kernel("idle", 4'000'000'000, done);
    packet.grid_size_y = 900;
    return packet;
}

void plain(char** arguments) {
    const Setup setup(arguments);
    HSA_OK(hsa_amd_profiling_set_profiler_enabled(setup.queue, 0));
    submit(setup.queue, setup.code.kernel("idle", 64));
    submit(setup.queue, setup.code.kernel("_Z5scalePfi", 6400));
    drain(setup.queue);
    const auto* doorbell = reinterpret_cast<amd_signal_t*>(setup.queue->doorbell_signal.handle);
    puts(doorbell->kind == AMD_SIGNAL_KIND_DOORBELL ? "hardware doorbell" : "intercepted");
    HSA_OK(hsa_queue_destroy(setup.queue));
    HSA_OK(hsa_executable_destroy(setup.code.handle));
    HSA_OK(hsa_shut_down());
}

/// ROCr 5.2 finds its tools through this variable alone.
void without_tools(char** arguments) {
    unsetenv("HSA_TOOLS_LIB");
    plain(arguments);
}

void restart(char** arguments) {
    for (int life = 0; life < 3; ++life) plain(arguments);
}

/// A signal must never be seen before one that the GPU completed earlier.
void order(char** arguments) {
    const Setup setup(arguments);
    hsa_queue_t* other = make_queue(setup.machine.gpus[1]);
    const hsa_signal_t first = make_signal();
    const hsa_signal_t shared = make_signal();
    const hsa_signal_t last = make_signal();
    for (int round = 0; round < 100; ++round) {
        hsa_signal_store_relaxed(first, 1);
        hsa_signal_store_relaxed(shared, 3);
        hsa_signal_store_relaxed(last, 2);
        submit(other, barrier(shared, last));
        submit(setup.queue, setup.code.kernel("idle", 64, first));
        for (int i = 0; i < 3; ++i) submit(setup.queue, setup.code.kernel("idle", 128, shared));
        drain(setup.queue);
        EXPECT(hsa_signal_load_scacquire(first) == 0 && hsa_signal_load_scacquire(shared) == 0);
        submit(setup.queue, barrier({}, last));
        await(last);
    }
}

/// Short kernels complete beside an endless one, in its own queue and in another.
void overtake(char** arguments) {
    const Setup setup(arguments);
    const hsa_signal_t never = make_signal();
    submit(setup.queue, endless(setup.code, never));
    for (hsa_queue_t* queue : {setup.queue, make_queue(setup.machine.gpus[0])})
        for (int i = 0; i < 100; ++i) {
            const hsa_signal_t done = make_signal();
            submit(queue, unordered(setup.code.kernel("idle", 64, done)));
            await(done);
        }
    HSA_OK(hsa_queue_destroy(setup.queue));
    EXPECT(hsa_signal_load_scacquire(never) == 1);
}

/// Three threads outrun one small ring: with bare kernels, signalled ones, and barriers.
void flood(char** arguments) {
    const Setup setup(arguments);
    constexpr int count = 1000;
    const hsa_signal_t done = make_signal(3 * count);
    const auto repeat = [&](auto packet) {
        for (int i = 0; i < count; ++i) submit(setup.queue, packet);
    };
    {
        const std::jthread bare([&] { repeat(setup.code.kernel("idle", 6400)); });
        const std::jthread signalled([&] { repeat(setup.code.kernel("idle", 64, done)); });
        repeat(barrier({}, done));
    }
    repeat(barrier({}, done));
    await(done);
}

/// Fills the ring to its last slot behind a barrier that only this thread can open.
void gate(char** arguments) {
    const Setup setup(arguments);
    const hsa_signal_t open = make_signal();
    submit(setup.queue, barrier(open, {}));
    for (uint32_t i = 1; i < setup.queue->size; ++i)
        submit(setup.queue, setup.code.kernel("idle", 64));
    hsa_signal_store_screlease(open, 0);
    for (int i = 0; i < 137; ++i) submit(setup.queue, setup.code.kernel("idle", 64));
    drain(setup.queue);
}

/// Rings once for many kernels, as HIP does for a graph. Some batches wrap around the ring's end,
/// and the last fills it.
void batches(char** arguments) {
    const Setup setup(arguments);
    hsa_queue_t* queue = setup.queue;
    auto* ring = static_cast<hsa_kernel_dispatch_packet_t*>(queue->base_address);
    for (const uint32_t count : {24, 24, 24, 50, 50, 64}) {
        const uint64_t end = hsa_queue_add_write_index_relaxed(queue, count) + count;
        while (end - hsa_queue_load_read_index_scacquire(queue) > queue->size) usleep(100);
        for (uint64_t index = end - count; index < end; ++index) {
            auto packet = setup.code.kernel("idle", 64 + index);
            const uint16_t header = std::exchange(packet.header, HSA_PACKET_TYPE_INVALID);
            ring[index % queue->size] = packet;
            __atomic_store_n(&ring[index % queue->size].header, header, __ATOMIC_RELEASE);
        }
        hsa_signal_store_screlease(queue->doorbell_signal, static_cast<int64_t>(end - 1));
    }
    drain(queue);
}

/// The runtime's handler thread waits for a kernel, as a HIP stream callback may.
void busy_handler(char** arguments) {
    const Setup setup(arguments);
    static hsa_signal_t kernel_done = make_signal();
    static hsa_signal_t handler_state = make_signal(2);
    const auto handler = [](hsa_signal_value_t, void*) {
        hsa_signal_store_screlease(handler_state, 1);
        await(kernel_done);
        hsa_signal_store_screlease(handler_state, 0);
        return false;
    };
    HSA_OK(
        hsa_amd_signal_async_handler(make_signal(0), HSA_SIGNAL_CONDITION_EQ, 0, handler, nullptr));
    while (hsa_signal_load_scacquire(handler_state) == 2) usleep(100);
    submit(setup.queue, setup.code.kernel("idle", 64, kernel_done));
    await(handler_state);
}

/// Ends with ten short kernels in flight, an endless one and two behind it. With a further
/// argument it shuts the runtime down first.
void abandon(char** arguments) {
    const Setup setup(arguments);
    for (int i = 0; i < 10; ++i) submit(setup.queue, setup.code.kernel("idle", 64));
    submit(setup.queue, endless(setup.code, {}));
    submit(setup.queue, setup.code.kernel("idle", 64, make_signal()));
    submit(setup.queue, setup.code.kernel("idle", 64));
    if (arguments[1] != nullptr) HSA_OK(hsa_shut_down());
}

/// A child exits while its parent has work in flight.
void forks(char** arguments) {
    const Setup setup(arguments);
    const hsa_signal_t open = make_signal();
    submit(setup.queue, barrier(open, {}));
    for (int i = 0; i < 5; ++i) submit(setup.queue, setup.code.kernel("idle", 64));
    const pid_t child = fork();
    if (child == 0) exit(0);
    int status = -1;
    EXPECT(waitpid(child, &status, 0) == child && status == 0);
    hsa_signal_store_screlease(open, 0);
    drain(setup.queue);
}

void queue_kinds(char** arguments) {
    const Setup setup(arguments);
    const auto create = [&](uint32_t size, hsa_queue_type_t type, hsa_queue_t** queue) {
        return hsa_queue_create(setup.machine.gpus[0].handle, size, type, nullptr, nullptr,
                                UINT32_MAX, UINT32_MAX, queue);
    };
    hsa_queue_t* queue = nullptr;
    EXPECT(create(100, HSA_QUEUE_TYPE_MULTI, &queue) == HSA_STATUS_ERROR_INVALID_ARGUMENT);
    EXPECT(create(64, HSA_QUEUE_TYPE_MULTI, nullptr) == HSA_STATUS_ERROR_INVALID_ARGUMENT);
    for (const auto type : {HSA_QUEUE_TYPE_SINGLE, HSA_QUEUE_TYPE_COOPERATIVE,
                            HSA_QUEUE_TYPE_COOPERATIVE, HSA_QUEUE_TYPE_MULTI}) {
        HSA_OK(create(64, type, &queue));
        submit(queue, setup.code.kernel("idle", 64));
        drain(queue);
        HSA_OK(hsa_queue_destroy(queue));
    }
    HSA_OK(hsa_shut_down());
}

/// Asks newer_table.cpp, which is the further argument, for three queues; the second is refused.
void queue_requests(char** arguments) {
    using keel::hsa_queues::QueueRequest;
    const Setup setup(arguments);
    auto* create = reinterpret_cast<hsa_status_t (*)(hsa_agent_t, QueueRequest*, uint32_t)>(
        dlsym(dlopen(arguments[1], RTLD_LAZY), "newer_queue_create"));
    std::vector<QueueRequest> requests;
    for (const uint32_t packets : {64, 100, 256})
        requests.push_back({.version = 1,
                            .ring_bytes = packets * 64,
                            .priority = HSA_AMD_QUEUE_PRIORITY_HIGH,
                            .type = HSA_QUEUE_TYPE_MULTI});
    EXPECT(create(setup.machine.gpus[0].handle, requests.data(), 3) ==
           HSA_STATUS_ERROR_INVALID_ARGUMENT);
    EXPECT(requests[1].queue == nullptr);
    for (const QueueRequest& request : {requests[0], requests[2]}) {
        EXPECT(request.queue->size == request.ring_bytes / 64);
        submit(request.queue, setup.code.kernel("idle", 64));
        drain(request.queue);
        HSA_OK(hsa_queue_destroy(request.queue));
    }
}

}  // namespace

int main(int argc, char** argv) {
    return run_scenario(argc, argv,
                        {{"plain", plain},
                         {"without-tools", without_tools},
                         {"restart", restart},
                         {"order", order},
                         {"overtake", overtake},
                         {"flood", flood},
                         {"gate", gate},
                         {"batches", batches},
                         {"busy-handler", busy_handler},
                         {"abandon", abandon},
                         {"fork", forks},
                         {"queue-kinds", queue_kinds},
                         {"queue-requests", queue_requests}});
}
