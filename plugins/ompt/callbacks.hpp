// What the OpenMP runtime calls, with OMPT's signatures.
#pragma once

#include <omp-tools.h>

namespace keel::ompt {

// regions.cpp
void on_thread_begin(ompt_thread_t type, ompt_data_t* thread_data);
void on_thread_end(ompt_data_t* thread_data);
void on_parallel_begin(ompt_data_t* task, const ompt_frame_t* frame, ompt_data_t* parallel,
                       unsigned requested, int flags, const void* code);
void on_parallel_end(ompt_data_t* parallel, ompt_data_t* task, int flags, const void* code);
void on_implicit_task(ompt_scope_endpoint_t endpoint, ompt_data_t* parallel, ompt_data_t* task,
                      unsigned team_size, unsigned index, int flags);

// constructs.cpp
void on_work(ompt_work_t type, ompt_scope_endpoint_t endpoint, ompt_data_t* parallel,
             ompt_data_t* task, uint64_t count, const void* code);
void on_dispatch(ompt_data_t* parallel, ompt_data_t* task, ompt_dispatch_t kind,
                 ompt_data_t instance);
void on_masked(ompt_scope_endpoint_t endpoint, ompt_data_t* parallel, ompt_data_t* task,
               const void* code);
void on_sync_region(ompt_sync_region_t kind, ompt_scope_endpoint_t endpoint, ompt_data_t* parallel,
                    ompt_data_t* task, const void* code);
void on_sync_region_wait(ompt_sync_region_t kind, ompt_scope_endpoint_t endpoint,
                         ompt_data_t* parallel, ompt_data_t* task, const void* code);
void on_reduction(ompt_sync_region_t kind, ompt_scope_endpoint_t endpoint, ompt_data_t* parallel,
                  ompt_data_t* task, const void* code);
void on_flush(ompt_data_t* thread_data, const void* code);
void on_cancel(ompt_data_t* task, int flags, const void* code);
void on_error(ompt_severity_t severity, const char* message, size_t length, const void* code);

// tasks.cpp
void on_task_create(ompt_data_t* creator, const ompt_frame_t* frame, ompt_data_t* task, int flags,
                    int has_dependences, const void* code);
void on_task_schedule(ompt_data_t* prior, ompt_task_status_t status, ompt_data_t* next);
void on_dependences(ompt_data_t* task, const ompt_dependence_t* dependences, int count);
void on_task_dependence(ompt_data_t* source, ompt_data_t* sink);

// locks.cpp
void on_lock_init(ompt_mutex_t kind, unsigned hint, unsigned impl, ompt_wait_id_t lock,
                  const void* code);
void on_lock_destroy(ompt_mutex_t kind, ompt_wait_id_t lock, const void* code);
void on_mutex_acquire(ompt_mutex_t kind, unsigned hint, unsigned impl, ompt_wait_id_t lock,
                      const void* code);
void on_mutex_acquired(ompt_mutex_t kind, ompt_wait_id_t lock, const void* code);
void on_mutex_released(ompt_mutex_t kind, ompt_wait_id_t lock, const void* code);
void on_nest_lock(ompt_scope_endpoint_t endpoint, ompt_wait_id_t lock, const void* code);

// targets.cpp
void on_device_initialize(int device_num, const char* type, ompt_device_t* device,
                          ompt_function_lookup_t lookup, const char* documentation);
void on_device_finalize(int device_num);
void on_device_load(int device_num, const char* filename, int64_t offset_in_file, void* vma_in_file,
                    size_t bytes, void* host_addr, void* device_addr, uint64_t module_id);
void on_target(ompt_target_t kind, ompt_scope_endpoint_t endpoint, int device_num,
               ompt_data_t* task, ompt_data_t* target_task, ompt_data_t* target, const void* code);
void on_target_data_op(ompt_scope_endpoint_t endpoint, ompt_data_t* target_task,
                       ompt_data_t* target, ompt_id_t* host_op_id, ompt_target_data_op_t operation,
                       void* source, int source_device, void* destination, int destination_device,
                       size_t bytes, const void* code);
void on_target_submit(ompt_scope_endpoint_t endpoint, ompt_data_t* target, ompt_id_t* host_op_id,
                      unsigned requested_teams);
void on_target_map(ompt_id_t target_id, unsigned count, void** host_addr, void** device_addr,
                   size_t* bytes, unsigned* flags, const void* code);

}  // namespace keel::ompt
