// What HSA test programs share. They are ordinary clients of the runtime, and end with a message
// and status 1 if it does not behave.
#pragma once

#include <fcntl.h>
#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <initializer_list>
#include <string>
#include <utility>
#include <vector>

#define EXPECT(condition) ::hsa_program::expect(condition, #condition, __FILE__, __LINE__)
#define HSA_OK(call) ::hsa_program::expect((call) == HSA_STATUS_SUCCESS, #call, __FILE__, __LINE__)

namespace hsa_program {

inline void expect(bool holds, const char* text, const char* file, int line) {
    if (holds) return;
    fprintf(stderr, "%s:%d: failed: %s\n", file, line, text);
    _exit(1);
}

struct Agent {
    hsa_agent_t handle{};
    hsa_amd_memory_pool_t pool{};  ///< a CPU's for kernel arguments; a GPU's coarse-grained one
    bool is_gpu = false;
};

/// Starts the runtime, which is left running. `cpu` is the first CPU.
struct Machine {
    Agent cpu;
    std::vector<Agent> gpus;

    Machine() {
        HSA_OK(hsa_init());
        HSA_OK(hsa_iterate_agents(add_agent, this));
    }

    /// Memory of `owner` that every GPU may use.
    template <class T = int>
    [[nodiscard]] T* allocate(const Agent& owner, size_t count = 1) const {
        void* memory = nullptr;
        HSA_OK(hsa_amd_memory_pool_allocate(owner.pool, count * sizeof(T), 0, &memory));
        std::vector<hsa_agent_t> all;
        for (const Agent& gpu : gpus) all.push_back(gpu.handle);
        HSA_OK(hsa_amd_agents_allow_access(all.size(), all.data(), nullptr, memory));
        return static_cast<T*>(memory);
    }

private:
    static hsa_status_t add_agent(hsa_agent_t handle, void* data) {
        auto& machine = *static_cast<Machine*>(data);
        hsa_device_type_t type{};
        HSA_OK(hsa_agent_get_info(handle, HSA_AGENT_INFO_DEVICE, &type));
        Agent agent{.handle = handle, .is_gpu = type == HSA_DEVICE_TYPE_GPU};
        HSA_OK(hsa_amd_agent_iterate_memory_pools(handle, pick_pool, &agent));
        if (agent.is_gpu) machine.gpus.push_back(agent);
        if (!agent.is_gpu && machine.cpu.handle.handle == 0) machine.cpu = agent;
        return HSA_STATUS_SUCCESS;
    }
    static hsa_status_t pick_pool(hsa_amd_memory_pool_t pool, void* data) {
        auto& agent = *static_cast<Agent*>(data);
        uint32_t flags = 0;
        hsa_amd_memory_pool_get_info(pool, HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS, &flags);
        const uint32_t wanted = agent.is_gpu ? HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED
                                             : HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT;
        if ((flags & wanted) != 0) agent.pool = pool;
        return HSA_STATUS_SUCCESS;
    }
};

inline hsa_signal_t make_signal(hsa_signal_value_t value = 1) {
    hsa_signal_t signal{};
    HSA_OK(hsa_signal_create(value, 0, nullptr, &signal));
    return signal;
}

/// Waits until the signal is 0.
inline void await(hsa_signal_t signal) {
    while (hsa_signal_wait_scacquire(signal, HSA_SIGNAL_CONDITION_EQ, 0, UINT64_MAX,
                                     HSA_WAIT_STATE_BLOCKED) != 0)
        continue;
}

inline hsa_queue_t* make_queue(const Agent& gpu, uint32_t packets = 64) {
    hsa_queue_t* queue = nullptr;
    HSA_OK(hsa_queue_create(gpu.handle, packets, HSA_QUEUE_TYPE_MULTI, nullptr, nullptr, UINT32_MAX,
                            UINT32_MAX, &queue));
    return queue;
}

constexpr uint16_t barrier_bit = 1 << HSA_PACKET_HEADER_BARRIER;

/// Waits for a free slot, writes the packet with its header last, and rings the doorbell.
template <class Packet>
void submit(hsa_queue_t* queue, Packet packet) {
    const uint64_t index = hsa_queue_add_write_index_relaxed(queue, 1);
    while (index - hsa_queue_load_read_index_scacquire(queue) >= queue->size) usleep(100);
    Packet* slot = static_cast<Packet*>(queue->base_address) + index % queue->size;
    const uint16_t header = std::exchange(packet.header, HSA_PACKET_TYPE_INVALID);
    *slot = packet;
    __atomic_store_n(&slot->header, header, __ATOMIC_RELEASE);
    hsa_signal_store_screlease(queue->doorbell_signal, static_cast<hsa_signal_value_t>(index));
}

/// A barrier-AND packet with its barrier bit set. Either signal may be {}.
inline hsa_barrier_and_packet_t barrier(hsa_signal_t wait_for, hsa_signal_t done) {
    return {.header = HSA_PACKET_TYPE_BARRIER_AND | barrier_bit,
            .dep_signal = {wait_for},
            .completion_signal = done};
}

/// Waits for all that is in the queue.
inline void drain(hsa_queue_t* queue) {
    const hsa_signal_t done = make_signal();
    submit(queue, barrier({}, done));
    await(done);
    HSA_OK(hsa_signal_destroy(done));
}

/// A code object file, loaded on one GPU.
struct Executable {
    hsa_executable_t handle{};
    hsa_agent_t agent;

    Executable(const Agent& gpu, const char* path) : agent(gpu.handle) {
        hsa_code_object_reader_t reader{};
        const int fd = open(path, O_RDONLY | O_CLOEXEC);
        HSA_OK(hsa_code_object_reader_create_from_file(fd, &reader));
        HSA_OK(hsa_executable_create_alt(HSA_PROFILE_BASE, HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT,
                                         nullptr, &handle));
        HSA_OK(hsa_executable_load_agent_code_object(handle, agent, reader, nullptr, nullptr));
        HSA_OK(hsa_executable_freeze(handle, nullptr));
        close(fd);
    }

    /// A packet for `items` work-items in groups of 64, with its barrier bit set.
    [[nodiscard]] hsa_kernel_dispatch_packet_t kernel(const std::string& name, uint32_t items,
                                                      hsa_signal_t done = {},
                                                      void* arguments = nullptr) const {
        hsa_kernel_dispatch_packet_t packet{.header = HSA_PACKET_TYPE_KERNEL_DISPATCH | barrier_bit,
                                            .setup = 1,
                                            .workgroup_size_x = 64,
                                            .workgroup_size_y = 1,
                                            .workgroup_size_z = 1,
                                            .grid_size_x = items,
                                            .grid_size_y = 1,
                                            .grid_size_z = 1,
                                            .kernarg_address = arguments,
                                            .completion_signal = done};
        hsa_executable_symbol_t symbol{};
        HSA_OK(hsa_executable_get_symbol_by_name(handle, (name + ".kd").c_str(), &agent, &symbol));
        const auto get = [&](hsa_executable_symbol_info_t what, void* value) {
            HSA_OK(hsa_executable_symbol_get_info(symbol, what, value));
        };
        get(HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT, &packet.kernel_object);
        get(HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_GROUP_SEGMENT_SIZE, &packet.group_segment_size);
        get(HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_PRIVATE_SEGMENT_SIZE, &packet.private_segment_size);
        return packet;
    }
};

/// The body of main for "PROGRAM SCENARIO [ARG...]". A scenario gets the words after its name.
using Scenario = std::pair<const char*, void (*)(char** arguments)>;
inline int run_scenario(int argc, char** argv, std::initializer_list<Scenario> scenarios) {
    for (const auto& [name, scenario] : scenarios) {
        if (argc < 2 || strcmp(argv[1], name) != 0) continue;
        scenario(argv + 2);
        return 0;
    }
    fprintf(stderr, "%s: no such scenario\n", argv[0]);
    return 2;
}

}  // namespace hsa_program
