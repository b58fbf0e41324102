// harm-hsa SCENARIO CODE_OBJECT [ARG...]
#include <hsa/amd_hsa_queue.h>
#include <sys/syscall.h>

#include <atomic>
#include <fstream>
#include <optional>
#include <testing/hsa_program.hpp>
#include <thread>

#include "observe.hpp"

using namespace hsa_program;

namespace {

struct Setup {
    explicit Setup(char** arguments) : code(machine.gpus[0], arguments[0]) {}

    void copy(uint32_t wait_count, const hsa_signal_t* waits, hsa_signal_t done) const {
        HSA_OK(hsa_amd_memory_async_copy(device, machine.gpus[0].handle, host, machine.cpu.handle,
                                         4, wait_count, waits, done));
    }

    Machine machine;
    Executable code;
    hsa_queue_t* queue = make_queue(machine.gpus[0], 1024);
    int* host = machine.allocate(machine.cpu);
    int* device = machine.allocate(machine.gpus[0]);
};

/// WAY ENDING: waits for 100 kernels that have no signal, and ends at once.
void waits(char** arguments) {
    const Setup setup(arguments);
    const std::string way = arguments[1];
    hsa_signal_t done = make_signal();
    hsa_signal_condition_t condition = HSA_SIGNAL_CONDITION_EQ;
    hsa_signal_value_t value = 0;
    for (int i = 0; i < 100; ++i) submit(setup.queue, setup.code.kernel("idle", 64));
    submit(setup.queue, way == "kernel"
                            ? setup.code.kernel("idle", 128, done)
                            : hsa_kernel_dispatch_packet_t{.header = barrier({}, {}).header,
                                                           .completion_signal = done});
    if (way == "load") {
        while (hsa_signal_load_scacquire(done) != 0) continue;
    } else if (way == "any") {
        hsa_amd_signal_wait_any(1, &done, &condition, &value, UINT64_MAX, HSA_WAIT_STATE_BLOCKED,
                                nullptr);
    } else if (way == "group") {
        hsa_signal_group_t group{};
        hsa_signal_t fired{};
        HSA_OK(hsa_signal_group_create(1, &done, 1, &setup.machine.cpu.handle, &group));
        HSA_OK(hsa_signal_group_wait_any_scacquire(group, &condition, &value,
                                                   HSA_WAIT_STATE_BLOCKED, &fired, &value));
    } else if (way == "handler") {
        const auto handler = [](hsa_signal_value_t, void* ending) -> bool {
            end_by(static_cast<const char*>(ending));
        };
        HSA_OK(hsa_amd_signal_async_handler(done, condition, 0, handler, arguments[2]));
        while (true) pause();
    } else if (way == "copy") {
        const hsa_signal_t copied = make_signal();
        setup.copy(1, &done, copied);
        await(copied);
    } else {
        await(done);
    }
    end_by(arguments[2]);
}

/// Threads take slots in each way and fill them, and only the main thread rings the doorbell.
/// Prints each kernel's size and its thread, or 0 for a slot that was taken without the runtime.
void writers(char** arguments) {
    const Setup setup(arguments);
    hsa_queue_t* queue = setup.queue;
    uint64_t next = 0;
    const auto write = [&](uint64_t count, bool is_seen, auto reserve) {
        std::thread([&] {
            reserve();
            for (const uint64_t end = next + count; next != end; ++next) {
                const auto items = static_cast<uint32_t>(next + 1);
                static_cast<hsa_kernel_dispatch_packet_t*>(queue->base_address)[next] =
                    setup.code.kernel("idle", items);
                printf("{\"grid\":%u,\"tid\":%ld}\n", items, is_seen ? syscall(SYS_gettid) : 0);
            }
        }).join();
    };
    write(1, true, [&] { hsa_queue_add_write_index_relaxed(queue, 1); });
    write(700, true, [&] { hsa_queue_add_write_index_scacq_screl(queue, 700); });
    write(2, true, [&] {
        hsa_queue_cas_write_index_relaxed(queue, next + 2, next + 3);  // fails, and takes nothing
        hsa_queue_cas_write_index_screlease(queue, next, next + 2);
    });
    write(2, true, [&] { hsa_queue_store_write_index_screlease(queue, next + 2); });
    write(1, false, [&] { reinterpret_cast<amd_queue_t*>(queue)->write_dispatch_id = next + 1; });
    drain(queue);
}

/// Each step is the first of its kind.
void steps(char** arguments) {
    std::optional<Machine> machine;
    std::optional<Executable> code;
    hsa_queue_t* queue = nullptr;
    hsa_signal_t done{};
    int* host = nullptr;
    int* device = nullptr;
    observe("init", [] { HSA_OK(hsa_init()); });
    observe("get info", [] {
        uint16_t major = 0;
        HSA_OK(hsa_system_get_info(HSA_SYSTEM_INFO_VERSION_MAJOR, &major));
    });
    observe("agents", [&] { machine.emplace(); });
    const Agent& gpu = machine->gpus[0];
    observe("load", [&] { code.emplace(gpu, arguments[0]); });
    observe("queue", [&] { queue = make_queue(gpu, 1024); });
    observe("allocate", [&] {
        host = machine->allocate(machine->cpu);
        device = machine->allocate(gpu);
    });
    observe("signal", [&] { done = make_signal(); });
    const auto kernel = code->kernel("idle", 64);
    observe("launch", [&] { submit(queue, kernel); });
    observe("launches", [&] {
        for (int i = 0; i < 3000; ++i) submit(queue, kernel);
    });
    observe("wait", [&] { drain(queue); });
    const auto copy = [&](uint32_t wait_count, hsa_signal_t wait_for) {
        HSA_OK(hsa_amd_memory_async_copy(device, gpu.handle, host, machine->cpu.handle, 4,
                                         wait_count, wait_count != 0 ? &wait_for : nullptr, done));
    };
    observe("copy", [&] { copy(0, {}); });
    await(done);
    const hsa_signal_t gate = make_signal();
    hsa_signal_store_relaxed(done, 40);
    observe("copies", [&] {
        for (int i = 0; i < 40; ++i) copy(1, gate);
    });
    hsa_signal_store_screlease(gate, 0);
    await(done);
    observe("free", [&] { HSA_OK(hsa_amd_memory_pool_free(device)); });
    observe("unload", [&] { HSA_OK(hsa_executable_destroy(code->handle)); });
    observe("destroy queue", [&] { HSA_OK(hsa_queue_destroy(queue)); });
    for (const hsa_signal_t signal : {done, gate}) HSA_OK(hsa_signal_destroy(signal));
    observe("shut down", [] { HSA_OK(hsa_shut_down() | hsa_shut_down()); });
}

/// Prints the KiB of address space in use after kernels and a copy have set every thread going.
void address_space(char** arguments) {
    const Setup setup(arguments);
    const hsa_signal_t done = make_signal(2);
    for (int i = 0; i < 500; ++i) submit(setup.queue, setup.code.kernel("idle", 64));
    submit(setup.queue, setup.code.kernel("idle", 64, done));
    setup.copy(0, nullptr, done);
    await(done);
    usleep(50'000);
    std::ifstream status("/proc/self/status");
    std::string word;
    while (status >> word && word != "VmSize:") continue;
    status >> word;
    puts(word.c_str());
}

}  // namespace

int main(int argc, char** argv) {
    return run_scenario(argc, argv,
                        {{"waits", waits},
                         {"writers", writers},
                         {"steps", steps},
                         {"address-space", address_space}});
}
