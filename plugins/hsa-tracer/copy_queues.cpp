// Makes the runtime's internal queues write timestamps, for the copies that it does with kernels.
//
// A queue reads its profiling bit at its first packet. The runtime sets that bit, if copies are
// being timed, when it first copies or fills with the queue. Up to ROCm 6.4 it does so in order to
// load code. From 7.0 it loads small code objects from the host, and the queue's first packet only
// flushes a cache. So there we fill four bytes before each GPU gets its first code.
#include <mutex>
#include <set>

#include "owners.hpp"

namespace keel::hsa_tracer {
namespace {

constexpr hsa::AmdSlot<decltype(hsa_amd_memory_fill)> fill_slot{24};
constexpr size_t first_slot_of_rocm_7 = 72;

decltype(hsa_executable_load_agent_code_object)* next_load;

/// Of one run of the runtime.
struct PreparedAgents {
    std::mutex mutex;
    std::set<uint64_t> agents;
}* prepared;

void fill_a_word(const keel_hsa_agent& gpu) {
    const void* api = queues->original_api();
    for (const hsa_amd_memory_pool_t pool : pools_of(gpu)) {
        void* word = nullptr;
        if (hsa::amd::memory_pool_allocate.get(api)(pool, sizeof(uint32_t), 0, &word) !=
            HSA_STATUS_SUCCESS)
            continue;
        fill_slot.get(api)(word, 0, 1);
        hsa::amd::memory_pool_free.get(api)(word);
        return;
    }
}

hsa_status_t load_code(hsa_executable_t executable, hsa_agent_t agent,
                       hsa_code_object_reader_t reader, const char* options,
                       hsa_loaded_code_object_t* loaded) {
    if (const keel_hsa_agent* gpu = queues->agent(agent.handle); is_gpu(gpu))
        slow.run([gpu] {
            const std::lock_guard lock(prepared->mutex);
            if (prepared->agents.insert(gpu->handle).second) fill_a_word(*gpu);
        });
    return next_load(executable, agent, reader, options, loaded);
}

}  // namespace

void start_timing_copies(void* api) {
    hsa::amd::profiling_async_copy_enable.get(api)(true);
    if (hsa::find_slot(api, hsa::Table::amd, first_slot_of_rocm_7) == nullptr) return;
    prepared = new PreparedAgents;
    replace(hsa::core(api).hsa_executable_load_agent_code_object_fn, load_code, next_load);
}

}  // namespace keel::hsa_tracer
