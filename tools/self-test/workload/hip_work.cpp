// Kernels and a copy through whichever HIP is installed. HIP's library has a new name in each major
// version, so it is opened and not linked.
#include <dlfcn.h>

#include "workload.hpp"

namespace keel::self_test {
namespace {

/// Calls the function that a program linked to HIP would get, by its name and symbol version, and
/// returns its hipError_t. The arguments must have the types of HIP's header, with any pointer for
/// a handle.
template <class... Arguments>
int try_hip(const char* name, Arguments... arguments) {
    void* function = dlvsym(RTLD_DEFAULT, name, "hip_4.2");
    if (function == nullptr) throw std::runtime_error(std::string("HIP has no ") + name);
    return reinterpret_cast<int (*)(Arguments...)>(function)(arguments...);
}

template <class... Arguments>
void hip(const char* name, Arguments... arguments) {
    if (const int error = try_hip(name, arguments...); error != 0)
        throw std::runtime_error(std::string(name) + " gave error " + std::to_string(error));
}

void load_hip() {
    // The first name is a link that only HIP's development package has.
    for (const std::string suffix : {"", ".7", ".6", ".5"})
        if (dlopen(("libamdhip64.so" + suffix).c_str(), RTLD_LAZY | RTLD_GLOBAL) != nullptr) return;
    throw Unavailable("libamdhip64.so was not found: install HIP, or set ROCM_PATH");
}

/// One of the same chip, at least: the partitions of a board share their bus.
size_t agent_of_device(const Runtime& runtime, int device) {
    char text[32] = {};
    hip("hipDeviceGetPCIBusId", +text, int{sizeof text}, device);
    unsigned domain = 0, bus = 0;
    std::sscanf(text, "%x:%x", &domain, &bus);
    for (size_t agent = 0; agent < runtime.agents().size(); ++agent) {
        const Agent& gpu = runtime.agents()[agent];
        if (gpu.is_gpu && agent_info<uint32_t>(gpu.handle, HSA_AMD_AGENT_INFO_DOMAIN) == domain &&
            (agent_info<uint32_t>(gpu.handle, HSA_AMD_AGENT_INFO_BDFID) >> 8 & 0xff) == bus)
            return agent;
    }
    throw Unavailable(std::string("the HSA runtime does not show HIP's device at ") + text);
}

}  // namespace

std::vector<GpuUnderTest> start_hip(const Runtime& runtime) {
    load_hip();
    int count = 0;
    try_hip("hipGetDeviceCount", &count);  // it is an error to have none
    if (count == 0) throw Unavailable("HIP shows no GPU");
    std::vector<GpuUnderTest> turns;
    turns.reserve(static_cast<size_t>(count));
    for (int device = 0; device < count; ++device)
        turns.push_back({runtime, agent_of_device(runtime, device), turns.size()});
    int version = 0;
    hip("hipRuntimeGetVersion", &version);
    turns.front().print("hip", {{"version", version}});
    return turns;
}

void run_through_hip(const GpuUnderTest& tested) {
    constexpr uint32_t kernel_count = 8;
    constexpr int host_to_device = 1;  // hipMemcpyHostToDevice
    const size_t bytes = (4 << 20) + 4096 * tested.number;
    const std::vector<char> image = code_object_for(tested.chip());
    void *module = nullptr, *stream = nullptr, *on_host = nullptr, *on_gpu = nullptr;
    hip("hipSetDevice", static_cast<int>(tested.number));
    hip("hipModuleLoadData", &module, image.data());
    hip("hipStreamCreate", &stream);
    hip("hipHostMalloc", &on_host, bytes, 0U);
    hip("hipMalloc", &on_gpu, bytes);

    const uint64_t submitted_ns = now_ns();
    hip("hipMemcpyAsync", on_gpu, on_host, bytes, host_to_device, stream);
    for (uint32_t kernel = 0; kernel < kernel_count; ++kernel) {
        void* function = nullptr;
        void* no_arguments[1] = {};
        hip("hipModuleGetFunction", &function, module, kernel_names[kernel % 2]);
        hip("hipModuleLaunchKernel", function, workgroups_of(kernel), 1U, 1U, workgroup_items, 1U,
            1U, 0U, stream, +no_arguments, static_cast<void**>(nullptr));
    }
    hip("hipStreamSynchronize", stream);
    const uint64_t waited_ns = now_ns();

    tested.print("copy", {{"bytes", bytes}});
    for (uint32_t kernel = 0; kernel < kernel_count; ++kernel)
        tested.print("kernel", {{"name", kernel_names[kernel % 2]},
                                {"grid_x", workgroups_of(kernel) * workgroup_items},
                                {"submitted_ns", submitted_ns},
                                {"waited_ns", waited_ns}});
    hip("hipFree", on_gpu);
    hip("hipHostFree", on_host);
    hip("hipStreamDestroy", stream);
    hip("hipModuleUnload", module);
}

}  // namespace keel::self_test
