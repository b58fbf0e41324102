#include "cupti.hpp"

#include <keel/loaded.h>

#include <algorithm>
#include <cstdlib>
#include <stdexcept>
#include <vector>

namespace keel::cuda_tracer {
namespace {

/// CUDA 12.0 to 13.x, whose records all begin as those that work.cpp reads. CUDA 11.8 has the same
/// version as 12.1, whatever the table in cupti_version.h says.
constexpr uint32_t oldest_version = 18;
constexpr uint32_t first_unknown_version = 140'000;

std::string path_of_library_with(const char* function) {
    const keel_search search = keel_find_function(function, nullptr);
    return search.function != nullptr ? search.library.path : "";
}

/// As 12040 for CUDA 12.4, or 0 if no driver is loaded. The driver answers before it has started.
int driver_version() {
    auto* get = reinterpret_cast<decltype(&cuDriverGetVersion)>(
        keel_find_function("cuDriverGetVersion", nullptr).function);
    int version = 0;
    return get != nullptr && get(&version) == CUDA_SUCCESS ? version : 0;
}

std::string_view soname_of(void* handle) {
    link_map* library = nullptr;
    if (dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void*>(&library)) != 0) return {};
    const char* names = nullptr;
    const ElfW(Dyn)* soname = nullptr;
    for (const ElfW(Dyn)* entry = library->l_ld; entry->d_tag != DT_NULL; ++entry) {
        if (entry->d_tag == DT_STRTAB) names = reinterpret_cast<const char*>(entry->d_un.d_ptr);
        if (entry->d_tag == DT_SONAME) soname = entry;
    }
    return soname != nullptr ? names + soname->d_un.d_val : "";
}

/// A CUPTI that is newer than the driver does not work. So the runtime's neighbours come first, and
/// under a driver for CUDA 12 every CUPTI 13 comes last.
std::vector<std::string> candidates() {
    std::vector<std::string> folders;
    if (const std::string runtime = path_of_library_with("cudaGetDevice"); !runtime.empty())
        folders.push_back(runtime.substr(0, runtime.rfind('/') + 1));
    folders.emplace_back();  // the loader's own search
    for (const char* root : std::initializer_list<const char*>{
             getenv("CUDA_HOME"), getenv("CUDA_PATH"), "/usr/local/cuda"})
        if (root != nullptr)
            for (const char* folder : {"/lib64/", "/extras/CUPTI/lib64/"})
                folders.push_back(std::string(root) + folder);
    std::vector<std::string> paths;
    for (const std::string& folder : folders)
        for (const char* file : {"libcupti.so.13", "libcupti.so.12"})
            paths.push_back(folder + file);
    if (const int driver = driver_version(); driver != 0 && driver < 13'000)
        std::ranges::stable_partition(
            paths, [](const std::string& path) { return path.ends_with(".12"); });
    return paths;
}

void* open_library(const std::string& chosen) {
    const std::string own = path_of_library_with("cuptiSubscribe");
    if (const std::string& path = own.empty() ? chosen : own; !path.empty()) {
        if (void* library = dlopen(path.c_str(), RTLD_LAZY)) return library;
        throw std::runtime_error(dlerror());
    }
    for (const std::string& path : candidates()) {
        if (void* library = dlopen(path.c_str(), RTLD_LAZY)) return library;
        dlerror();  // the program's next dlerror() must not find ours
    }
    throw std::runtime_error(
        "libcupti.so was not found: set CUDA_HOME or plugins.cuda-tracer.library");
}

}  // namespace

Cupti::Cupti(const std::string& library) {
    void* handle = open_library(library);
#define KEEL_LOAD(name)                                              \
    (name) = reinterpret_cast<decltype(name)>(dlsym(handle, #name)); \
    if ((name) == nullptr) throw std::runtime_error(dlerror());
    KEEL_CUPTI_FUNCTIONS(KEEL_LOAD)
#undef KEEL_LOAD
    check(cuptiGetVersion(&version), "tell its version");
    if (version == oldest_version && soname_of(handle).find(".so.12") == std::string::npos)
        throw std::runtime_error("this CUPTI is that of CUDA 11.8, and Keel needs CUDA 12 or 13");
    if (version < oldest_version || version >= first_unknown_version)
        throw std::runtime_error("CUPTI's version " + std::to_string(version) +
                                 " is not that of CUDA 12 or 13");
}

void Cupti::check(CUptiResult result, const char* action) const {
    if (result == CUPTI_SUCCESS) return;
    if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED)
        throw std::runtime_error(
            "another tool, such as torch.profiler or Nsight, holds CUPTI, which serves only one");
    const char* name = "an unknown error";
    cuptiGetResultString(result, &name);
    throw std::runtime_error(std::string("CUPTI could not ") + action + ": " + name);
}

}  // namespace keel::cuda_tracer
