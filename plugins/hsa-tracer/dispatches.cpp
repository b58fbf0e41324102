// Records what the hsa-queues service sees: code objects, their kernels, and packets.
//
// A packet is a BEGIN when it is submitted and an END, with the GPU's times, when it completes. So
// the trace of a program that hangs or is killed shows what its queues held.
#include <keel/ext/recording.h>

#include <support/shared_map.hpp>

#include "copy_kernels.hpp"
#include "events.hpp"
#include "offload_name.hpp"
#include "owners.hpp"
#include "tracer.hpp"

namespace keel::hsa_tracer {
namespace {

struct LaunchedKernel {
    keel_string label;  ///< 0 if the user's filter leaves the kernel out
    CopyKernel copies;
};
/// Each kernel that has been launched, by its number.
constinit support::SharedMap<LaunchedKernel> launched;

/// What a packet keeps until it completes: the event that it began.
const keel_type*& event_in(void* data) { return *static_cast<const keel_type**>(data); }

keel_string label_of(const keel_hsa_kernel& kernel, const std::optional<OffloadName>& offload) {
    return offload ? host->intern(offload->label().c_str()) : kernel.interned_name;
}

[[gnu::cold, gnu::noinline]] LaunchedKernel first_launch(const keel_hsa_kernel& kernel) {
    keel_string label = kernel.interned_name;
    slow.run([&] {
        const auto* recording = Host(host).service<keel_recording>(KEEL_RECORDING_SERVICE);
        const auto offload = parse_offload_name(kernel.mangled_name);
        const std::string name = offload ? offload->label() : kernel.name;
        const bool is_wanted =
            recording == nullptr || recording->wants_kernel(name.c_str(), kernel.mangled_name) != 0;
        label = is_wanted ? label_of(kernel, offload) : 0;
    });
    const LaunchedKernel facts{label, copy_kernel_named(kernel.mangled_name, kernel.kernarg_bytes)};
    launched.add(kernel.number, facts);
    return facts;
}

void on_code_object(void* /*user*/, const keel_hsa_code_object* code) {
    Event<code_object_event>::instant(code->number, node_of(code->agent), code->uri,
                                      code->load_address, code->load_bytes, code->load_delta);
}

void on_unload(void* /*user*/, const keel_hsa_code_object* code) {
    Event<unload_event>::instant(code->number);
}

void on_kernel(void* /*user*/, const keel_hsa_kernel* kernel) {
    guarded(host, [kernel] {
        const auto offload = parse_offload_name(kernel->mangled_name);
        Event<symbol_event>::instant(
            kernel->number, kernel->code_object->number, label_of(*kernel, offload),
            kernel->mangled_name, offload ? offload->function.c_str() : "",
            offload ? offload->line : KEEL_NONE, kernel->address, kernel->entry_offset,
            kernel->kernarg_bytes, kernel->lds_bytes, kernel->scratch_bytes, kernel->vgpr_count,
            kernel->agpr_count, kernel->sgpr_count);
    });
}

/// Emits the BEGIN of a packet, and returns whether it is to have an END.
template <const auto& S, class... Values>
int begin(const keel_hsa_dispatch& dispatch, void* data, const Values&... values) {
    event_in(data) = Event<S>::handle;
    return Event<S>::emit({.phase = KEEL_PHASE_BEGIN,
                           .id = dispatch.id,
                           .parent = dispatch.parent != 0 ? dispatch.parent : KEEL_PARENT_NONE,
                           .tid = dispatch.tid},
                          values...) != 0;
}

template <const auto& S, class... Values>
int begin_kernel(const keel_hsa_dispatch& dispatch, void* data, keel_string label,
                 const Values&... further) {
    const keel_hsa_kernel& kernel = *dispatch.kernel;
    const auto& packet = *static_cast<const hsa_kernel_dispatch_packet_t*>(dispatch.packet);
    return begin<S>(dispatch, data, label, node_of(dispatch.queue->agent), dispatch.queue->number,
                    current_stream.stream, current_stream.device, dispatch.number,
                    kernel.number != 0 ? kernel.number : KEEL_NONE, packet.grid_size_x,
                    packet.grid_size_y, packet.grid_size_z, packet.workgroup_size_x,
                    packet.workgroup_size_y, packet.workgroup_size_z, packet.group_segment_size,
                    packet.private_segment_size, kernel.vgpr_count, kernel.agpr_count,
                    kernel.sgpr_count, further...);
}

// The host wrote the arguments, so it can read them even where they lie in the GPU's memory.
[[gnu::noinline]] int begin_copy_kernel(const keel_hsa_dispatch& dispatch, void* data,
                                        LaunchedKernel kernel) {
    const auto& packet = *static_cast<const hsa_kernel_dispatch_packet_t*>(dispatch.packet);
    const auto copy = copy_made_by(kernel.copies, packet.kernarg_address);
    if (!copy) return begin_kernel<dispatch_event>(dispatch, data, kernel.label);
    const keel_hsa_agent* source = owner_of(copy->src);
    const keel_hsa_agent* destination = owner_of(copy->dst);
    return begin_kernel<copy_kernel_event>(
        dispatch, data, kernel.label, direction_between(source, destination), copy->bytes,
        node_of(source), node_of(destination), copy->src, copy->dst);
}

[[gnu::flatten]] int on_submit(void* /*user*/, const keel_hsa_dispatch* dispatch, void* data,
                               const keel_hsa_inserter* /*inserter*/) {
    if (dispatch->kind != KEEL_HSA_KERNEL)
        return begin<barrier_event>(*dispatch, data, dispatch->kind,
                                    node_of(dispatch->queue->agent), dispatch->queue->number,
                                    current_stream.stream, current_stream.device);
    const LaunchedKernel* known = launched.find(dispatch->kernel->number);
    const LaunchedKernel kernel = known != nullptr ? *known : first_launch(*dispatch->kernel);
    if (kernel.label == 0) return 0;
    if (kernel.copies != CopyKernel::none) return begin_copy_kernel(*dispatch, data, kernel);
    return begin_kernel<dispatch_event>(*dispatch, data, kernel.label);
}

void on_complete(void* /*user*/, const keel_hsa_dispatch* dispatch, void* data,
                 const keel_hsa_completion* completion) {
    if (completion->finished == 0 && completion->untimed == 0)
        return host->lost(host, 1, "the GPU had not finished a packet when its queue ended");
    const keel_occurrence end{.size = sizeof(keel_occurrence),
                              .phase = KEEL_PHASE_END,
                              .id = dispatch->id,
                              .begin_ns = completion->begin_ns,
                              .end_ns = completion->untimed == 0 ? completion->end_ns : KEEL_NONE};
    keel_emit(event_in(data), &end, nullptr);
}

}  // namespace

void watch_dispatches(keel_hsa_client& client, bool kernels, bool barriers) {
    static constexpr keel_type never_enabled{};
    client.kernel_gate = kernels ? Event<dispatch_event>::handle : &never_enabled;
    client.barrier_gate = Event<barrier_event>::handle;
    if (kernels) {
        client.on_code_object = on_code_object;
        client.on_code_object_unload = on_unload;
        client.on_kernel = on_kernel;
    }
    if (kernels || barriers) {
        client.data_bytes = sizeof(const keel_type*);
        client.on_submit = on_submit;
        client.on_complete = on_complete;
    }
    if (barriers) client.flags |= KEEL_HSA_WANT_BARRIERS;
}

}  // namespace keel::hsa_tracer
