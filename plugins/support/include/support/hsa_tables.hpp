// Finds functions in the API tables of ROCr 5.2 to 7.x, whichever release's headers built us.
//
// A table is a version, whose minor_id is the table's size in bytes, and then pointers. The core,
// finalizer and image tables have only ever grown at the end, so the headers' structs describe
// them. The AMD table had slots inserted in 5.5 and 5.6 under an unchanged version, so its
// functions are named here by their slot from 5.6 on, never through AmdExtTable's members.
#pragma once

#include <hsa/hsa_api_trace.h>

#include <cstddef>
#include <cstdint>

namespace keel::support::hsa {

/// In the order of the root table.
enum class Table { core, amd, finalizer, image };

inline size_t slot_count(const ApiTableVersion& table) {
    return table.minor_id < sizeof table ? 0 : (table.minor_id - sizeof table) / sizeof(void*);
}

inline void** slots_of(const ApiTableVersion& table) {
    return reinterpret_cast<void**>(const_cast<ApiTableVersion*>(&table) + 1);
}

/// One of the tables under an HsaApiTable*; null if it is absent or of an unknown major version.
inline const ApiTableVersion* table_of(const void* api, Table which) {
    constexpr uint32_t newest_root_major = 3;
    constexpr uint32_t newest_major = 2;
    const auto& root = *static_cast<const ApiTableVersion*>(api);
    const auto index = static_cast<size_t>(which);
    if (root.major_id > newest_root_major || index >= slot_count(root)) return nullptr;
    const auto* table = static_cast<const ApiTableVersion*>(slots_of(root)[index]);
    return table != nullptr && table->major_id <= newest_major ? table : nullptr;
}

/// Where an AMD table of `count` slots keeps what 5.6 keeps in `index`; `count` if nowhere.
constexpr size_t amd_position(size_t index, size_t count) {
    constexpr size_t slots_in_5_5 = 51;
    constexpr size_t copy_engines = 16;  // two slots, new in 5.6
    constexpr size_t spm = 49;           // three slots, new in 5.5
    if (count > slots_in_5_5 || index < copy_engines) return index;
    if (index < copy_engines + 2) return count;
    if (count == slots_in_5_5 || index < spm) return index - 2;
    return index < spm + 3 ? count : index - 5;
}

/// The slot of a function, to read or to replace; null if this runtime has none.
inline void** find_slot(const void* api, Table which, size_t index) {
    const ApiTableVersion* table = table_of(api, which);
    if (table == nullptr) return nullptr;
    const size_t count = slot_count(*table);
    const size_t position = which == Table::amd ? amd_position(index, count) : index;
    return position < count ? slots_of(*table) + position : nullptr;
}

/// The core table, by name: `core(api).hsa_signal_create_fn`. It must be of a known version.
inline CoreApiTable& core(const void* api) { return *static_cast<const HsaApiTable*>(api)->core_; }

/// A function of the AMD table, with its type.
template <class Function>
struct AmdSlot {
    size_t index;

    /// Null if this runtime has no such function.
    Function* get(const void* api) const {
        void** slot = find_slot(api, Table::amd, index);
        return slot != nullptr ? reinterpret_cast<Function*>(*slot) : nullptr;
    }
    /// Does nothing if this runtime has no such function.
    void set(void* api, Function* function) const {
        if (void** slot = find_slot(api, Table::amd, index))
            *slot = reinterpret_cast<void*>(function);
    }
};

/// `amd::signal_create.get(api)(1, 0, nullptr, 0, &signal)`
namespace amd {
#define KEEL_AMD_SLOT(name, index) \
    inline constexpr AmdSlot<decltype(hsa_amd_##name)> name { index }
KEEL_AMD_SLOT(profiling_set_profiler_enabled, 2);
KEEL_AMD_SLOT(profiling_async_copy_enable, 3);
KEEL_AMD_SLOT(profiling_get_dispatch_time, 4);
KEEL_AMD_SLOT(profiling_get_async_copy_time, 5);
KEEL_AMD_SLOT(profiling_convert_tick_to_system_domain, 6);
KEEL_AMD_SLOT(signal_async_handler, 7);
KEEL_AMD_SLOT(signal_wait_any, 9);  // corrupts memory in ROCr 7.0
KEEL_AMD_SLOT(queue_cu_set_mask, 10);
KEEL_AMD_SLOT(memory_pool_get_info, 11);
KEEL_AMD_SLOT(agent_iterate_memory_pools, 12);
KEEL_AMD_SLOT(memory_pool_allocate, 13);
KEEL_AMD_SLOT(memory_pool_free, 14);
KEEL_AMD_SLOT(agent_memory_pool_get_info, 18);
KEEL_AMD_SLOT(agents_allow_access, 19);
KEEL_AMD_SLOT(pointer_info, 28);
KEEL_AMD_SLOT(signal_create, 33);
KEEL_AMD_SLOT(queue_intercept_create, 37);
KEEL_AMD_SLOT(queue_intercept_register, 38);
KEEL_AMD_SLOT(queue_set_priority, 39);
#undef KEEL_AMD_SLOT
}  // namespace amd

}  // namespace keel::support::hsa
