// The plugin's events. A location is an agent: host memory is the first CPU.
#pragma once

#include <keel/keel.hpp>

namespace keel::kfd {

// The values are the driver's.
inline constexpr uint32_t gpu_fault_trigger = 1;
inline constexpr keel_enumerator migrate_triggers[] = {
    {0, "prefetch"}, {gpu_fault_trigger, "gpu_fault"}, {2, "cpu_fault"}, {3, "ttm_eviction"}, {}};
inline constexpr keel_enumerator eviction_triggers[] = {{0, "svm"},
                                                        {1, "userptr"},
                                                        {2, "ttm"},
                                                        {3, "suspend"},
                                                        {4, "criu_checkpoint"},
                                                        {5, "criu_restore"},
                                                        {}};
inline constexpr keel_enumerator unmap_triggers[] = {
    {0, "mmu_notify"}, {1, "mmu_notify_migrate"}, {2, "unmap_from_cpu"}, {}};

inline constexpr keel_enumerator accesses[] = {{0, "read"}, {1, "write"}, {}};
inline constexpr keel_enumerator reset_stages[] = {{0, "before"}, {1, "after"}, {}};

enum class Direction { to_gpu, to_host };
inline constexpr keel_enumerator directions[] = {
    {0, "migration to GPU"}, {1, "migration to host"}, {}};

inline constexpr Field gpu_field = agent("agent").track();
inline constexpr Field pid_field = u64("pid");
inline constexpr Field other_process_field = boolean("other_process");
/// The driver dropped the start: the event has no length, and what only a start states is null.
inline constexpr Field start_lost_field = boolean("start_lost");

inline constexpr keel_field fault_fields[] = {
    gpu_field,
    address("address"),
    enumeration("access", accesses).optional(),
    boolean("migrated").at_end(),
    pid_field,
    other_process_field,
    start_lost_field,
};
inline constexpr Schema page_fault_schema =
    async_span("page_fault", fault_fields, "The driver resolves a GPU's access to an unmapped page")
        .on_track("page faults");

inline constexpr keel_field migrate_fields[] = {
    gpu_field,
    address("address"),
    u64("bytes").in("bytes"),
    agent("src_agent").optional(),
    agent("dst_agent").optional(),
    agent("prefetch_location").optional(),
    agent("preferred_location").optional(),
    enumeration("trigger", migrate_triggers).label(),
    u64("error").optional().at_end(),
    pid_field,
    other_process_field,
    start_lost_field,
};
inline constexpr Schema migrate_schema =
    async_span("migrate", migrate_fields, "Pages move between host memory and a GPU")
        .on_track("page migrations");

inline constexpr keel_field eviction_fields[] = {
    gpu_field,
    enumeration("trigger", eviction_triggers).optional(),
    u64("rescheduled").at_end(),
    pid_field,
    other_process_field,
    start_lost_field,
};
inline constexpr Schema queue_eviction_schema =
    async_span("queue_eviction", eviction_fields, "The process's queues stand still until restored")
        .on_track("queue evictions");

inline constexpr keel_field retry_fields[] = {gpu_field, pid_field, other_process_field};
inline constexpr Schema restore_retry_schema =
    instant("restore_retry", retry_fields, "Restoring evicted queues failed, and is rescheduled")
        .on_track("queue evictions");

inline constexpr keel_field unmap_fields[] = {
    gpu_field,
    address("address"),
    u64("bytes").in("bytes"),
    enumeration("trigger", unmap_triggers).label(),
    pid_field,
    other_process_field,
};
inline constexpr Schema unmap_schema =
    instant("unmap", unmap_fields, "Pages leave a GPU's page table").on_track("unmaps");

inline constexpr keel_field bandwidth_fields[] = {
    gpu_field,
    enumeration("direction", directions).label(),
    f64("value").in("bytes/s").as(KEEL_ROLE_VALUE),
};
inline constexpr Schema bandwidth_schema =
    counter("bandwidth", bandwidth_fields, "The rate of page migration, until the next reading");

inline constexpr keel_field vm_fault_fields[] = {gpu_field, u64("task_id"), text("task_name")};
inline constexpr Schema vm_fault_schema =
    instant("vm_fault", vm_fault_fields, "A GPU access that the driver could not resolve")
        .on_track("driver");

inline constexpr keel_field throttle_fields[] = {gpu_field, u64("causes"), u64("count")};
inline constexpr Schema throttle_schema =
    instant("throttle", throttle_fields, "The GPU slows down for heat or power").on_track("driver");

inline constexpr keel_field reset_fields[] = {gpu_field, enumeration("stage", reset_stages),
                                              u64("sequence"), text("cause")};
inline constexpr Schema reset_schema =
    instant("reset", reset_fields, "The driver resets the GPU").on_track("driver");

inline constexpr keel_field overflow_fields[] = {gpu_field, u64("bytes").in("bytes")};
inline constexpr Schema overflow_schema =
    instant("overflow", overflow_fields, "The driver's FIFO was found full: events may be missing")
        .on_track("driver");

inline constexpr const auto& all_events =
    events<page_fault_schema, migrate_schema, queue_eviction_schema, restore_retry_schema,
           unmap_schema, bandwidth_schema, vm_fault_schema, throttle_schema, reset_schema,
           overflow_schema>;

}  // namespace keel::kfd
