// A client of the hsa-queues service that records all that it is told, and aborts if the service
// breaks a promise. With `insert` it subscribes twice more, to wrap each kernel in packets.
#include <keel/ext/hsa_queues.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <keel/keel.hpp>
#include <support/hsa_tables.hpp>

namespace {

using namespace keel;
namespace hsa = support::hsa;

constexpr keel_field packet_fields[] = {text("name").label(), u64("node"), u64("queue"),
                                        u64("number"), u64("items")};
constexpr keel_field kernel_fields[] = {text("name").label(), text("mangled"),      text("uri"),
                                        u64("node"),          u64("entry_in_file"), u64("kernarg"),
                                        u64("lds"),           u64("scratch"),       u64("vgpr"),
                                        u64("agpr"),          u64("sgpr")};
constexpr keel_field step_fields[] = {text("name").label()};
constexpr Schema packet_event = async_span("packet", packet_fields);
constexpr Schema kernel_event = instant("kernel", kernel_fields);
constexpr Schema step_event = instant("step", step_fields);

constexpr keel_option options[] = {
    option("subscribe", KEEL_OPTION_BOOL, "true", "be a client at all"),
    option("record", KEEL_OPTION_BOOL, "true", "record packets, besides counting them"),
    option("barriers", KEEL_OPTION_BOOL, "false", "ask for barrier packets"),
    option("gated", KEEL_OPTION_BOOL, "false", "see kernels only while their event is enabled"),
    option("insert", KEEL_OPTION_BOOL, "false", "wrap each kernel in packets")};

void require(bool promise) {
    if (!promise) abort();
}

const keel_hsa_queues* service;
const CoreApiTable& core() { return hsa::core(service->original_api()); }

/// The packet before the kernel counts a signal down from 2, and the one after it from 1. The
/// latter of the outer client waits for that of the inner, so the wrong order would hang.
struct Wrapping {
    keel_id id;
    hsa_signal_t signal;
};
thread_local hsa_signal_t inner_signal;

int wrap(void* is_outer, const keel_hsa_dispatch* dispatch, void* data,
         const keel_hsa_inserter* inserter) {
    auto& wrapping = *static_cast<Wrapping*>(data);
    wrapping = {dispatch->id, inner_signal};
    hsa_barrier_and_packet_t before{.header = HSA_PACKET_TYPE_BARRIER_AND |
                                              1 << HSA_PACKET_HEADER_BARRIER};
    hsa_barrier_and_packet_t after = before;
    if (is_outer != nullptr) {
        core().hsa_signal_create_fn(2, 0, nullptr, &wrapping.signal);
        core().hsa_signal_create_fn(2, 0, nullptr, &inner_signal);
        after.dep_signal[0] = inner_signal;
    }
    before.completion_signal = after.completion_signal = wrapping.signal;
    require(inserter->insert(inserter, &before, KEEL_HSA_MAX_INSERTED + 1, &after, 0) == 0);
    require(inserter->insert(inserter, &before, 1, &after, 1) == 1);
    return 0;
}

void unwrap(void* /*user*/, const keel_hsa_dispatch* dispatch, void* data,
            const keel_hsa_completion* completion) {
    const auto& wrapping = *static_cast<Wrapping*>(data);
    require(wrapping.id == dispatch->id);
    if (completion->finished == 0) return;
    require(core().hsa_signal_load_scacquire_fn(wrapping.signal) == 0);
    core().hsa_signal_destroy_fn(wrapping.signal);
}

class Probe {
public:
    explicit Probe(Host host) : host_(host), records_(host.option("record").integer != 0) {
        service = host.service<keel_hsa_queues>(KEEL_HSA_QUEUES_SERVICE);
        if (host.option("subscribe").integer == 0) return;
        const keel_hsa_client client{
            .size = sizeof client,
            .flags = host.option("barriers").integer != 0 ? uint32_t{KEEL_HSA_WANT_BARRIERS} : 0,
            .user = this,
            .data_bytes = sizeof(keel_id),
            .on_runtime_start = [](void*, void*) { Event<step_event>::instant("start"); },
            .on_runtime_stop = [](void*) { Event<step_event>::instant("stop"); },
            .on_code_object = [](void*, auto*) { Event<step_event>::instant("load"); },
            .on_kernel = on_kernel,
            .on_code_object_unload = [](void*, auto*) { Event<step_event>::instant("unload"); },
            .on_submit = on_submit,
            .on_complete = on_complete,
            .kernel_gate =
                host.option("gated").integer != 0 ? Event<packet_event>::handle : nullptr};
        require(service->subscribe(&client) != 0);
        if (host.option("insert").integer == 0) return;
        for (void* is_outer : std::initializer_list<void*>{this, nullptr}) {
            const keel_hsa_client wrapper{.size = sizeof wrapper,
                                          .user = is_outer,
                                          .data_bytes = sizeof(Wrapping),
                                          .on_submit = wrap,
                                          .on_complete = unwrap};
            require(service->subscribe(&wrapper) != 0);
        }
    }

    void stop() {
        service->finish();
        if (getpid() == pid_)
            fprintf(stderr, "probe: %d submitted, %d off the main thread, %d finished\n",
                    submitted_.load(), off_main_.load(), finished_);
    }

private:
    static void on_kernel(void* /*user*/, const keel_hsa_kernel* kernel) {
        const keel_hsa_code_object& object = *kernel->code_object;
        Event<kernel_event>::instant(
            kernel->name, kernel->mangled_name, object.uri, object.agent->node_id,
            kernel->address + kernel->entry_offset - object.load_delta, kernel->kernarg_bytes,
            kernel->lds_bytes, kernel->scratch_bytes, kernel->vgpr_count, kernel->agpr_count,
            kernel->sgpr_count);
    }

    static int on_submit(void* user, const keel_hsa_dispatch* dispatch, void* data,
                         const keel_hsa_inserter* /*inserter*/) {
        auto& self = *static_cast<Probe*>(user);
        require(service->agent(dispatch->queue->agent->handle) == dispatch->queue->agent);
        *static_cast<keel_id*>(data) = dispatch->id;
        ++self.submitted_;
        if (dispatch->tid != static_cast<uint32_t>(self.pid_)) ++self.off_main_;
        return 1;
    }

    static void on_complete(void* user, const keel_hsa_dispatch* dispatch, void* data,
                            const keel_hsa_completion* completion) {
        auto& self = *static_cast<Probe*>(user);
        require(std::exchange(*static_cast<keel_id*>(data), 0) == dispatch->id);
        if (completion->finished == 0) return self.host_.lost(1, "in flight");
        ++self.finished_;
        if (!self.records_) return;
        const keel_hsa_kernel* kernel = dispatch->kernel;
        const auto* packet = static_cast<const hsa_kernel_dispatch_packet_t*>(dispatch->packet);
        Event<packet_event>::emit({.id = dispatch->id,
                                   .begin_ns = completion->begin_ns,
                                   .end_ns = completion->end_ns,
                                   .tid = dispatch->tid},
                                  kernel != nullptr ? kernel->mangled_name : "barrier",
                                  dispatch->queue->agent->node_id, dispatch->queue->number,
                                  dispatch->number, kernel != nullptr ? packet->grid_size_x : 0);
    }

    Host host_;
    bool records_;
    pid_t pid_ = getpid();
    std::atomic<int> submitted_ = 0;
    std::atomic<int> off_main_ = 0;
    int finished_ = 0;
};

constexpr const char* needs[] = {KEEL_HSA_QUEUES_SERVICE, nullptr};

}  // namespace

KEEL_PLUGIN(describe<Probe>({.name = "queue-probe",
                             .version = "1",
                             .help = "Tests the hsa-queues service",
                             .prefix = "probe",
                             .options = options,
                             .events = events<packet_event, kernel_event, step_event>,
                             .needs = needs}))
