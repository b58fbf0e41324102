// An HSA tool that treats kernels and copies as rocprofiler-sdk does, and prints the times that it
// gets as JSON lines. The words in NEIGHBOUR say how:
//
//   swaps      as up to ROCm 7.2: a kernel gets the tool's signal, and its own goes to a barrier
//   inline     as later: queues stay plain, and the tool keeps their write index and edits their
//   ring registers  it takes the table through rocprofiler-register, which it stands in for idle it
//   records nothing later      it records nothing of the first copy
//
// In both forms its hsa_queue_destroy only forgets the queue.
#include <dlfcn.h>
#include <hsa/amd_hsa_queue.h>
#include <hsa/amd_hsa_signal.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <support/hsa_tables.hpp>
#include <vector>

namespace {

namespace hsa = keel::support::hsa;
using Packet = hsa_kernel_dispatch_packet_t;

constexpr hsa::AmdSlot<decltype(hsa_amd_memory_async_copy)> copy_slot{15};

// The table as the tool found it.
CoreApiTable core;
decltype(hsa_amd_queue_intercept_create)* intercept_create;
decltype(hsa_amd_queue_intercept_register)* intercept_register;
decltype(hsa_amd_profiling_set_profiler_enabled)* enable_queue;
decltype(hsa_amd_profiling_get_dispatch_time)* dispatch_time;
decltype(hsa_amd_profiling_get_async_copy_time)* copy_time;
decltype(hsa_amd_signal_async_handler)* add_handler;
decltype(hsa_amd_memory_async_copy)* next_copy;

bool is_told(const char* word) { return strstr(getenv("NEIGHBOUR"), word) != nullptr; }

struct Queue {
    hsa_agent_t gpu;
    uint64_t write_index = 0;
};
std::map<const hsa_queue_t*, Queue> queues;  // the test programs launch from one thread
std::atomic<int> in_flight;

struct Work {
    hsa_signal_t own;
    hsa_agent_t gpu;      ///< of a kernel
    hsa_signal_t theirs;  ///< of a copy
};

bool finish(hsa_signal_value_t value, void* data) {
    const Work work = *static_cast<Work*>(data);
    delete static_cast<Work*>(data);
    hsa_amd_profiling_dispatch_time_t kernel{};
    hsa_amd_profiling_async_copy_time_t copy{};
    if (work.theirs.handle == 0)
        dispatch_time(work.gpu, work.own, &kernel);
    else
        copy_time(work.own, &copy);
    dprintf(STDOUT_FILENO, "{\"kind\":\"%s\",\"begin_ns\":%lu,\"end_ns\":%lu}\n",
            work.theirs.handle == 0 ? "kernel" : "copy", kernel.start + copy.start,
            kernel.end + copy.end);
    if (work.theirs.handle != 0) {
        const auto* from = reinterpret_cast<amd_signal_t*>(work.own.handle);
        auto* to = reinterpret_cast<amd_signal_t*>(work.theirs.handle);
        to->start_ts = from->start_ts;
        to->end_ts = from->end_ts;
        core.hsa_signal_store_screlease_fn(work.theirs, value);
    }
    --in_flight;
    return false;
}

hsa_signal_t watch(hsa_agent_t gpu, hsa_signal_t theirs) {
    hsa_signal_t own{};
    core.hsa_signal_create_fn(1, 0, nullptr, &own);
    ++in_flight;
    add_handler(own, HSA_SIGNAL_CONDITION_LT, 1, finish, new Work{own, gpu, theirs});
    return own;
}

bool records(const Packet& packet) {
    return (packet.header & 0xff) == HSA_PACKET_TYPE_KERNEL_DISPATCH && !is_told("idle");
}

void swap_signals(const void* packets, uint64_t count, uint64_t /*index*/, void* queue,
                  hsa_amd_queue_intercept_packet_writer write) {
    std::vector<Packet> output;
    for (uint64_t i = 0; i < count; ++i) {
        const Packet packet = output.emplace_back(static_cast<const Packet*>(packets)[i]);
        if (!records(packet)) continue;
        output.back().completion_signal = watch(static_cast<Queue*>(queue)->gpu, {});
        if (packet.completion_signal.handle != 0)
            output.push_back(
                {.header = HSA_PACKET_TYPE_BARRIER_AND | 1 << HSA_PACKET_HEADER_BARRIER,
                 .completion_signal = packet.completion_signal});
    }
    write(output.data(), output.size());
}

hsa_status_t create(hsa_agent_t gpu, uint32_t size, hsa_queue_type32_t type,
                    void (*callback)(hsa_status_t, hsa_queue_t*, void*), void* data,
                    uint32_t private_bytes, uint32_t group_bytes, hsa_queue_t** queue) {
    const hsa_status_t status = (is_told("swaps") ? intercept_create : core.hsa_queue_create_fn)(
        gpu, size, type, callback, data, private_bytes, group_bytes, queue);
    if (status != HSA_STATUS_SUCCESS) return status;
    Queue& known = queues[*queue] = {gpu};
    enable_queue(*queue, 1);
    return is_told("swaps") ? intercept_register(*queue, swap_signals, &known) : status;
}

hsa_status_t forget(hsa_queue_t* queue) {
    while (in_flight != 0) usleep(100);
    queues.erase(queue);
    return HSA_STATUS_SUCCESS;
}

uint64_t add_write_index(const hsa_queue_t* queue, uint64_t count) {
    const auto known = queues.find(queue);
    if (known == queues.end()) return core.hsa_queue_add_write_index_relaxed_fn(queue, count);
    return (known->second.write_index += count) - count;
}

/// It times only the kernels that come without a signal.
void ring(hsa_signal_t signal, hsa_signal_value_t value) {
    for (const auto& [queue, known] : queues) {
        if (queue->doorbell_signal.handle != signal.handle) continue;
        auto& published =
            reinterpret_cast<amd_queue_t*>(const_cast<hsa_queue_t*>(queue))->write_dispatch_id;
        for (uint64_t index = published; index < known.write_index; ++index) {
            Packet& packet = static_cast<Packet*>(queue->base_address)[index % queue->size];
            if (records(packet) && packet.completion_signal.handle == 0)
                packet.completion_signal = watch(known.gpu, {});
        }
        __atomic_store_n(&published, known.write_index, __ATOMIC_RELEASE);
    }
    core.hsa_signal_store_screlease_fn(signal, value);
}

hsa_status_t copy(void* dst, hsa_agent_t dst_agent, const void* src, hsa_agent_t src_agent,
                  size_t size, uint32_t wait_count, const hsa_signal_t* waits, hsa_signal_t done) {
    static int count = 0;
    const bool is_idle = is_told("idle") || (is_told("later") && count++ == 0);
    return next_copy(dst, dst_agent, src, src_agent, size, wait_count, waits,
                     is_idle ? done : watch({}, done));
}

void take_table(void* api) {
    core = hsa::core(api);
    intercept_create = hsa::amd::queue_intercept_create.get(api);
    intercept_register = hsa::amd::queue_intercept_register.get(api);
    enable_queue = hsa::amd::profiling_set_profiler_enabled.get(api);
    dispatch_time = hsa::amd::profiling_get_dispatch_time.get(api);
    copy_time = hsa::amd::profiling_get_async_copy_time.get(api);
    add_handler = hsa::amd::signal_async_handler.get(api);
    next_copy = copy_slot.get(api);
    hsa::amd::profiling_async_copy_enable.get(api)(true);

    copy_slot.set(api, copy);
    hsa::core(api).hsa_queue_create_fn = create;
    hsa::core(api).hsa_queue_destroy_fn = forget;
    if (!is_told("inline")) return;
    hsa::core(api).hsa_queue_add_write_index_relaxed_fn = add_write_index;
    hsa::core(api).hsa_signal_store_screlease_fn = ring;
}

}  // namespace

// Weak, so that the call below goes through the loader, as ROCr's does.
extern "C" [[gnu::weak]] int rocprofiler_register_library_api_table(
    const char* /*library*/, void* /*import*/, uint32_t /*version*/, void** tables,
    uint64_t /*count*/, void* /*identifier*/) {
    take_table(tables[0]);
    return 0;
}

extern "C" bool OnLoad(void* api, uint64_t /*version*/, uint64_t /*failures*/,
                       const char* const* /*failed*/) {
    uint64_t identifier = 0;
    if (is_told("registers"))
        rocprofiler_register_library_api_table("hsa", nullptr, 0, &api, 1, &identifier);
    // Where the runtime has the real rocprofiler-register, that gets the call instead of ours.
    if (!is_told("registers") ||
        dlsym(RTLD_DEFAULT, "rocprofiler_register_error_string") != nullptr)
        take_table(api);
    return true;
}
