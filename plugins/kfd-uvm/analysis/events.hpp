// The events that paging is worked out from: the driver's, and the runtime's kernels and
// allocations.
#pragma once

#include <keel/cpp/values.hpp>

#include "ranges.hpp"

namespace keel::paging {

enum class Kind {
    other,
    fault,
    migration,
    unmap,
    eviction,
    trouble,
    kernel,
    allocate,
    advise,
    free
};

inline constexpr uint64_t fault_bytes = 4096;  // a fault names one page

inline Kind kind_of(const keel_schema& schema) {
    static const std::map<std::string_view, Kind> kinds = {
        {"kfd.page_fault", Kind::fault}, {"kfd.migrate", Kind::migration},
        {"kfd.unmap", Kind::unmap},      {"kfd.queue_eviction", Kind::eviction},
        {"kfd.vm_fault", Kind::trouble}, {"kfd.throttle", Kind::trouble},
        {"kfd.reset", Kind::trouble},    {"hsa.allocate", Kind::allocate},
        {"hsa.free", Kind::free}};
    if (schema.meaning == KEEL_MEANING_KERNEL) return Kind::kernel;
    const std::string_view kind = schema.kind;
    // HIP's managed memory is mapped by the host and then described to the driver by this call.
    if (kind == "hsa.api" && schema.name != nullptr &&
        std::string_view(schema.name) == "hsa_amd_svm_attributes_set")
        return Kind::advise;
    const auto found = kinds.find(kind);
    return found != kinds.end() ? found->second : Kind::other;
}

inline Range range_of(uint64_t address, uint64_t bytes) {
    return {address, address + std::min(bytes, UINT64_MAX - address)};
}
inline Range range_of(const keel_event& event) {
    return range_of(number_of(event, "address"), number_of(event, "bytes", fault_bytes));
}

inline bool is_foreign(const keel_event& event) { return number_of(event, "other_process") != 0; }
/// Either end of a migration is its GPU, and the other is the host.
inline bool goes_to_host(const keel_event& event) {
    return number_of(event, "src_agent", KEEL_NONE) == number_of(event, "agent");
}
inline bool succeeded(const keel_event& event) {
    return !is_open(event) && number_of(event, "error") == 0;
}

}  // namespace keel::paging
