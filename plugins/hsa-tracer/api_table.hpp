// Every function of the runtime's API tables, in slot order. This text drives the wrappers and the
// schemas; a test compares it with each installed release's headers. The AMD table is laid out as
// from ROCm 5.6 on (see support/hsa_tables.hpp). To trace a new function, append its line.
//
//   NAME(TYPE name, ...) -> RESULT;     with no RESULT it returns an hsa_status_t
//
// support/api_signature.hpp has the syntax and the common types. This table adds:
//
//   agent         an hsa_agent_t, recorded as the agent's number
//   directives    an hsa_ext_control_directives_t passed by value, which is not recorded
//   CAPITALS      an enum, by what its names start with after "HSA_", "HSA_AMD_" or "HSA_EXT_"
//
// A 16-byte struct is written as two u64.
#pragma once

#include <string_view>

namespace keel::hsa_tracer {

inline constexpr std::string_view core_functions = R"(
hsa_init();
hsa_shut_down();
hsa_system_get_info(SYSTEM_INFO attribute, ptr value);
hsa_system_extension_supported(u16 extension, u16 version_major, u16 version_minor,
    out bool supported);
hsa_system_get_extension_table(u16 extension, u16 version_major, u16 version_minor, ptr table);
hsa_iterate_agents(ptr callback, ptr data);
hsa_agent_get_info(agent agent, AGENT_INFO attribute, ptr value);
hsa_queue_create(agent agent, u32 size, QUEUE_TYPE type, ptr callback, ptr data,
    u32 private_segment_size, u32 group_segment_size, out ptr queue);
hsa_soft_queue_create(ptr region, u32 size, QUEUE_TYPE type, u32 features, ptr doorbell_signal,
    out ptr queue);
hsa_queue_destroy(ptr queue);
hsa_queue_inactivate(ptr queue);
hsa_queue_load_read_index_scacquire(ptr queue) -> u64;
hsa_queue_load_read_index_relaxed(ptr queue) -> u64;
hsa_queue_load_write_index_scacquire(ptr queue) -> u64;
hsa_queue_load_write_index_relaxed(ptr queue) -> u64;
hsa_queue_store_write_index_relaxed(ptr queue, u64 value) -> void;
hsa_queue_store_write_index_screlease(ptr queue, u64 value) -> void;
hsa_queue_cas_write_index_scacq_screl(ptr queue, u64 expected, u64 value) -> u64;
hsa_queue_cas_write_index_scacquire(ptr queue, u64 expected, u64 value) -> u64;
hsa_queue_cas_write_index_relaxed(ptr queue, u64 expected, u64 value) -> u64;
hsa_queue_cas_write_index_screlease(ptr queue, u64 expected, u64 value) -> u64;
hsa_queue_add_write_index_scacq_screl(ptr queue, u64 value) -> u64;
hsa_queue_add_write_index_scacquire(ptr queue, u64 value) -> u64;
hsa_queue_add_write_index_relaxed(ptr queue, u64 value) -> u64;
hsa_queue_add_write_index_screlease(ptr queue, u64 value) -> u64;
hsa_queue_store_read_index_relaxed(ptr queue, u64 value) -> void;
hsa_queue_store_read_index_screlease(ptr queue, u64 value) -> void;
hsa_agent_iterate_regions(agent agent, ptr callback, ptr data);
hsa_region_get_info(ptr region, REGION_INFO attribute, ptr value);
hsa_agent_get_exception_policies(agent agent, PROFILE profile, out u16 mask);
hsa_agent_extension_supported(u16 extension, agent agent, u16 version_major, u16 version_minor,
    out bool supported);
hsa_memory_register(ptr ptr, u64 size);
hsa_memory_deregister(ptr ptr, u64 size);
hsa_memory_allocate(ptr region, u64 size, out ptr ptr);
hsa_memory_free(ptr ptr);
hsa_memory_copy(ptr dst, ptr src, u64 size);
hsa_memory_assign_agent(ptr ptr, agent agent, ACCESS_PERMISSION access);
hsa_signal_create(i64 initial_value, u32 num_consumers, ptr consumers, out ptr signal);
hsa_signal_destroy(ptr signal);
hsa_signal_load_relaxed(ptr signal) -> i64;
hsa_signal_load_scacquire(ptr signal) -> i64;
hsa_signal_store_relaxed(ptr signal, i64 value) -> void;
hsa_signal_store_screlease(ptr signal, i64 value) -> void;
hsa_signal_wait_relaxed(ptr signal, SIGNAL_CONDITION condition, i64 compare_value, u64 timeout_hint,
    WAIT_STATE wait_state_hint) -> i64;
hsa_signal_wait_scacquire(ptr signal, SIGNAL_CONDITION condition, i64 compare_value,
    u64 timeout_hint, WAIT_STATE wait_state_hint) -> i64;
hsa_signal_and_relaxed(ptr signal, i64 value) -> void;
hsa_signal_and_scacquire(ptr signal, i64 value) -> void;
hsa_signal_and_screlease(ptr signal, i64 value) -> void;
hsa_signal_and_scacq_screl(ptr signal, i64 value) -> void;
hsa_signal_or_relaxed(ptr signal, i64 value) -> void;
hsa_signal_or_scacquire(ptr signal, i64 value) -> void;
hsa_signal_or_screlease(ptr signal, i64 value) -> void;
hsa_signal_or_scacq_screl(ptr signal, i64 value) -> void;
hsa_signal_xor_relaxed(ptr signal, i64 value) -> void;
hsa_signal_xor_scacquire(ptr signal, i64 value) -> void;
hsa_signal_xor_screlease(ptr signal, i64 value) -> void;
hsa_signal_xor_scacq_screl(ptr signal, i64 value) -> void;
hsa_signal_exchange_relaxed(ptr signal, i64 value) -> i64;
hsa_signal_exchange_scacquire(ptr signal, i64 value) -> i64;
hsa_signal_exchange_screlease(ptr signal, i64 value) -> i64;
hsa_signal_exchange_scacq_screl(ptr signal, i64 value) -> i64;
hsa_signal_add_relaxed(ptr signal, i64 value) -> void;
hsa_signal_add_scacquire(ptr signal, i64 value) -> void;
hsa_signal_add_screlease(ptr signal, i64 value) -> void;
hsa_signal_add_scacq_screl(ptr signal, i64 value) -> void;
hsa_signal_subtract_relaxed(ptr signal, i64 value) -> void;
hsa_signal_subtract_scacquire(ptr signal, i64 value) -> void;
hsa_signal_subtract_screlease(ptr signal, i64 value) -> void;
hsa_signal_subtract_scacq_screl(ptr signal, i64 value) -> void;
hsa_signal_cas_relaxed(ptr signal, i64 expected, i64 value) -> i64;
hsa_signal_cas_scacquire(ptr signal, i64 expected, i64 value) -> i64;
hsa_signal_cas_screlease(ptr signal, i64 expected, i64 value) -> i64;
hsa_signal_cas_scacq_screl(ptr signal, i64 expected, i64 value) -> i64;
hsa_isa_from_name(text name, out ptr isa);
hsa_isa_get_info(ptr isa, ISA_INFO attribute, u32 index, ptr value);
hsa_isa_compatible(ptr code_object_isa, ptr agent_isa, out bool compatible);
hsa_code_object_serialize(ptr code_object, ptr alloc_callback, ptr callback_data, text options,
    out ptr serialized_code_object, out u64 serialized_code_object_size);
hsa_code_object_deserialize(ptr serialized_code_object, u64 serialized_code_object_size,
    text options, out ptr code_object);
hsa_code_object_destroy(ptr code_object);
hsa_code_object_get_info(ptr code_object, CODE_OBJECT_INFO attribute, ptr value);
hsa_code_object_get_symbol(ptr code_object, text symbol_name, out ptr symbol);
hsa_code_symbol_get_info(ptr code_symbol, CODE_SYMBOL_INFO attribute, ptr value);
hsa_code_object_iterate_symbols(ptr code_object, ptr callback, ptr data);
hsa_executable_create(PROFILE profile, EXECUTABLE_STATE executable_state, text options,
    out ptr executable);
hsa_executable_destroy(ptr executable);
hsa_executable_load_code_object(ptr executable, agent agent, ptr code_object, text options);
hsa_executable_freeze(ptr executable, text options);
hsa_executable_get_info(ptr executable, EXECUTABLE_INFO attribute, ptr value);
hsa_executable_global_variable_define(ptr executable, text variable_name, ptr address);
hsa_executable_agent_global_variable_define(ptr executable, agent agent, text variable_name,
    ptr address);
hsa_executable_readonly_variable_define(ptr executable, agent agent, text variable_name,
    ptr address);
hsa_executable_validate(ptr executable, out u32 verdict);
hsa_executable_get_symbol(ptr executable, text module_name, text symbol_name, agent agent,
    i32 call_convention, out ptr symbol);
hsa_executable_symbol_get_info(ptr executable_symbol, EXECUTABLE_SYMBOL_INFO attribute, ptr value);
hsa_executable_iterate_symbols(ptr executable, ptr callback, ptr data);
hsa_status_string(STATUS status, ptr status_string);
hsa_extension_get_name(u16 extension, ptr name);
hsa_system_major_extension_supported(u16 extension, u16 version_major, out u16 version_minor,
    out bool supported);
hsa_system_get_major_extension_table(u16 extension, u16 version_major, u64 table_length, ptr table);
hsa_agent_major_extension_supported(u16 extension, agent agent, u16 version_major,
    out u16 version_minor, out bool supported);
hsa_cache_get_info(ptr cache, CACHE_INFO attribute, ptr value);
hsa_agent_iterate_caches(agent agent, ptr callback, ptr data);
hsa_signal_silent_store_relaxed(ptr signal, i64 value) -> void;
hsa_signal_silent_store_screlease(ptr signal, i64 value) -> void;
hsa_signal_group_create(u32 num_signals, ptr signals, u32 num_consumers, ptr consumers,
    out ptr signal_group);
hsa_signal_group_destroy(ptr signal_group);
hsa_signal_group_wait_any_scacquire(ptr signal_group, ptr conditions, ptr compare_values,
    WAIT_STATE wait_state_hint, out ptr signal, out i64 value);
hsa_signal_group_wait_any_relaxed(ptr signal_group, ptr conditions, ptr compare_values,
    WAIT_STATE wait_state_hint, out ptr signal, out i64 value);
hsa_agent_iterate_isas(agent agent, ptr callback, ptr data);
hsa_isa_get_info_alt(ptr isa, ISA_INFO attribute, ptr value);
hsa_isa_get_exception_policies(ptr isa, PROFILE profile, out u16 mask);
hsa_isa_get_round_method(ptr isa, FP_TYPE fp_type, FLUSH_MODE flush_mode,
    out ROUND_METHOD round_method);
hsa_wavefront_get_info(ptr wavefront, WAVEFRONT_INFO attribute, ptr value);
hsa_isa_iterate_wavefronts(ptr isa, ptr callback, ptr data);
hsa_code_object_get_symbol_from_name(ptr code_object, text module_name, text symbol_name,
    out ptr symbol);
hsa_code_object_reader_create_from_file(i32 file, out ptr code_object_reader);
hsa_code_object_reader_create_from_memory(ptr code_object, u64 size, out ptr code_object_reader);
hsa_code_object_reader_destroy(ptr code_object_reader);
hsa_executable_create_alt(PROFILE profile, DEFAULT_FLOAT_ROUNDING_MODE default_float_rounding_mode,
    text options, out ptr executable);
hsa_executable_load_program_code_object(ptr executable, ptr code_object_reader, text options,
    out ptr loaded_code_object);
hsa_executable_load_agent_code_object(ptr executable, agent agent, ptr code_object_reader,
    text options, out ptr loaded_code_object);
hsa_executable_validate_alt(ptr executable, text options, out u32 verdict);
hsa_executable_get_symbol_by_name(ptr executable, text symbol_name, ptr agent, out ptr symbol);
hsa_executable_iterate_agent_symbols(ptr executable, agent agent, ptr callback, ptr data);
hsa_executable_iterate_program_symbols(ptr executable, ptr callback, ptr data);
)";

inline constexpr std::string_view amd_functions = R"(
hsa_amd_coherency_get_type(agent agent, out COHERENCY_TYPE type);
hsa_amd_coherency_set_type(agent agent, COHERENCY_TYPE type);
hsa_amd_profiling_set_profiler_enabled(ptr queue, i32 enable);
hsa_amd_profiling_async_copy_enable(bool enable);
hsa_amd_profiling_get_dispatch_time(agent agent, ptr signal, ptr time);
hsa_amd_profiling_get_async_copy_time(ptr signal, ptr time);
hsa_amd_profiling_convert_tick_to_system_domain(agent agent, u64 agent_tick, out u64 system_tick);
hsa_amd_signal_async_handler(ptr signal, SIGNAL_CONDITION cond, i64 value, ptr handler, ptr arg);
hsa_amd_async_function(ptr callback, ptr arg);
hsa_amd_signal_wait_any(u32 signal_count, ptr signals, ptr conds, ptr values, u64 timeout_hint,
    WAIT_STATE wait_hint, ptr satisfying_value) -> u32;
hsa_amd_queue_cu_set_mask(ptr queue, u32 num_cu_mask_count, ptr cu_mask);
hsa_amd_memory_pool_get_info(ptr memory_pool, MEMORY_POOL_INFO attribute, ptr value);
hsa_amd_agent_iterate_memory_pools(agent agent, ptr callback, ptr data);
hsa_amd_memory_pool_allocate(ptr memory_pool, u64 size, u32 flags, out ptr ptr);
hsa_amd_memory_pool_free(ptr ptr);
hsa_amd_memory_async_copy(ptr dst, agent dst_agent, ptr src, agent src_agent, u64 size,
    u32 num_dep_signals, ptr dep_signals, ptr completion_signal);
hsa_amd_memory_async_copy_on_engine(ptr dst, agent dst_agent, ptr src, agent src_agent, u64 size,
    u32 num_dep_signals, ptr dep_signals, ptr completion_signal, u32 engine_id,
    bool force_copy_on_sdma);
hsa_amd_memory_copy_engine_status(agent dst_agent, agent src_agent, out u32 engine_ids_mask);
hsa_amd_agent_memory_pool_get_info(agent agent, ptr memory_pool, AGENT_MEMORY_POOL_INFO attribute,
    ptr value);
hsa_amd_agents_allow_access(u32 num_agents, ptr agents, ptr flags, ptr ptr);
hsa_amd_memory_pool_can_migrate(ptr src_memory_pool, ptr dst_memory_pool, out bool can_migrate);
hsa_amd_memory_migrate(ptr ptr, ptr memory_pool, u32 flags);
hsa_amd_memory_lock(ptr host_ptr, u64 size, ptr agents, i32 num_agent, out ptr agent_ptr);
hsa_amd_memory_unlock(ptr host_ptr);
hsa_amd_memory_fill(ptr ptr, u32 value, u64 count);
hsa_amd_interop_map_buffer(u32 num_agents, ptr agents, i32 interop_handle, u32 flags, out u64 size,
    out ptr ptr, out u64 metadata_size, out ptr metadata);
hsa_amd_interop_unmap_buffer(ptr ptr);
hsa_amd_image_create(agent agent, ptr image_descriptor, ptr image_layout, ptr image_data,
    ACCESS_PERMISSION access_permission, out ptr image);
hsa_amd_pointer_info(ptr ptr, ptr info, ptr alloc, out u32 num_agents_accessible, ptr accessible);
hsa_amd_pointer_info_set_userdata(ptr ptr, ptr userdata);
hsa_amd_ipc_memory_create(ptr ptr, u64 len, ptr handle);
hsa_amd_ipc_memory_attach(ptr handle, u64 len, u32 num_agents, ptr mapping_agents,
    out ptr mapped_ptr);
hsa_amd_ipc_memory_detach(ptr mapped_ptr);
hsa_amd_signal_create(i64 initial_value, u32 num_consumers, ptr consumers, u64 attributes,
    out ptr signal);
hsa_amd_ipc_signal_create(ptr signal, ptr handle);
hsa_amd_ipc_signal_attach(ptr handle, out ptr signal);
hsa_amd_register_system_event_handler(ptr callback, ptr data);
hsa_amd_queue_intercept_create(agent agent_handle, u32 size, QUEUE_TYPE type, ptr callback,
    ptr data, u32 private_segment_size, u32 group_segment_size, out ptr queue);
hsa_amd_queue_intercept_register(ptr queue, ptr callback, ptr user_data);
hsa_amd_queue_set_priority(ptr queue, QUEUE_PRIORITY priority);
hsa_amd_memory_async_copy_rect(ptr dst, ptr dst_offset, ptr src, ptr src_offset, ptr range,
    agent copy_agent, u32 dir, u32 num_dep_signals, ptr dep_signals, ptr completion_signal);
hsa_amd_runtime_queue_create_register(ptr callback, ptr user_data);
hsa_amd_memory_lock_to_pool(ptr host_ptr, u64 size, ptr agents, i32 num_agent, ptr pool, u32 flags,
    out ptr agent_ptr);
hsa_amd_register_deallocation_callback(ptr ptr, ptr callback, ptr user_data);
hsa_amd_deregister_deallocation_callback(ptr ptr, ptr callback);
hsa_amd_signal_value_pointer(ptr signal, out ptr value_ptr);
hsa_amd_svm_attributes_set(ptr ptr, u64 size, ptr attribute_list, u64 attribute_count);
hsa_amd_svm_attributes_get(ptr ptr, u64 size, ptr attribute_list, u64 attribute_count);
hsa_amd_svm_prefetch_async(ptr ptr, u64 size, agent agent, u32 num_dep_signals, ptr dep_signals,
    ptr completion_signal);
hsa_amd_spm_acquire(agent preferred_agent);
hsa_amd_spm_release(agent preferred_agent);
hsa_amd_spm_set_dest_buffer(agent preferred_agent, u64 size_in_bytes, ptr timeout,
    out u32 size_copied, ptr dest, out bool is_data_loss);
hsa_amd_queue_cu_get_mask(ptr queue, u32 num_cu_mask_count, ptr cu_mask);
hsa_amd_portable_export_dmabuf(ptr ptr, u64 size, out i32 dmabuf, out u64 offset);
hsa_amd_portable_close_dmabuf(i32 dmabuf);
hsa_amd_vmem_address_reserve(out ptr va, u64 size, ptr address, u64 flags);
hsa_amd_vmem_address_free(ptr va, u64 size);
hsa_amd_vmem_handle_create(ptr pool, u64 size, u32 type, u64 flags, out ptr memory_handle);
hsa_amd_vmem_handle_release(ptr memory_handle);
hsa_amd_vmem_map(ptr va, u64 size, u64 in_offset, ptr memory_handle, u64 flags);
hsa_amd_vmem_unmap(ptr va, u64 size);
hsa_amd_vmem_set_access(ptr va, u64 size, ptr desc, u64 desc_cnt);
hsa_amd_vmem_get_access(ptr va, out ACCESS_PERMISSION perms, agent agent_handle);
hsa_amd_vmem_export_shareable_handle(out i32 dmabuf_fd, ptr handle, u64 flags);
hsa_amd_vmem_import_shareable_handle(i32 dmabuf_fd, out ptr handle);
hsa_amd_vmem_retain_alloc_handle(out ptr memory_handle, ptr addr);
hsa_amd_vmem_get_alloc_properties_from_handle(ptr memory_handle, out ptr pool, out u32 type);
hsa_amd_agent_set_async_scratch_limit(agent agent, u64 threshold);
hsa_amd_queue_get_info(ptr queue, u32 attribute, ptr value);
hsa_amd_vmem_address_reserve_align(out ptr va, u64 size, ptr address, u64 alignment, u64 flags);
hsa_amd_enable_logging(ptr flags, ptr file);
hsa_amd_signal_wait_all(u32 signal_count, ptr signals, ptr conds, ptr values, u64 timeout_hint,
    WAIT_STATE wait_hint, ptr satisfying_values) -> u32;
hsa_amd_memory_get_preferred_copy_engine(agent dst_agent, agent src_agent,
    out u32 recommended_ids_mask);
hsa_amd_portable_export_dmabuf_v2(ptr ptr, u64 size, out i32 dmabuf, out u64 offset, u64 flags);
hsa_amd_ais_file_write(ptr handle, ptr device_ptr, u64 size, i64 file_offset, out u64 size_copied,
    out i32 status);
hsa_amd_ais_file_read(ptr handle, ptr device_ptr, u64 size, i64 file_offset, out u64 size_copied,
    out i32 status);
hsa_amd_counted_queue_acquire(agent agent, QUEUE_TYPE type, QUEUE_PRIORITY priority, ptr callback,
    ptr data, u64 flags, out ptr queue);
hsa_amd_counted_queue_release(ptr queue);
hsa_amd_memory_async_batch_copy(ptr copy_ops, u32 num_copy_ops, u32 num_dep_signals,
    ptr dep_signals);
hsa_amd_agent_preload(agent agent, u64 flags);
hsa_amd_svm_discard_batch_async(ptr ptrs, ptr sizes, u32 count, u32 num_dep_signals,
    ptr dep_signals, ptr completion_signal);
hsa_amd_signal_get_event_id(ptr signal, out u32 event_id);
hsa_amd_external_semaphore_handle_open(agent agent, ptr desc, out ptr out_sem);
hsa_amd_external_semaphore_handle_close(ptr sem);
hsa_amd_vmem_export_fabric_handle(ptr fabric_handle, ptr handle, u64 flags);
hsa_amd_vmem_import_fabric_handle(u64 fabric_handle_low, u64 fabric_handle_high, out ptr handle);
hsa_amd_queue_create(agent agent, ptr descs, u32 num_descs);
hsa_amd_queue_signal_external_semaphore(ptr queue, ptr sem, u64 value);
hsa_amd_queue_wait_external_semaphore(ptr queue, ptr sem, u64 value);
hsa_amd_image_create_v2(agent agent, ptr image_descriptor, ptr image_layout, ptr image_data,
    ACCESS_PERMISSION access_permission, out ptr image);
hsa_amd_interop_map_buffer_with_size(u32 num_agents, ptr agents, i32 interop_handle, u32 flags,
    u64 size_hint, out u64 size, out ptr ptr, out u64 metadata_size, out ptr metadata);
hsa_amd_svm_discard_and_prefetch_batch_async(ptr ptrs, ptr sizes, u32 count, ptr dst_agents,
    u32 num_dst_agents, u32 num_dep_signals, ptr dep_signals, ptr completion_signal);
hsa_amd_signal_create_v2(ptr descs, u32 num_descs);
)";

inline constexpr std::string_view finalizer_functions = R"(
hsa_ext_program_create(MACHINE_MODEL machine_model, PROFILE profile,
    DEFAULT_FLOAT_ROUNDING_MODE default_float_rounding_mode, text options, out ptr program);
hsa_ext_program_destroy(ptr program);
hsa_ext_program_add_module(ptr program, ptr module);
hsa_ext_program_iterate_modules(ptr program, ptr callback, ptr data);
hsa_ext_program_get_info(ptr program, PROGRAM_INFO attribute, ptr value);
hsa_ext_program_finalize(ptr program, ptr isa, i32 call_convention, directives control_directives,
    text options, CODE_OBJECT_TYPE code_object_type, out ptr code_object);
)";

inline constexpr std::string_view image_functions = R"(
hsa_ext_image_get_capability(agent agent, IMAGE_GEOMETRY geometry, ptr image_format,
    out u32 capability_mask);
hsa_ext_image_data_get_info(agent agent, ptr image_descriptor, ACCESS_PERMISSION access_permission,
    ptr image_data_info);
hsa_ext_image_create(agent agent, ptr image_descriptor, ptr image_data,
    ACCESS_PERMISSION access_permission, out ptr image);
hsa_ext_image_import(agent agent, ptr src_memory, u64 src_row_pitch, u64 src_slice_pitch,
    ptr dst_image, ptr image_region);
hsa_ext_image_export(agent agent, ptr src_image, ptr dst_memory, u64 dst_row_pitch,
    u64 dst_slice_pitch, ptr image_region);
hsa_ext_image_copy(agent agent, ptr src_image, ptr src_offset, ptr dst_image, ptr dst_offset,
    ptr range);
hsa_ext_image_clear(agent agent, ptr image, ptr data, ptr image_region);
hsa_ext_image_destroy(agent agent, ptr image);
hsa_ext_sampler_create(agent agent, ptr sampler_descriptor, out ptr sampler);
hsa_ext_sampler_destroy(agent agent, ptr sampler);
hsa_ext_image_get_capability_with_layout(agent agent, IMAGE_GEOMETRY geometry, ptr image_format,
    IMAGE_DATA_LAYOUT image_data_layout, out u32 capability_mask);
hsa_ext_image_data_get_info_with_layout(agent agent, ptr image_descriptor,
    ACCESS_PERMISSION access_permission, IMAGE_DATA_LAYOUT image_data_layout,
    u64 image_data_row_pitch, u64 image_data_slice_pitch, ptr image_data_info);
hsa_ext_image_create_with_layout(agent agent, ptr image_descriptor, ptr image_data,
    ACCESS_PERMISSION access_permission, IMAGE_DATA_LAYOUT image_data_layout,
    u64 image_data_row_pitch, u64 image_data_slice_pitch, out ptr image);
hsa_ext_sampler_create_v2(agent agent, ptr sampler_descriptor, out ptr sampler);
)";

}  // namespace keel::hsa_tracer
