// What the driver reports on its SMI event streams, in the words of the kernel that --linux names.
// Any thread may call any function.
#pragma once

#include <cstdint>

namespace keel::gpusim {

struct Pages {
    uint64_t first;
    uint64_t count;
};

/// Locations are gpu_ids, with 0 for system memory. One of `from` and `to` is 0.
struct Migration {
    Pages pages;
    uint32_t from;
    uint32_t to;
    uint32_t prefetch;
    uint32_t preferred;
    uint32_t trigger;
};

void report_migration_start(const Migration& migration);
void report_migration_end(const Migration& migration);
void report_fault_start(uint32_t gpu_id, uint64_t page, bool is_write);
void report_fault_end(uint32_t gpu_id, uint64_t page);
void report_unmap(uint32_t gpu_id, Pages pages, uint32_t trigger);
/// These two report once for each GPU.
void report_eviction(uint32_t trigger);
void report_restore(bool failed);

}  // namespace keel::gpusim
