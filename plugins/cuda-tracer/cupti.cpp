#include "cupti.hpp"

#include <support/loaded.h>

#include <cstdlib>
#include <stdexcept>
#include <vector>

namespace keel::cuda_tracer {
namespace {

/// CUDA 12.0 to 13.x, whose records all begin as those that work.cpp reads.
constexpr uint32_t oldest_version = 19;
constexpr uint32_t first_unknown_version = 140'000;

std::string path_of_library_with(const char* function) {
    const keel_search search = keel_find_function(function, nullptr);
    return search.function != nullptr ? search.library.path : "";
}

/// A CUPTI that is newer than the driver does not work, so the runtime's neighbours come first.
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
