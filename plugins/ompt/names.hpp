// OMPT's enumerations, by the specification's names less their prefixes.
#pragma once

#include <keel/schema.h>
#include <omp-tools.h>

namespace keel::ompt {

inline constexpr keel_enumerator thread_types[] = {{ompt_thread_initial, "initial"},
                                                   {ompt_thread_worker, "worker"},
                                                   {ompt_thread_other, "other"},
                                                   {ompt_thread_unknown, "unknown"},
                                                   {}};

inline constexpr keel_enumerator parallel_flags[] = {
    {ompt_parallel_invoker_program, "invoker_program"},
    {ompt_parallel_invoker_runtime, "invoker_runtime"},
    {ompt_parallel_league, "league"},
    {ompt_parallel_team, "team"},
    {}};

inline constexpr keel_enumerator task_flags[] = {{ompt_task_initial, "initial"},
                                                 {ompt_task_implicit, "implicit"},
                                                 {ompt_task_explicit, "explicit"},
                                                 {ompt_task_target, "target"},
                                                 {ompt_task_taskwait, "taskwait"},
                                                 {ompt_task_undeferred, "undeferred"},
                                                 {ompt_task_untied, "untied"},
                                                 {ompt_task_final, "final"},
                                                 {ompt_task_mergeable, "mergeable"},
                                                 {ompt_task_merged, "merged"},
                                                 {}};

inline constexpr keel_enumerator task_statuses[] = {{ompt_task_complete, "complete"},
                                                    {ompt_task_yield, "yield"},
                                                    {ompt_task_cancel, "cancel"},
                                                    {ompt_task_detach, "detach"},
                                                    {ompt_task_early_fulfill, "early_fulfill"},
                                                    {ompt_task_late_fulfill, "late_fulfill"},
                                                    {ompt_task_switch, "switch"},
                                                    {ompt_taskwait_complete, "taskwait_complete"},
                                                    {}};

inline constexpr keel_enumerator frame_flags[] = {{ompt_frame_application, "application"},
                                                  {ompt_frame_cfa, "cfa"},
                                                  {ompt_frame_framepointer, "framepointer"},
                                                  {}};

inline constexpr keel_enumerator dependence_types[] = {
    {ompt_dependence_type_in, "in"},
    {ompt_dependence_type_out, "out"},
    {ompt_dependence_type_inout, "inout"},
    {ompt_dependence_type_mutexinoutset, "mutexinoutset"},
    {ompt_dependence_type_source, "source"},
    {ompt_dependence_type_sink, "sink"},
    {ompt_dependence_type_inoutset, "inoutset"},
    {ompt_dependence_type_out_all_memory, "out_all_memory"},
    {ompt_dependence_type_inout_all_memory, "inout_all_memory"},
    {}};

inline constexpr keel_enumerator work_types[] = {{ompt_work_loop, "loop"},
                                                 {ompt_work_sections, "sections"},
                                                 {ompt_work_single_executor, "single_executor"},
                                                 {ompt_work_single_other, "single_other"},
                                                 {ompt_work_workshare, "workshare"},
                                                 {ompt_work_distribute, "distribute"},
                                                 {ompt_work_taskloop, "taskloop"},
                                                 {ompt_work_scope, "scope"},
                                                 {ompt_work_loop_static, "loop_static"},
                                                 {ompt_work_loop_dynamic, "loop_dynamic"},
                                                 {ompt_work_loop_guided, "loop_guided"},
                                                 {ompt_work_loop_other, "loop_other"},
                                                 {}};

inline constexpr keel_enumerator dispatch_kinds[] = {
    {ompt_dispatch_iteration, "iteration"},
    {ompt_dispatch_section, "section"},
    {ompt_dispatch_ws_loop_chunk, "ws_loop_chunk"},
    {ompt_dispatch_taskloop_chunk, "taskloop_chunk"},
    {ompt_dispatch_distribute_chunk, "distribute_chunk"},
    {}};

inline constexpr keel_enumerator sync_kinds[] = {
    {ompt_sync_region_barrier, "barrier"},
    {ompt_sync_region_barrier_implicit, "barrier_implicit"},
    {ompt_sync_region_barrier_explicit, "barrier_explicit"},
    {ompt_sync_region_barrier_implementation, "barrier_implementation"},
    {ompt_sync_region_taskwait, "taskwait"},
    {ompt_sync_region_taskgroup, "taskgroup"},
    {ompt_sync_region_reduction, "reduction"},
    {ompt_sync_region_barrier_implicit_workshare, "barrier_implicit_workshare"},
    {ompt_sync_region_barrier_implicit_parallel, "barrier_implicit_parallel"},
    {ompt_sync_region_barrier_teams, "barrier_teams"},
    {}};

inline constexpr keel_enumerator mutex_kinds[] = {
    {ompt_mutex_lock, "lock"},           {ompt_mutex_test_lock, "test_lock"},
    {ompt_mutex_nest_lock, "nest_lock"}, {ompt_mutex_test_nest_lock, "test_nest_lock"},
    {ompt_mutex_critical, "critical"},   {ompt_mutex_atomic, "atomic"},
    {ompt_mutex_ordered, "ordered"},     {}};

// omp_sync_hint_t, from omp.h.
inline constexpr keel_enumerator sync_hints[] = {
    {1, "uncontended"}, {2, "contended"}, {4, "nonspeculative"}, {8, "speculative"}, {}};

inline constexpr keel_enumerator cancel_flags[] = {{ompt_cancel_parallel, "parallel"},
                                                   {ompt_cancel_sections, "sections"},
                                                   {ompt_cancel_loop, "loop"},
                                                   {ompt_cancel_taskgroup, "taskgroup"},
                                                   {ompt_cancel_activated, "activated"},
                                                   {ompt_cancel_detected, "detected"},
                                                   {ompt_cancel_discarded_task, "discarded_task"},
                                                   {}};

inline constexpr keel_enumerator severities[] = {
    {ompt_warning, "warning"}, {ompt_fatal, "fatal"}, {}};

inline constexpr keel_enumerator target_kinds[] = {
    {ompt_target, "target"},
    {ompt_target_enter_data, "target_enter_data"},
    {ompt_target_exit_data, "target_exit_data"},
    {ompt_target_update, "target_update"},
    {ompt_target_nowait, "target_nowait"},
    {ompt_target_enter_data_nowait, "target_enter_data_nowait"},
    {ompt_target_exit_data_nowait, "target_exit_data_nowait"},
    {ompt_target_update_nowait, "target_update_nowait"},
    {}};

inline constexpr keel_enumerator data_operations[] = {
    {ompt_target_data_alloc, "alloc"},
    {ompt_target_data_transfer_to_device, "transfer_to_device"},
    {ompt_target_data_transfer_from_device, "transfer_from_device"},
    {ompt_target_data_delete, "delete"},
    {ompt_target_data_associate, "associate"},
    {ompt_target_data_disassociate, "disassociate"},
    {ompt_target_data_alloc_async, "alloc_async"},
    {ompt_target_data_transfer_to_device_async, "transfer_to_device_async"},
    {ompt_target_data_transfer_from_device_async, "transfer_from_device_async"},
    {ompt_target_data_delete_async, "delete_async"},
    {}};

inline constexpr keel_enumerator map_flags[] = {{ompt_target_map_flag_to, "to"},
                                                {ompt_target_map_flag_from, "from"},
                                                {ompt_target_map_flag_alloc, "alloc"},
                                                {ompt_target_map_flag_release, "release"},
                                                {ompt_target_map_flag_delete, "delete"},
                                                {ompt_target_map_flag_implicit, "implicit"},
                                                {}};

}  // namespace keel::ompt
