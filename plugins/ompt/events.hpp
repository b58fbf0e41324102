// The plugin's events. Fields have the names of OMPT's arguments. An ompt_data_t argument becomes
// an event's ID, and is left out where the chain of parents already gives it.
#pragma once

#include <keel/cpp/event.hpp>

#include "names.hpp"

namespace keel::ompt::schema {

inline constexpr Field codeptr_ra = code("codeptr_ra");
inline constexpr keel_field place_fields[] = {codeptr_ra};

/// An ompt_frame_t makes an event's last four fields. Few need them, and each costs time.
constexpr Fields without_frame(Fields fields) { return fields.first(fields.size() - 4); }

// A thread and its initial task last until the thread ends. They are async spans if the runtime
// starts inside some other span, whose end would cut them short.
inline constexpr keel_field thread_fields[] = {enumeration("thread_type", thread_types)};
/// Outside regions, a worker waits for the next one.
inline constexpr keel_enumerator thread_cases[] = {{KEEL_MEANING_THREAD_WAIT, "worker"}, {}};
inline constexpr auto thread = span("thread", thread_fields, "The life of an OpenMP thread")
                                   .means(KEEL_MEANING_LIFETIME, thread_cases, "thread_type");
inline constexpr auto async_thread =
    async_span("thread", thread_fields, "A thread that joined OpenMP inside another span")
        .means(KEEL_MEANING_LIFETIME);

inline constexpr keel_field parallel_fields[] = {codeptr_ra.label(),
                                                 u64("requested_parallelism"),
                                                 flags("flags", parallel_flags),
                                                 boolean("nested"),
                                                 boolean("internal"),
                                                 address("exit_frame"),
                                                 address("enter_frame"),
                                                 flags("exit_frame_flags", frame_flags),
                                                 flags("enter_frame_flags", frame_flags)};
inline constexpr keel_enumerator parallel_cases[] = {{KEEL_MEANING_PLAIN, "true"}, {}};
inline constexpr auto parallel =
    span("parallel", without_frame(parallel_fields), "A parallel or teams region")
        .means(KEEL_MEANING_REGION, parallel_cases, "internal")
        .with_stack(KEEL_STACK_SPARINGLY);
inline constexpr auto parallel_with_frame =
    span("parallel", parallel_fields, "A region, when the category \"frames\" is on")
        .means(KEEL_MEANING_REGION, parallel_cases, "internal")
        .with_stack(KEEL_STACK_SPARINGLY);

inline constexpr keel_field implicit_task_fields[] = {u64("actual_parallelism"), u64("index"),
                                                      flags("flags", task_flags),
                                                      codeptr_ra.label(), boolean("internal")};
inline constexpr Fields initial_task_fields = Fields(implicit_task_fields).first(3);
inline constexpr auto implicit_task =
    span("implicit_task", implicit_task_fields, "One thread's part of a region")
        .means(KEEL_MEANING_WORK);
inline constexpr auto initial_task =
    span("implicit_task", initial_task_fields, "All that an initial thread does")
        .means(KEEL_MEANING_LIFETIME)
        .named("initial_task");
inline constexpr auto async_initial_task =
    async_span("implicit_task", initial_task_fields, "An initial task begun inside another span")
        .means(KEEL_MEANING_LIFETIME)
        .named("initial_task");

inline constexpr keel_field work_fields[] = {enumeration("work_type", work_types).label(),
                                             u64("count"), codeptr_ra};
inline constexpr auto work = span("work", work_fields, "A loop, sections or single construct");

inline constexpr keel_field dispatch_fields[] = {enumeration("kind", dispatch_kinds).label(),
                                                 u64("start").optional(),
                                                 u64("iterations").optional(), codeptr_ra};
inline constexpr auto dispatch =
    instant("dispatch", dispatch_fields, "A thread takes a loop chunk or a section");

inline constexpr auto masked = span("masked", place_fields, "A masked or master construct");

inline constexpr keel_field sync_fields[] = {enumeration("kind", sync_kinds).label(), codeptr_ra};
inline constexpr keel_field wait_fields[] = {enumeration("kind", sync_kinds), codeptr_ra};
inline constexpr auto sync_region =
    span("sync_region", sync_fields, "A barrier, taskwait or taskgroup");
inline constexpr keel_enumerator wait_cases[] = {{KEEL_MEANING_TASK_WAIT, "task*"}, {}};
inline constexpr auto sync_region_wait =
    span("sync_region_wait", wait_fields,
         "The wait in a barrier, taskwait or taskgroup, with the tasks that run meanwhile")
        .means(KEEL_MEANING_THREAD_WAIT, wait_cases, "kind");
inline constexpr auto reduction =
    span("reduction", wait_fields, "Partial results are combined").means(KEEL_MEANING_WORK);

inline constexpr auto flush = instant("flush", place_fields, "A flush construct");

inline constexpr keel_field cancel_fields[] = {flags("flags", cancel_flags), codeptr_ra};
inline constexpr auto cancel =
    instant("cancel", cancel_fields, "A cancellation is requested or noticed");

inline constexpr keel_field error_fields[] = {enumeration("severity", severities), text("message"),
                                              codeptr_ra};
inline constexpr auto error = instant("error", error_fields, "An error directive");

inline constexpr keel_field task_create_fields[] = {flags("flags", task_flags),
                                                    boolean("has_dependences"),
                                                    codeptr_ra,
                                                    address("exit_frame"),
                                                    address("enter_frame"),
                                                    flags("exit_frame_flags", frame_flags),
                                                    flags("enter_frame_flags", frame_flags)};
inline constexpr auto task_create = instant("task_create", without_frame(task_create_fields),
                                            "A task is created; this event's ID is the task's");
inline constexpr auto task_create_with_frame =
    instant("task_create", task_create_fields, "A task is created, when \"frames\" is on");

inline constexpr keel_field task_schedule_fields[] = {
    u64("prior_task").optional(), enumeration("prior_task_status", task_statuses),
    u64("next_task").optional()};
inline constexpr auto task_schedule =
    instant("task_schedule", task_schedule_fields, "A thread changes tasks");

inline constexpr keel_field task_fields[] = {link("task"), codeptr_ra.label()};
inline constexpr auto task =
    span("task", task_fields, "An explicit task runs; an untied one may do so in several parts")
        .means(KEEL_MEANING_WORK);

inline constexpr keel_field dependences_fields[] = {link("task"), address("variables").list(),
                                                    enumeration("types", dependence_types).list()};
inline constexpr auto dependences =
    instant("dependences", dependences_fields, "The depend clauses of a task");

inline constexpr keel_field task_dependence_fields[] = {link("src_task"), link("sink_task")};
inline constexpr auto task_dependence = instant("task_dependence", task_dependence_fields,
                                                "A new task must wait for an unfinished one");

/// OMPT has no callback for these waits, so the plugin works them out from others.
enum class DependenceWait { taskwait, ordered };
inline constexpr keel_enumerator dependence_waits[] = {
    {0, "taskwait_depend"}, {1, "ordered_depend"}, {}};
inline constexpr keel_field dependence_wait_fields[] = {enumeration("kind", dependence_waits),
                                                        codeptr_ra};
inline constexpr keel_enumerator dependence_wait_cases[] = {{KEEL_MEANING_LOCK_WAIT, "ordered*"},
                                                            {}};
inline constexpr auto dependence_wait =
    span("dependence_wait", dependence_wait_fields,
         "The wait for the tasks or the loop iterations that a depend clause names")
        .means(KEEL_MEANING_TASK_WAIT, dependence_wait_cases, "kind");

inline constexpr Field mutex_kind = enumeration("kind", mutex_kinds);
inline constexpr keel_field acquire_fields[] = {mutex_kind, flags("hint", sync_hints), u64("impl"),
                                                address("wait_id"), codeptr_ra};
inline constexpr keel_field mutex_fields[] = {mutex_kind, address("wait_id"), codeptr_ra};
inline constexpr auto lock_init = instant("lock_init", acquire_fields, "A lock is initialised");
inline constexpr auto lock_destroy = instant("lock_destroy", mutex_fields, "A lock is destroyed");
inline constexpr auto mutex_acquire =
    span("mutex_acquire", acquire_fields,
         "The wait for a lock or a critical, atomic or ordered region")
        .means(KEEL_MEANING_LOCK_WAIT);
inline constexpr auto mutex_acquired = instant("mutex_acquired", mutex_fields, "A lock is taken");
inline constexpr auto mutex_released =
    instant("mutex_released", mutex_fields, "A lock is released");
inline constexpr auto nest_lock = async_span("nest_lock", Fields(mutex_fields).last(2),
                                             "A nestable lock is held again by its owner");

inline constexpr keel_field device_initialize_fields[] = {
    i64("device_num"), text("type"), address("device"), address("lookup"), text("documentation")};
inline constexpr auto device_initialize =
    instant("device_initialize", device_initialize_fields, "An offload device starts");
inline constexpr auto device_finalize = instant(
    "device_finalize", Fields(device_initialize_fields).first(1), "An offload device stops");

inline constexpr keel_field device_load_fields[] = {
    i64("device_num"),        text("filename"),     i64("offset_in_file"),  address("vma_in_file"),
    u64("bytes").in("bytes"), address("host_addr"), address("device_addr"), u64("module_id")};
inline constexpr auto device_load =
    instant("device_load", device_load_fields, "Code is loaded onto a device");

inline constexpr keel_field target_fields[] = {enumeration("kind", target_kinds), i64("device_num"),
                                               codeptr_ra.label()};
inline constexpr auto target = span("target", target_fields, "A target construct, on the host");

// An allocation's address is only known at its end.
inline constexpr keel_field target_data_op_fields[] = {
    enumeration("optype", data_operations).label(),
    address("src_addr"),
    i64("src_device_num"),
    address("dest_addr").at_end(),
    i64("dest_device_num"),
    u64("bytes").in("bytes"),
    codeptr_ra};
inline constexpr auto target_data_op =
    span("target_data_op", target_data_op_fields, "Device memory is allocated, copied or freed");

inline constexpr keel_field target_submit_fields[] = {u64("requested_num_teams")};
inline constexpr auto target_submit =
    span("target_submit", target_submit_fields, "A kernel is launched");

inline constexpr keel_field target_map_fields[] = {u64("target_id"),
                                                   address("host_addr").list(),
                                                   address("device_addr").list(),
                                                   u64("sizes").in("bytes").list(),
                                                   flags("mapping_flags", map_flags).list(),
                                                   codeptr_ra};
inline constexpr auto target_map =
    instant("target_map", target_map_fields, "The mappings of a target construct");

inline constexpr auto& all =
    events<thread, async_thread, parallel, parallel_with_frame, implicit_task, initial_task,
           async_initial_task, work, dispatch, masked, sync_region, sync_region_wait, reduction,
           flush, cancel, error, task_create, task_create_with_frame, task_schedule, task,
           dependences, task_dependence, dependence_wait, lock_init, lock_destroy, mutex_acquire,
           mutex_acquired, mutex_released, nest_lock, device_initialize, device_finalize,
           device_load, target, target_data_op, target_submit, target_map>;

}  // namespace keel::ompt::schema
