// Opens one of ROCm's libraries, which on a cluster are rarely on the loader's path.
#pragma once

#include <dlfcn.h>

#include <cstdlib>
#include <string>

namespace keel::base {

/// Looks on the loader's path, and then under ROCM_PATH or /opt/rocm. If the result is null,
/// `failure` has the loader's message for the first attempt.
inline void* open_rocm_library(const char* name, std::string* failure = nullptr) {
    if (void* library = dlopen(name, RTLD_LAZY)) return library;
    if (failure != nullptr) *failure = dlerror();
    const char* root = getenv("ROCM_PATH");
    return dlopen((std::string(root != nullptr ? root : "/opt/rocm") + "/lib/" + name).c_str(),
                  RTLD_LAZY);
}

}  // namespace keel::base
