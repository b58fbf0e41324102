#include "runtime.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdlib>
#include <cstring>

#include "pattern.h"

namespace keel::bandwidth {
namespace {

/// Data is written and checked a piece at a time, so a large buffer needs no twin on the host.
constexpr uint64_t piece_bytes = 4 << 20;

/// HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_EXTENDED_SCOPE_FINE_GRAINED, which ROCm 5's headers lack.
constexpr uint32_t extended_scope_flag = 8;

template <class Handle>
hsa_status_t collect(Handle handle, void* handles) {
    static_cast<std::vector<Handle>*>(handles)->push_back(handle);
    return HSA_STATUS_SUCCESS;
}

template <class T>
T pool_info(hsa_amd_memory_pool_t pool, hsa_amd_memory_pool_info_t attribute) {
    T value{};
    check(hsa_amd_memory_pool_get_info(pool, attribute, &value), "ask about a memory pool");
    return value;
}

Grain grain_of(uint32_t flags) {
    if ((flags & HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT) != 0) return Grain::kernarg;
    if ((flags & extended_scope_flag) != 0) return Grain::extended_fine;
    return (flags & HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED) != 0 ? Grain::coarse
                                                                         : Grain::fine;
}

/// ROCm 6 spreads a copy between GPUs over several engines, and its timestamps cover only the
/// first. We turn that off, unless the user asks for it.
bool decide_on_splitting() {
    constexpr const char* name = "HSA_ENABLE_SDMA_GANG";
    setenv(name, "0", 0);
    return std::strcmp(std::getenv(name), "0") != 0;
}

/// Calls `visit(offset, length, expected bytes)` for each piece of a buffer.
template <class Visit>
void for_each_piece(uint64_t size_bytes, uint64_t seed, Visit visit) {
    std::vector<PatternWord> words(std::min(size_bytes, piece_bytes) / sizeof(PatternWord) + 1);
    for (uint64_t offset = 0; offset < size_bytes; offset += piece_bytes) {
        for (size_t i = 0; i < words.size(); ++i)
            words[i] = pattern_word(seed, offset / sizeof(PatternWord) + i);
        visit(offset, std::min(piece_bytes, size_bytes - offset),
              reinterpret_cast<const char*>(words.data()));
    }
}

}  // namespace

void check(hsa_status_t status, const std::string& action) {
    if (status == HSA_STATUS_SUCCESS) return;
    const char* reason = "unknown error";
    hsa_status_string(status, &reason);
    throw std::runtime_error("cannot " + action + ": " + reason);
}

Runtime::Started::Started() {
    check(hsa_init(), "start the HSA runtime, which needs an AMD GPU (see `keel doctor`)");
}

Runtime::Runtime() : splits_peer_copies_(decide_on_splitting()) {
    uint64_t ticks_per_second = 0;
    check(hsa_system_get_info(HSA_SYSTEM_INFO_TIMESTAMP_FREQUENCY, &ticks_per_second),
          "ask for the clock's rate");
    tick_ns_ = 1e9 / static_cast<double>(ticks_per_second);

    std::vector<hsa_agent_t> handles;
    check(hsa_iterate_agents(collect<hsa_agent_t>, &handles), "list the agents");
    size_t cpus = 0;
    size_t gpus = 0;
    for (const hsa_agent_t handle : handles) {
        const auto type = agent_info<hsa_device_type_t>(handle, HSA_AGENT_INFO_DEVICE);
        const bool is_gpu = type == HSA_DEVICE_TYPE_GPU;
        if (!is_gpu && type != HSA_DEVICE_TYPE_CPU) continue;
        agents_.push_back(
            {{is_gpu ? "GPU " + std::to_string(gpus++) : "CPU " + std::to_string(cpus++),
              agent_info<std::array<char, 65>>(handle, HSA_AGENT_INFO_NAME).data(), is_gpu},
             handle});
    }
    for (size_t agent = 0; agent < agents_.size(); ++agent) {
        std::vector<hsa_amd_memory_pool_t> pools;
        check(hsa_amd_agent_iterate_memory_pools(agents_[agent].handle,
                                                 collect<hsa_amd_memory_pool_t>, &pools),
              "list the memory pools");
        for (const hsa_amd_memory_pool_t pool : pools) add_pool(agent, pool);
    }
}

void Runtime::add_pool(size_t agent, hsa_amd_memory_pool_t handle) {
    if (pool_info<hsa_amd_segment_t>(handle, HSA_AMD_MEMORY_POOL_INFO_SEGMENT) !=
            HSA_AMD_SEGMENT_GLOBAL ||
        !pool_info<bool>(handle, HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_ALLOWED))
        return;
    Pool& pool = pools_.emplace_back();
    pool.handle = handle;
    pool.agent = agent;
    pool.grain = grain_of(pool_info<uint32_t>(handle, HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS));
    pool.size_bytes = pool_info<size_t>(handle, HSA_AMD_MEMORY_POOL_INFO_SIZE);
    for (const Agent& other : agents_) {
        hsa_amd_memory_pool_access_t access{};
        check(hsa_amd_agent_memory_pool_get_info(other.handle, handle,
                                                 HSA_AMD_AGENT_MEMORY_POOL_INFO_ACCESS, &access),
              "ask who may use a memory pool");
        pool.open_to.push_back(access != HSA_AMD_MEMORY_POOL_ACCESS_NEVER_ALLOWED);
    }
}

std::string Runtime::pool_name(size_t pool) const {
    return "pool " + std::to_string(pool) + " (" + owner(pool).label + ")";
}

Buffer::Buffer(const Runtime& runtime, size_t pool, uint64_t size_bytes, size_t guest)
    : data_(nullptr, hsa_amd_memory_pool_free),
      size_bytes_(size_bytes),
      pool_name_(runtime.pool_name(pool)) {
    void* address = nullptr;
    if (hsa_amd_memory_pool_allocate(runtime.pools()[pool].handle, size_bytes, 0, &address) !=
        HSA_STATUS_SUCCESS)
        throw Unmeasured(Outcome::no_memory, pool_name_ + " refused an allocation");
    data_.reset(address);
    if (guest == runtime.pools()[pool].agent) return;
    const hsa_agent_t users[] = {runtime.owner(pool).handle, runtime.agents()[guest].handle};
    const hsa_status_t status = hsa_amd_agents_allow_access(2, users, nullptr, address);
    if (status == HSA_STATUS_ERROR_OUT_OF_RESOURCES)
        throw Unmeasured(Outcome::no_memory, "the driver cannot map that much of " + pool_name_);
    check(status, "open " + pool_name_ + " to " + runtime.agents()[guest].label);
}

void Buffer::fill(uint64_t seed) {
    for_each_piece(size_bytes_, seed, [&](uint64_t offset, uint64_t length, const char* bytes) {
        check(hsa_memory_copy(static_cast<char*>(data()) + offset, bytes, length),
              "fill " + pool_name_);
    });
}

void Buffer::verify(uint64_t seed) const {
    std::vector<char> found(std::min(size_bytes_, piece_bytes));
    for_each_piece(size_bytes_, seed, [&](uint64_t offset, uint64_t length, const char* expected) {
        check(hsa_memory_copy(found.data(), static_cast<char*>(data()) + offset, length),
              "read back " + pool_name_);
        if (std::memcmp(expected, found.data(), length) == 0) return;
        const auto first =
            std::mismatch(expected, expected + length, found.data()).first - expected;
        throw Unmeasured(Outcome::wrong_data,
                         "wrong data in " + pool_name_ + ", first at byte " +
                             std::to_string(offset + static_cast<uint64_t>(first)));
    });
}

void Signal::wait(hsa_wait_state_t how) const {
    using Clock = std::chrono::steady_clock;
    const Clock::time_point deadline = Clock::now() + std::chrono::minutes(5);
    constexpr uint64_t slice_ticks = 100'000'000;  // a second or less, by the runtime's clock
    hsa_signal_value_t value = 1;
    while (value > 0 && Clock::now() < deadline)
        value = hsa_signal_wait_scacquire(handle_, HSA_SIGNAL_CONDITION_LT, 1, slice_ticks, how);
    if (value > 0) throw std::runtime_error("a transfer did not end within five minutes");
    if (value < 0) throw std::runtime_error("the HSA runtime reports that a transfer failed");
}

}  // namespace keel::bandwidth
