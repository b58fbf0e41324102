#include "chained_tool.hpp"

#include <cstring>

#include "thread.hpp"
#include "tool.hpp"

namespace keel::ompt {
namespace {

ompt_start_tool_result_t* chained = nullptr;
ompt_function_lookup_t runtime_lookup = nullptr;
ompt_set_callback_t runtime_set_callback = nullptr;
ompt_get_parallel_info_t runtime_parallel_info = nullptr;
ompt_get_task_info_t runtime_task_info = nullptr;

std::atomic<ompt_callback_t> registered[callback_limit];
std::atomic<ompt_id_t> last_target_id{0};

template <class Callback>
Callback registered_as(ompt_callbacks_t id) {
    return reinterpret_cast<Callback>(registered[id].load(std::memory_order_relaxed));
}

/// The runtime copies the number into the operation's records of a device trace.
ompt_id_t number_operation(ompt_id_t* host_op_id) {
    const ompt_id_t id = ++last_target_id;
    if (host_op_id != nullptr) *host_op_id = id;
    return id;
}

// OpenMP 5.0's target callbacks, made from those of 5.1. The runtime calls only the newer ones if
// both are registered.
void older_target(ompt_target_t kind, ompt_scope_endpoint_t endpoint, int device_num,
                  ompt_data_t* task, ompt_data_t* /*target_task*/, ompt_data_t* target,
                  const void* code) {
    if (endpoint != ompt_scope_end) target->value = ++last_target_id;
    if (const auto callback = registered_as<ompt_callback_target_t>(ompt_callback_target))
        callback(kind, endpoint, device_num, task, target->value, code);
}

void older_data_op(ompt_scope_endpoint_t endpoint, ompt_data_t* /*target_task*/,
                   ompt_data_t* target, ompt_id_t* host_op_id, ompt_target_data_op_t operation,
                   void* source, int source_device, void* destination, int destination_device,
                   size_t bytes, const void* code) {
    const auto callback =
        registered_as<ompt_callback_target_data_op_t>(ompt_callback_target_data_op);
    if (callback != nullptr && endpoint != ompt_scope_end)
        callback(target != nullptr ? target->value : ompt_id_none, number_operation(host_op_id),
                 operation, source, source_device, destination, destination_device, bytes, code);
}

void older_submit(ompt_scope_endpoint_t endpoint, ompt_data_t* target, ompt_id_t* host_op_id,
                  unsigned requested_teams) {
    const auto callback = registered_as<ompt_callback_target_submit_t>(ompt_callback_target_submit);
    if (callback != nullptr && endpoint != ompt_scope_end)
        callback(target->value, number_operation(host_op_id), requested_teams);
}

ompt_callbacks_t newer_form(ompt_callbacks_t id) {
    if (id == ompt_callback_target) return ompt_callback_target_emi;
    if (id == ompt_callback_target_data_op) return ompt_callback_target_data_op_emi;
    return id == ompt_callback_target_submit ? ompt_callback_target_submit_emi : id;
}

ompt_set_result_t set_callback(ompt_callbacks_t id, ompt_callback_t callback) {
    if (static_cast<unsigned>(id) >= callback_limit) return runtime_set_callback(id, callback);
    registered[id] = callback;
    const ompt_callback_t relay = relay_for(newer_form(id));
    return relay != nullptr ? runtime_set_callback(newer_form(id), relay)
                            : runtime_set_callback(id, callback);
}

int get_callback(ompt_callbacks_t id, ompt_callback_t* callback) {
    if (static_cast<unsigned>(id) >= callback_limit || registered[id] == nullptr) return 0;
    *callback = registered[id];
    return 1;
}

/// Replaces what an inquiry returned with the chained tool's word.
void translate(ompt_data_t** data) {
    if (data == nullptr) return;
    Thread* thread = self();
    Slots* slots = thread != nullptr ? thread->slots.behind(*data) : nullptr;
    *data = slots != nullptr ? &slots->chained : nullptr;
}

constexpr int information_available = 2;

int get_parallel_info(int level, ompt_data_t** parallel, int* team_size) {
    const int result = runtime_parallel_info(level, parallel, team_size);
    if (result == information_available) translate(parallel);
    return result;
}

int get_task_info(int level, int* flags, ompt_data_t** task, ompt_frame_t** frame,
                  ompt_data_t** parallel, int* thread_num) {
    const int result = runtime_task_info(level, flags, task, frame, parallel, thread_num);
    if (result == information_available) {
        translate(task);
        translate(parallel);
    }
    return result;
}

ompt_interface_fn_t chained_lookup(const char* name) {
    const auto is = [name](const char* other) { return strcmp(name, other) == 0; };
    if (is("ompt_set_callback")) return reinterpret_cast<ompt_interface_fn_t>(set_callback);
    if (is("ompt_get_callback")) return reinterpret_cast<ompt_interface_fn_t>(get_callback);
    if (is("ompt_get_task_info")) return reinterpret_cast<ompt_interface_fn_t>(get_task_info);
    if (is("ompt_get_parallel_info"))
        return reinterpret_cast<ompt_interface_fn_t>(get_parallel_info);
    return runtime_lookup(name);
}

}  // namespace

void start_chained_tool(ompt_start_tool_result_t* tool, ompt_function_lookup_t lookup,
                        int initial_device) {
    runtime_lookup = lookup;
    runtime_set_callback = reinterpret_cast<ompt_set_callback_t>(lookup("ompt_set_callback"));
    runtime_task_info = reinterpret_cast<ompt_get_task_info_t>(lookup("ompt_get_task_info"));
    runtime_parallel_info =
        reinterpret_cast<ompt_get_parallel_info_t>(lookup("ompt_get_parallel_info"));
    if (tool->initialize(chained_lookup, initial_device, &tool->tool_data) != 0) {
        chained = tool;
        return;
    }
    for (int id = 0; id < callback_limit; ++id)
        if (registered[id] != nullptr) set_callback(static_cast<ompt_callbacks_t>(id), nullptr);
}

void stop_chained_tool() {
    if (chained != nullptr && chained->finalize != nullptr) chained->finalize(&chained->tool_data);
}

ompt_callback_t chained_callback(ompt_callbacks_t id) {
    if (const auto callback = registered_as<ompt_callback_t>(id)) return callback;
    switch (id) {
        case ompt_callback_target_emi:
            return reinterpret_cast<ompt_callback_t>(older_target);
        case ompt_callback_target_data_op_emi:
            return reinterpret_cast<ompt_callback_t>(older_data_op);
        case ompt_callback_target_submit_emi:
            return reinterpret_cast<ompt_callback_t>(older_submit);
        default:
            return nullptr;
    }
}

}  // namespace keel::ompt
