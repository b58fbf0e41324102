// Offload devices and target constructs. These are thread spans, so the calls that the offload
// runtime makes inside them, and through those its kernels and copies, descend from them.
#include "callbacks.hpp"
#include "thread.hpp"

namespace keel::ompt {

void on_device_initialize(int device_num, const char* type, ompt_device_t* device,
                          ompt_function_lookup_t lookup, const char* documentation) {
    Event<schema::device_initialize>::instant(device_num, type, device, lookup, documentation);
}

void on_device_finalize(int device_num) { Event<schema::device_finalize>::instant(device_num); }

void on_device_load(int device_num, const char* filename, int64_t offset_in_file, void* vma_in_file,
                    size_t bytes, void* host_addr, void* device_addr, uint64_t module_id) {
    Event<schema::device_load>::instant(device_num, filename, offset_in_file, vma_in_file, bytes,
                                        host_addr, device_addr, module_id);
}

void on_target(ompt_target_t kind, ompt_scope_endpoint_t endpoint, int device_num,
               ompt_data_t* /*task*/, ompt_data_t* /*target_task*/, ompt_data_t* /*target*/,
               const void* code) {
    if ((endpoint & ompt_scope_begin) != 0)
        if (Thread* thread = thread_for_begin(Event<schema::target>::enabled())) {
            thread->track(code);
            thread->open<schema::target>(Construct::target, code, {}, kind, device_num, code);
        }
    if ((endpoint & ompt_scope_end) != 0)
        if (Thread* thread = thread_for_end()) thread->close(Construct::target);
}

void on_target_data_op(ompt_scope_endpoint_t endpoint, ompt_data_t* /*target_task*/,
                       ompt_data_t* /*target*/, ompt_id_t* /*host_op_id*/,
                       ompt_target_data_op_t operation, void* source, int source_device,
                       void* destination, int destination_device, size_t bytes, const void* code) {
    using DataOp = Event<schema::target_data_op>;
    Thread* thread = self();
    if (thread == nullptr) return;
    if ((endpoint & ompt_scope_begin) != 0) {
        // Inside a construct, the runtime gives an address in its own code.
        if (thread->top->construct == Construct::target) code = thread->top->code;
        thread->data_op =
            DataOp::begin(operation, source, source_device, destination_device, bytes, code);
    }
    if ((endpoint & ompt_scope_end) != 0)
        DataOp::end(std::exchange(thread->data_op, 0), destination);
}

void on_target_submit(ompt_scope_endpoint_t endpoint, ompt_data_t* /*target*/,
                      ompt_id_t* /*host_op_id*/, unsigned requested_teams) {
    if ((endpoint & ompt_scope_begin) != 0)
        if (Thread* thread = thread_for_begin(Event<schema::target_submit>::enabled()))
            thread->open<schema::target_submit>(Construct::target_submit, thread->place(nullptr),
                                                {}, requested_teams);
    if ((endpoint & ompt_scope_end) != 0)
        if (Thread* thread = thread_for_end()) thread->close(Construct::target_submit);
}

void on_target_map(ompt_id_t target_id, unsigned count, void** host_addr, void** device_addr,
                   size_t* bytes, unsigned* flags, const void* code) {
    const size_t size = count;
    Thread* thread = self();
    if (thread == nullptr || !thread->scratch.reserve(4 * size)) return;
    keel_value* values = thread->scratch.items;
    for (size_t i = 0; i < size; ++i) {
        values[i].u64 = reinterpret_cast<uintptr_t>(host_addr[i]);
        values[size + i].u64 = reinterpret_cast<uintptr_t>(device_addr[i]);
        values[2 * size + i].u64 = bytes[i];
        values[3 * size + i].u64 = flags[i];
    }
    const keel_list lists[] = {{size, values},
                               {size, values + size},
                               {size, values + 2 * size},
                               {size, values + 3 * size}};
    Event<schema::target_map>::instant(target_id, &lists[0], &lists[1], &lists[2], &lists[3], code);
}

}  // namespace keel::ompt
