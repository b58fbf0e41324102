// hsa-traced SCENARIO [CODE_OBJECT]: HSA programs that check that the runtime behaves as it does
// untraced. They print "NAME VALUE" for what a trace should agree with.
#include <dlfcn.h>
#include <hsa/hsa_ext_finalize.h>
#include <hsa/hsa_ext_image.h>
#include <sys/wait.h>

#include <csignal>
#include <testing/hsa_program.hpp>
#include <thread>

using namespace hsa_program;

namespace {

constexpr size_t mib = 1 << 20;

void print(const char* name, uint64_t value) { printf("%s 0x%lx\n", name, value); }
void print(const char* name, const void* pointer) { printf("%s %p\n", name, pointer); }

void calls(char** /*arguments*/) {
    const Machine machine;
    const hsa_agent_t gpu = machine.gpus[1].handle;
    const hsa_signal_t signal = make_signal(-5);
    print("signal", signal.handle);
    EXPECT(hsa_signal_load_relaxed(signal) == -5);
    EXPECT(hsa_signal_exchange_relaxed(signal, 9) == -5);
    hsa_signal_add_relaxed(signal, -2);
    EXPECT(hsa_signal_create(0, 0, nullptr, nullptr) == HSA_STATUS_ERROR_INVALID_ARGUMENT);
    uint32_t units = 0;
    const auto attribute = static_cast<hsa_agent_info_t>(HSA_AMD_AGENT_INFO_COMPUTE_UNIT_COUNT);
    HSA_OK(hsa_agent_get_info(gpu, attribute, &units));
    hsa_isa_t isa{};
    HSA_OK(hsa_isa_from_name("amdgcn-amd-amdhsa--gfx90a", &isa));

    // These lie behind the slots that ROCm 5.5 and 5.6 inserted into the AMD table.
    hsa_queue_t* queue = make_queue(machine.gpus[1]);
    EXPECT(hsa_queue_load_read_index_relaxed(queue) == 0);
    uint32_t mask[16];
    HSA_OK(hsa_amd_queue_cu_get_mask(queue, 512, mask));
    int* memory = machine.allocate(machine.cpu);
    HSA_OK(hsa_amd_memory_fill(memory, 0xfffffffe, 1));

    hsa_ext_image_t image{};
    EXPECT(hsa_ext_image_create_with_layout(gpu, nullptr, nullptr, HSA_ACCESS_PERMISSION_RW,
                                            HSA_EXT_IMAGE_DATA_LAYOUT_LINEAR, 64, 4096,
                                            &image) != HSA_STATUS_SUCCESS);
    hsa_code_object_t code{};
    EXPECT(hsa_ext_program_finalize({0x1234}, isa, -1, {}, "-O2", HSA_CODE_OBJECT_TYPE_PROGRAM,
                                    &code) != HSA_STATUS_SUCCESS);
}

void kernels(char** arguments) {
    const Machine machine;
    for (const Agent& gpu : machine.gpus) {
        const Executable code(gpu, arguments[0]);
        hsa_queue_t* queues[] = {make_queue(gpu), make_queue(gpu)};
        auto scale = code.kernel("_Z5scalePfi", 128);
        scale.setup = 3;
        scale.grid_size_y = 6;
        scale.grid_size_z = 5;
        scale.workgroup_size_y = 2;
        print("scale", scale.kernel_object);
        submit(queues[0], scale);
        for (uint32_t i = 1; i <= 100; ++i) {
            submit(queues[i % 2], code.kernel("idle", i * 1000));
            if (i % 25 == 0) usleep(20'000);  // time for the clocks to drift apart
        }
        for (hsa_queue_t* queue : queues) {
            drain(queue);
            HSA_OK(hsa_queue_destroy(queue));
        }
        HSA_OK(hsa_executable_destroy(code.handle));
    }
}

/// A buffer on the host and on each GPU.
struct Buffers : Machine {
    char* host = allocate<char>(cpu, 4 * mib);
    char* near = allocate<char>(gpus[0], 4 * mib);
    char* far = allocate<char>(gpus[1], 4 * mib);

    hsa_status_t upload(size_t bytes, hsa_signal_t done, const hsa_signal_t* gate = nullptr) const {
        return hsa_amd_memory_async_copy(near, gpus[0].handle, host, cpu.handle, bytes,
                                         gate != nullptr ? 1 : 0, gate, done);
    }
};

void copies(char** /*arguments*/) {
    const Buffers m;
    const hsa_signal_t done = make_signal();
    const auto finish = [&](hsa_status_t status) {
        HSA_OK(status);
        await(done);
        hsa_signal_store_relaxed(done, 1);
    };
    const auto copy = [&](char* to, const Agent& target, char* from, const Agent& source,
                          size_t bytes) {
        finish(hsa_amd_memory_async_copy(to, target.handle, from, source.handle, bytes, 0, nullptr,
                                         done));
    };
    print("host", m.host);
    print("near", m.near);
    memset(m.host, 7, mib);
    copy(m.near, m.gpus[0], m.host, m.cpu, mib);
    copy(m.near + mib, m.gpus[0], m.near, m.gpus[0], mib - 16);
    copy(m.far, m.gpus[1], m.near + mib, m.gpus[0], 600000);
    copy(m.host + mib, m.cpu, m.far, m.gpus[1], mib / 4);
    copy(m.host + 2 * mib, m.cpu, m.host + mib, m.cpu, 1000);
    EXPECT(m.host[2 * mib + 999] == 7);
    copy(m.far, m.gpus[1], m.near, m.gpus[0], 2000);  // too small to be split

    const hsa_pitched_ptr_t to{m.near, 512, 512 * 64};
    const hsa_pitched_ptr_t from{m.host, 256, 256 * 64};
    const hsa_dim3_t origin{};
    const hsa_dim3_t corner{16, 2, 0};
    const hsa_dim3_t range{128, 10, 3};
    finish(hsa_amd_memory_async_copy_rect(&to, &corner, &from, &origin, &range, m.gpus[0].handle,
                                          hsaHostToDevice, 0, nullptr, done));

    using OnEngine = hsa_status_t(void*, hsa_agent_t, const void*, hsa_agent_t, size_t, uint32_t,
                                  const hsa_signal_t*, hsa_signal_t, uint32_t, bool);
    if (void* on_engine = dlsym(RTLD_DEFAULT, "hsa_amd_memory_async_copy_on_engine"))
        finish(reinterpret_cast<OnEngine*>(on_engine)(
            m.near, m.gpus[0].handle, m.host, m.cpu.handle, 3000, 0, nullptr, done, 1, false));

    // None of these is a copy, and none touches the signal.
    HSA_OK(m.upload(0, done));
    EXPECT(m.upload(64, {}) != HSA_STATUS_SUCCESS);
    EXPECT(hsa_amd_memory_async_copy(nullptr, m.cpu.handle, m.near, m.gpus[0].handle, 64, 0,
                                     nullptr, done) == HSA_STATUS_ERROR_INVALID_ARGUMENT);
    EXPECT(hsa_signal_load_relaxed(done) == 1);
    // Nobody asked for times.
    hsa_amd_profiling_async_copy_time_t times{};
    EXPECT(hsa_amd_profiling_get_async_copy_time(done, &times) == HSA_STATUS_ERROR);
}

/// Twelve kernels back to back, every fourth with a signal, and then three that are each awaited.
/// Then four copies, of which the runtime makes the last with a kernel of its own.
void timed_work(char** arguments) {
    const Buffers m;
    const Executable code(m.gpus[0], arguments[0]);
    hsa_queue_t* queue = make_queue(m.gpus[0]);
    const hsa_signal_t gate = make_signal();
    submit(queue, barrier(gate, {}));
    for (uint32_t i = 1; i <= 12; ++i)
        submit(queue, code.kernel("idle", i * 1000, i % 4 == 2 ? make_signal() : hsa_signal_t{}));
    hsa_signal_store_screlease(gate, 0);
    drain(queue);
    for (uint32_t i = 13; i <= 15; ++i) {
        submit(queue, code.kernel("idle", i * 1000));
        drain(queue);
    }
    for (size_t i = 1; i <= 4; ++i) {
        const hsa_signal_t done = make_signal();
        HSA_OK(i < 4 ? m.upload(i * 100'000, done)
                     : hsa_amd_memory_async_copy(m.near + 2 * mib, m.gpus[0].handle, m.near,
                                                 m.gpus[0].handle, 2 * mib, 0, nullptr, done));
        await(done);
    }
    HSA_OK(hsa_queue_destroy(queue));
}

/// Two kernels in the extended packets of gfx1250: 5 x 3 x 2 clusters of 2 x 4 x 1 workgroups.
void extended(char** arguments) {
    const Machine machine;
    const Executable code(machine.gpus[0], arguments[0]);
    hsa_queue_t* queue = make_queue(machine.gpus[0]);
    const hsa_signal_t done = make_signal();
    for (const hsa_signal_t signal : {hsa_signal_t{}, done}) {
        auto packet = code.kernel("idle", 5, signal);
        packet.header = HSA_PACKET_TYPE_VENDOR_SPECIFIC | barrier_bit;
        packet.setup = 3 | 3 << 8;  // the format, and the number of dimensions
        packet.grid_size_y = 3 | 2 << 16;
        packet.grid_size_z = 2 | 4 << 8 | 1 << 16;
        submit(queue, packet);
    }
    await(done);
}

/// 3 x 300 copies in flight at once. They share one signal, or each has its own.
void copy_burst(char** /*arguments*/) {
    constexpr int count = 300;
    const Buffers m;
    const hsa_signal_t gate = make_signal();
    const hsa_signal_t shared = make_signal(2 * count + 5);
    const auto share = [&] {
        for (int i = 0; i < count; ++i) HSA_OK(m.upload(64, shared, &gate));
    };
    std::thread other(share);
    share();
    other.join();
    std::vector<hsa_signal_t> own;
    for (int i = 0; i < count; ++i) HSA_OK(m.upload(128 + i, own.emplace_back(make_signal())));
    EXPECT(hsa_signal_load_scacquire(shared) == 2 * count + 5);
    hsa_signal_store_screlease(gate, 0);
    // One engine does them all, so each is complete only after all before it.
    for (int seen = 0; seen < count;) {
        int last = count - 1;
        while (last >= seen && hsa_signal_load_scacquire(own[last]) != 0) --last;
        for (; seen <= last; ++seen) EXPECT(hsa_signal_load_scacquire(own[seen]) == 0);
        sched_yield();
    }
    EXPECT(hsa_signal_load_scacquire(shared) == 5);
}

void own_times(char** /*arguments*/) {
    const Buffers m;
    const hsa_signal_t done = make_signal();
    HSA_OK(hsa_amd_profiling_async_copy_enable(true));
    uint64_t frequency = 0;
    HSA_OK(hsa_system_get_info(HSA_SYSTEM_INFO_TIMESTAMP_FREQUENCY, &frequency));
    for (const size_t bytes : {mib, 2 * mib}) {
        HSA_OK(m.upload(bytes, done));
        await(done);
        hsa_amd_profiling_async_copy_time_t times{};
        HSA_OK(hsa_amd_profiling_get_async_copy_time(done, &times));
        print(bytes == mib ? "first" : "second",
              (times.end - times.start) * 1'000'000'000 / frequency);
        hsa_signal_store_relaxed(done, 1);
    }
    HSA_OK(hsa_amd_profiling_async_copy_enable(false));
    HSA_OK(m.upload(3 * mib, done));
    await(done);
}

/// The runtime's one handler thread waits for a copy, as a HIP host function may.
void copy_in_handler(char** /*arguments*/) {
    static const Buffers m;
    static const hsa_signal_t finished = make_signal();
    const auto handler = [](hsa_signal_value_t, void*) {
        const hsa_signal_t done = make_signal();
        HSA_OK(m.upload(mib, done));
        await(done);
        hsa_signal_store_screlease(finished, 0);
        return false;
    };
    HSA_OK(hsa_amd_signal_async_handler(make_signal(0), HSA_SIGNAL_CONDITION_EQ, 0, handler, {}));
    await(finished);
}

void memory(char** /*arguments*/) {
    const Machine machine;
    char* first = machine.allocate<char>(machine.gpus[1], 3 * mib);
    char* second = machine.allocate<char>(machine.gpus[1], 5 * mib);
    print("first", first);
    HSA_OK(hsa_amd_memory_pool_free(first));
    void* host = nullptr;
    HSA_OK(hsa_memory_allocate({machine.cpu.pool.handle}, 8192, &host));
    HSA_OK(hsa_memory_free(host));
    EXPECT(hsa_amd_memory_pool_allocate(machine.gpus[1].pool, mib * mib * 64, 0, &host) != 0);
    EXPECT(hsa_amd_memory_pool_free(second + 4096) != HSA_STATUS_SUCCESS);
}

/// Leaves a kernel and a copy that can never start, and exits or, with "kill", dies.
void stuck(char** arguments) {
    const Buffers m;
    const Executable code(m.gpus[0], arguments[0]);
    hsa_queue_t* queue = make_queue(m.gpus[0]);
    const hsa_signal_t never = make_signal();
    submit(queue, barrier(never, {}));
    submit(queue, code.kernel("store_value", 64));
    HSA_OK(m.upload(mib, make_signal(), &never));
    if (arguments[1] != nullptr) raise(SIGKILL);
    if (fork() == 0) exit(0);  // it has nothing in flight
    wait(nullptr);
}

/// Twice: starts the runtime, submits a kernel and a copy, and stops it. It never awaits the copy.
void restart(char** arguments) {
    for (int round = 0; round < 2; ++round) {
        const Buffers m;
        const Executable code(m.gpus[0], arguments[0]);
        hsa_queue_t* queue = make_queue(m.gpus[0]);
        submit(queue, code.kernel("idle", 64));
        drain(queue);
        HSA_OK(hsa_queue_destroy(queue));
        HSA_OK(m.upload(4 * mib, make_signal()));
        HSA_OK(hsa_shut_down());
    }
}

}  // namespace

int main(int argc, char** argv) {
    return run_scenario(argc, argv,
                        {{"calls", calls},
                         {"kernels", kernels},
                         {"copies", copies},
                         {"timed-work", timed_work},
                         {"extended", extended},
                         {"copy-burst", copy_burst},
                         {"own-times", own_times},
                         {"copy-in-handler", copy_in_handler},
                         {"memory", memory},
                         {"stuck", stuck},
                         {"restart", restart}});
}
