// Finds the HSA tools that were loaded before Keel. They stand between Keel and the runtime.
#pragma once

#include <dlfcn.h>

namespace keel::support {

/// The path of the tool whose function this is; null for one of the runtime's own. `live_api` is
/// the API table, which lies in the runtime's library.
template <class Function>
const char* tool_with(Function* function, const void* live_api) {
    Dl_info owner{};
    Dl_info runtime{};
    dladdr(reinterpret_cast<void*>(function), &owner);
    dladdr(live_api, &runtime);
    if (owner.dli_fbase == runtime.dli_fbase) return nullptr;
    return owner.dli_fname != nullptr ? owner.dli_fname : "another tool";
}

}  // namespace keel::support
