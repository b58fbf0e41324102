// gpusim-hsa SCENARIO [ARG...]: asks the runtime for what the simulator has to get right. Times are
// printed as JSON lines, as the runtime reports them.
#include <keel/gpusim.h>

#include <cinttypes>
#include <cstdlib>
#include <numeric>
#include <testing/hsa_program.hpp>

using namespace hsa_program;

namespace {

struct StoreArguments {
    int* out;
    int value;
};

void print_times(uint64_t begin_ns, uint64_t end_ns) {
    printf("{\"begin_ns\":%" PRIu64 ",\"end_ns\":%" PRIu64 "}\n", begin_ns, end_ns);
}

void print_kernel_times(const Agent& gpu, hsa_signal_t done) {
    await(done);
    hsa_amd_profiling_dispatch_time_t time{};
    HSA_OK(hsa_amd_profiling_get_dispatch_time(gpu.handle, done, &time));
    print_times(time.start, time.end);
}

bool stays_pending(hsa_signal_t signal) {
    usleep(10'000);
    return hsa_signal_load_scacquire(signal) == 1;
}

hsa_queue_t* profiled_queue(const Agent& gpu) {
    hsa_queue_t* queue = make_queue(gpu);
    HSA_OK(hsa_amd_profiling_set_profiler_enabled(queue, 1));
    return queue;
}

void agents(char** /*arguments*/) {
    const Machine machine;
    for (const Agent& gpu : machine.gpus) {
        char name[64] = {};
        HSA_OK(hsa_agent_get_info(gpu.handle, HSA_AGENT_INFO_NAME, name));
        puts(name);
    }
    if (!machine.gpus.empty()) drain(make_queue(machine.gpus.back()));
    HSA_OK(hsa_shut_down());
}

void barriers(char** /*arguments*/) {
    const Machine machine;
    hsa_queue_t* queue = make_queue(machine.gpus[0]);
    for (const auto type : {HSA_PACKET_TYPE_BARRIER_AND, HSA_PACKET_TYPE_BARRIER_OR}) {
        auto packet = barrier(make_signal(), make_signal());
        packet.header = type;
        packet.dep_signal[3] = make_signal();
        submit(queue, packet);
        EXPECT(stays_pending(packet.completion_signal));
        hsa_signal_store_screlease(packet.dep_signal[3], 0);
        if (type == HSA_PACKET_TYPE_BARRIER_AND) {
            EXPECT(stays_pending(packet.completion_signal));
            hsa_signal_store_screlease(packet.dep_signal[0], 0);
        }
        await(packet.completion_signal);
    }
    const hsa_signal_t done = make_signal(1000);  // wraps the ring many times
    for (int i = 0; i < 1000; ++i) submit(queue, barrier({}, done));
    await(done);
}

void kernels(char** arguments) {
    const Machine machine;
    for (const Agent& gpu : machine.gpus) {
        const Executable code(gpu, arguments[0]);
        hsa_queue_t* queue = profiled_queue(gpu);
        auto* store = machine.allocate<StoreArguments>(machine.cpu);
        store->out = machine.allocate(machine.cpu);
        for (const int items : {640, 64'000, 6'400'000}) {
            store->value = items;
            const hsa_signal_t done = make_signal();
            submit(queue, code.kernel("store_value", items, done, store));
            print_kernel_times(gpu, done);
            EXPECT(*store->out == items);
        }
    }
}

void print_ticks(hsa_signal_t done) {
    await(done);
    const auto* words = reinterpret_cast<const uint64_t*>(done.handle);  // an amd_signal_t
    print_times(words[4], words[5]);
}

/// Prints the raw ticks of one kernel.
void ticks(char** arguments) {
    const Machine machine;
    const hsa_signal_t done = make_signal();
    submit(profiled_queue(machine.gpus[0]),
           Executable(machine.gpus[0], arguments[0]).kernel("idle", 20'000'000, done));
    print_ticks(done);
}

/// Prints the raw ticks of four kernels that run back to back, in a queue that was used untimed.
void late_timing(char** arguments) {
    const Machine machine;
    const Executable code(machine.gpus[0], arguments[0]);
    hsa_queue_t* queue = make_queue(machine.gpus[0]);
    drain(queue);
    HSA_OK(hsa_amd_profiling_set_profiler_enabled(queue, 1));
    const hsa_signal_t gate = make_signal();
    const hsa_signal_t signals[] = {make_signal(), make_signal(), make_signal(), make_signal()};
    submit(queue, barrier(gate, {}));
    for (const hsa_signal_t done : signals) submit(queue, code.kernel("idle", 10'000, done));
    hsa_signal_store_screlease(gate, 0);
    for (const hsa_signal_t done : signals) print_ticks(done);
}

/// A long kernel, a short one that may overlap it, and one that may not.
void overlap(char** arguments) {
    const Machine machine;
    const Executable code(machine.gpus[0], arguments[0]);
    hsa_queue_t* queue = make_queue(machine.gpus[0]);
    const hsa_signal_t gate = make_signal();
    auto beside = code.kernel("idle", 64);
    beside.header &= ~barrier_bit;
    submit(queue, barrier(gate, {}));
    submit(queue, code.kernel("idle", 200'000'000));
    submit(queue, beside);
    submit(queue, code.kernel("idle", 128));
    hsa_signal_store_screlease(gate, 0);
    drain(queue);
}

/// The second size is so large that the runtime lends it for one kernel at a time.
void scratch(char** arguments) {
    const Machine machine;
    const Executable code(machine.gpus[0], arguments[0]);
    hsa_queue_t* queue = make_queue(machine.gpus[0]);
    for (const uint32_t item_bytes : {256, 256, 8192, 8192}) {
        auto packet = code.kernel("idle", 64);
        packet.private_segment_size = item_bytes;
        submit(queue, packet);
    }
    drain(queue);
    HSA_OK(hsa_queue_destroy(queue));
}

void timed_copy(void* to, const Agent& target, const void* from, const Agent& source,
                size_t bytes) {
    const hsa_signal_t gate = make_signal();
    const hsa_signal_t done = make_signal();
    HSA_OK(
        hsa_amd_memory_async_copy(to, target.handle, from, source.handle, bytes, 1, &gate, done));
    EXPECT(stays_pending(done));
    hsa_signal_store_screlease(gate, 0);
    await(done);
    hsa_amd_profiling_async_copy_time_t time{};
    HSA_OK(hsa_amd_profiling_get_async_copy_time(done, &time));
    print_times(time.start, time.end);
}

/// Sends 16 MB up, across one GPU, over to the other and down again.
void copies(char** /*arguments*/) {
    const Machine machine;
    constexpr size_t count = 4'000'000;
    HSA_OK(hsa_amd_profiling_async_copy_enable(true));
    const Agent route[] = {machine.cpu, machine.gpus[0], machine.gpus[0], machine.gpus[1],
                           machine.cpu};
    int* first = machine.allocate(machine.cpu, count);
    std::iota(first, first + count, 7);
    int* from = first;
    for (size_t i = 1; i < std::size(route); ++i) {
        int* to = machine.allocate(route[i], count);
        timed_copy(to, route[i], from, route[i - 1], count * sizeof(int));
        from = to;
    }
    EXPECT(memcmp(first, from, count * sizeof(int)) == 0);

    int* filled = machine.allocate(machine.gpus[0], 1000);
    HSA_OK(hsa_amd_memory_fill(filled, 42, 1000));
    HSA_OK(hsa_memory_copy(first, filled, 1000 * sizeof(int)));
    EXPECT(std::accumulate(first, first + 1000, 0) == 42'000);
}

void huge_copy(char** /*arguments*/) {
    const Machine machine;
    constexpr size_t bytes = (size_t{1} << 32) + 4096;
    HSA_OK(hsa_amd_profiling_async_copy_enable(true));
    char* from = machine.allocate<char>(machine.cpu, bytes);
    char* to = machine.allocate<char>(machine.gpus[0], bytes);
    from[bytes - 1] = 'z';
    timed_copy(to, machine.gpus[0], from, machine.cpu, bytes);
    HSA_OK(hsa_memory_copy(from, to + bytes - 1, 1));
    EXPECT(from[0] == 'z');
}

/// Prints the status of allocating more than a GPU has, and of making a queue.
void refusals(char** /*arguments*/) {
    const Machine machine;
    void* memory = nullptr;
    for (int i = 0; i < 2; ++i)
        printf("%x ", hsa_amd_memory_pool_allocate(machine.gpus[0].pool, 10UL << 30, 0, &memory));
    hsa_queue_t* queue = nullptr;
    printf("%x\n", hsa_queue_create(machine.gpus[0].handle, 64, HSA_QUEUE_TYPE_MULTI, nullptr,
                                    nullptr, UINT32_MAX, UINT32_MAX, &queue));
}

}  // namespace

KEEL_GPUSIM_KERNEL(store_value, launch) {
    const auto* store = static_cast<const StoreArguments*>(launch->arguments);
    *store->out = store->value;
}

int main(int argc, char** argv) {
    return run_scenario(argc, argv,
                        {{"agents", agents},
                         {"barriers", barriers},
                         {"kernels", kernels},
                         {"ticks", ticks},
                         {"late-timing", late_timing},
                         {"overlap", overlap},
                         {"scratch", scratch},
                         {"copies", copies},
                         {"huge-copy", huge_copy},
                         {"refusals", refusals}});
}
