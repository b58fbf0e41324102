// The names by which runtimes find a tool, forwarded to the plugins that claimed them.
#include <dlfcn.h>
#include <keel/loaded.h>

#include <array>
#include <cstdint>
#include <cstdlib>
#include <string_view>

#include "startup.hpp"

namespace keel::preload {
namespace {

/// Filled while plugins start, on one thread.
template <class T>
struct Claims {
    void add(T claim) {
        if (count < items.size()) items[count++] = claim;
    }
    std::array<T, 64> items{};
    size_t count = 0;
};

struct HsaClaim {
    void (*on_load)(void*);
    void (*on_unload)();
};

constinit Claims<keel_ompt_hook> ompt_claims;
constinit Claims<HsaClaim> hsa_claims;
constinit Claims<void (*)(void*)> early_hsa_claims;
constinit size_t next_ompt_claim = 0;

void* start_next_ompt_tool(unsigned omp_version, const char* runtime_version) {
    const size_t claim = next_ompt_claim++;
    void* tool = nullptr;
    if (claim < ompt_claims.count) {
        tool = ompt_claims.items[claim](omp_version, runtime_version, start_next_ompt_tool);
    } else if (void* next = dlsym(RTLD_NEXT, "ompt_start_tool")) {
        tool = reinterpret_cast<keel_ompt_start_tool>(next)(omp_version, runtime_version);
    } else {
        dlerror();  // the program's next dlerror() must not find ours
    }
    next_ompt_claim = claim;
    return tool;
}

constexpr keel_hooks service{
    .size = sizeof(keel_hooks),
    .claim_ompt = [](keel_ompt_hook hook) { ompt_claims.add(hook); },
    .claim_hsa = [](void (*on_load)(void*),
                    void (*on_unload)()) { hsa_claims.add({on_load, on_unload}); },
    .claim_hsa_early = [](void (*on_table)(void*)) { early_hsa_claims.add(on_table); },
};

/// Otherwise ROCr skips OnLoad, and so OnUnload, once rocprofiler-sdk has taken its table.
bool on_load_will_follow() {
    const char* setting = getenv("HSA_TOOLS_ROCPROFILER_V1_TOOLS");
    return setting != nullptr && std::string_view(setting) == "1";
}

}  // namespace

const keel_hooks& hooks_service() { return service; }

extern "C" {

KEEL_EXPORT void* ompt_start_tool(unsigned omp_version, const char* runtime_version) {
    if (!initialise()) return nullptr;
    return start_next_ompt_tool(omp_version, runtime_version);
}

/// Each ROCm library hands its tables to rocprofiler-register with this, and that to the SDK.
KEEL_EXPORT int rocprofiler_register_library_api_table(const char* library, void* import_function,
                                                       uint32_t version, void** tables,
                                                       uint64_t table_count, void* identifier) {
    constexpr int no_tools = 1;  // ROCP_REG_NO_TOOLS
    if (library != nullptr && std::string_view(library) == "hsa" && table_count != 0 &&
        initialise()) {
        for (size_t i = 0; i < early_hsa_claims.count && on_load_will_follow(); ++i)
            early_hsa_claims.items[i](tables[0]);
    }
    auto* next = reinterpret_cast<decltype(&rocprofiler_register_library_api_table)>(
        keel_find_function(__func__, &early_hsa_claims).function);
    return next != nullptr
               ? next(library, import_function, version, tables, table_count, identifier)
               : no_tools;
}

/// From ROCm 5.3, ROCr calls OnLoad in every loaded library that exports this, lowest first.
KEEL_EXPORT extern const uint32_t HSA_AMD_TOOL_PRIORITY = 100;

KEEL_EXPORT bool OnLoad(void* api_table, uint64_t /*runtime_version*/, uint64_t /*failed_tools*/,
                        const char* const* /*failed_tool_names*/) {
    if (!initialise()) return true;
    for (size_t i = 0; i < hsa_claims.count; ++i) hsa_claims.items[i].on_load(api_table);
    return true;
}

KEEL_EXPORT void OnUnload() {
    if (!initialise()) return;
    for (size_t i = hsa_claims.count; i-- > 0;)
        if (hsa_claims.items[i].on_unload != nullptr) hsa_claims.items[i].on_unload();
}
}

}  // namespace keel::preload
