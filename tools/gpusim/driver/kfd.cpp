// Routes each ioctl by its number alone: the size in a request differs between runtimes.
#include "kfd.hpp"

#include <array>
#include <cerrno>
#include <cstdlib>

#include "truth.hpp"

namespace keel::gpusim {
namespace {

constexpr uint32_t runtime_enable = 0x25;  // newer than Linux 6.1's header

struct CallCounts {
    std::array<std::atomic<uint64_t>, open_request + 1> of_request;
};

int get_version(kfd_ioctl_get_version_args& arguments) {
    arguments = {1, settings().kfd_minor};
    return 0;
}

/// By how much a reading of the host's clock misses the moment at which a GPU's was read. It never
/// turns time back between two readings.
int64_t clock_error_ns(uint64_t now_ns) {
    // A triangle wave whose period is eight times its height, at a moment that the scheduler picks.
    const auto height = static_cast<int64_t>(settings().clock_jitter_ns);
    const int64_t phase = height != 0 ? static_cast<int64_t>(now_ns) % (8 * height) : 0;
    return settings().clock_skew_ns + std::abs(phase - 4 * height) / 2 - height;
}

int get_clock_counters(kfd_ioctl_get_clock_counters_args& arguments) {
    const Node* gpu = find_gpu(arguments.gpu_id);  // the CPU asks with 0
    const uint64_t ns = last_tick_ns(now_ns());
    arguments.gpu_clock_counter = gpu != nullptr ? gpu_ticks(*gpu, ns) : 0;
    arguments.cpu_clock_counter = arguments.system_clock_counter =
        gpu != nullptr ? ns + clock_error_ns(ns) : ns;
    arguments.system_clock_freq = 1'000'000'000;
    return 0;
}

/// Every GPU reaches all memory, mapped or not.
template <class Arguments>
int accept_mapping(Arguments& arguments) {
    arguments.n_success = arguments.n_devices;
    return 0;
}

template <class Arguments>
int call(int (*handler)(Arguments&), void* arguments) {
    return handler(*static_cast<Arguments*>(arguments));
}

}  // namespace

int requested_failure(uint32_t request) {
    for (const Failure& failure : settings().failures) {
        if (failure.request != request) continue;
        if (++per_process<CallCounts>().of_request[request] < failure.first_call) return 0;
        Truth("failure").add("name", request_name(request)).add("errno", failure.error);
        return failure.error;
    }
    return 0;
}

int kfd_ioctl(uint32_t request, void* arguments) {
    if (const int error = requested_failure(request)) return -error;
#define ROUTE(name, handler)         \
    case _IOC_NR(AMDKFD_IOC_##name): \
        return call(handler, arguments)
    switch (request) {
        ROUTE(GET_VERSION, get_version);
        ROUTE(GET_CLOCK_COUNTERS, get_clock_counters);
        ROUTE(GET_PROCESS_APERTURES_NEW, get_apertures);
        ROUTE(ALLOC_MEMORY_OF_GPU, allocate_memory);
        ROUTE(FREE_MEMORY_OF_GPU, free_memory);
        ROUTE(AVAILABLE_MEMORY, available_memory);
        ROUTE(MAP_MEMORY_TO_GPU, accept_mapping<kfd_ioctl_map_memory_to_gpu_args>);
        ROUTE(UNMAP_MEMORY_FROM_GPU, accept_mapping<kfd_ioctl_unmap_memory_from_gpu_args>);
        ROUTE(CREATE_EVENT, create_event);
        ROUTE(DESTROY_EVENT, destroy_event);
        ROUTE(SET_EVENT, set_event);
        ROUTE(RESET_EVENT, reset_event);
        ROUTE(WAIT_EVENTS, wait_events);
        ROUTE(CREATE_QUEUE, create_queue);
        ROUTE(UPDATE_QUEUE, update_queue);
        ROUTE(DESTROY_QUEUE, destroy_queue);
        ROUTE(SET_XNACK_MODE, set_xnack_mode);
        ROUTE(SVM, svm);
        ROUTE(SMI_EVENTS, open_smi_events);
        case runtime_enable:
        case _IOC_NR(AMDKFD_IOC_ACQUIRE_VM):
        case _IOC_NR(AMDKFD_IOC_SET_MEMORY_POLICY):
        case _IOC_NR(AMDKFD_IOC_SET_SCRATCH_BACKING_VA):
        case _IOC_NR(AMDKFD_IOC_SET_TRAP_HANDLER):
        case _IOC_NR(AMDKFD_IOC_SET_CU_MASK):
        case _IOC_NR(AMDKFD_IOC_GET_TILE_CONFIG):
        case _IOC_NR(AMDKFD_IOC_ALLOC_QUEUE_GWS):
            return 0;
        default:
            Truth("unsupported").add("name", request_name(request));
            return -ENOTTY;
    }
#undef ROUTE
}

}  // namespace keel::gpusim
