// The two fields that are not in the topology tree. libdrm is loaded when it is first asked for,
// since the plugin enters programs on hosts that do not have it.
#include "machine.hpp"

#if __has_include(<libdrm/amdgpu.h>)
#include <dlfcn.h>
#include <fcntl.h>
#include <libdrm/amdgpu.h>
#include <unistd.h>

namespace keel::topology {
namespace {

/// The program's own copy comes first: two libdrms in a process would not share their devices.
template <class Function>
Function* drm_function(const char* name) {
    void* address = dlsym(RTLD_DEFAULT, name);
    if (address == nullptr)
        if (void* library = dlopen("libdrm_amdgpu.so.1", RTLD_LAZY)) address = dlsym(library, name);
    if (address == nullptr) dlerror();  // the program's next dlerror() must not find ours
    return reinterpret_cast<Function*>(address);
}

#define KEEL_DRM(name) drm_function<decltype(name)>(#name)

void ask_about(Node& node) {
    const auto initialize = KEEL_DRM(amdgpu_device_initialize);
    const auto marketing_name = KEEL_DRM(amdgpu_get_marketing_name);
    const auto query_info = KEEL_DRM(amdgpu_query_gpu_info);
    const auto deinitialize = KEEL_DRM(amdgpu_device_deinitialize);
    if (!initialize || !marketing_name || !query_info || !deinitialize) return;

    const int fd = open(node.render_path().c_str(), O_RDWR | O_CLOEXEC);
    if (fd < 0) return;
    uint32_t major = 0;
    uint32_t minor = 0;
    amdgpu_device_handle device = nullptr;
    if (initialize(fd, &major, &minor, &device) == 0) {
        if (const char* name = marketing_name(device)) node.product_name = name;
        amdgpu_gpu_info info{};
        if (query_info(device, &info) == 0) node.agent.family_id = info.family_id;
        deinitialize(device);
    }
    close(fd);
}

}  // namespace

void ask_libdrm(Machine& machine) {
    for (Node& node : machine.nodes)
        if (node.has_gpu() && node.usable) ask_about(node);
}

}  // namespace keel::topology
#else
void keel::topology::ask_libdrm(Machine& /*machine*/) {}
#endif
