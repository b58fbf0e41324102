#include "other_tools.hpp"

#include <keel/loaded.h>

#include <span>
#include <string>
#include <vector>

namespace keel::ompt {
namespace {

/// The entries of a variable that lists libraries.
std::vector<std::string> libraries_in(const char* variable, const char* separators) {
    std::vector<std::string> paths;
    for (const char* rest = getenv(variable); rest != nullptr && *rest != '\0';) {
        const size_t length = strcspn(rest, separators);
        if (length != 0) paths.emplace_back(rest, length);
        rest += length != 0 ? length : 1;
    }
    return paths;
}

/// The file of a loaded library if it is a tool, and not Keel, a runtime or just a user of one.
const char* tool_file(const std::string& name) {
    void* library = dlopen(name.c_str(), RTLD_LAZY | RTLD_NOLOAD);
    link_map* map = nullptr;
    if (library == nullptr || dlinfo(library, RTLD_DI_LINKMAP, &map) != 0) return nullptr;
    const auto defines = [&](const char* symbol) {
        Dl_info info{};
        return dladdr(dlsym(library, symbol), &info) != 0 &&
               strcmp(info.dli_fname, map->l_name) == 0;
    };
    return defines("ompt_start_tool") && !defines("keel_attach") && !defines("__kmpc_fork_call")
               ? map->l_name
               : nullptr;
}

link_map* library_around(const void* address) {
    Dl_info info{};
    void* map = nullptr;
    return dladdr1(address, &info, &map, RTLD_DL_LINKMAP) != 0 ? static_cast<link_map*>(map)
                                                               : nullptr;
}

bool needs(const link_map& library, std::string_view file) {
    uintptr_t names = 0;
    for (const ElfW(Dyn)* entry = library.l_ld; entry->d_tag != DT_NULL; ++entry)
        if (entry->d_tag == DT_STRTAB) names = entry->d_un.d_ptr;
    if (names < library.l_addr) names += library.l_addr;  // the vDSO's is not relocated
    for (const ElfW(Dyn)* entry = library.l_ld; entry->d_tag != DT_NULL; ++entry)
        if (entry->d_tag == DT_NEEDED &&
            file == reinterpret_cast<const char*>(names + entry->d_un.d_val))
            return true;
    return false;
}

/// A runtime that came with a privately opened library, such as a Python module, also looks among
/// the libraries that came with it, which Keel's RTLD_NEXT does not reach. This gives the first
/// ompt_start_tool there. It may be the runtime's own, which passes the question on to the rest.
void* private_start_tool(const link_map& runtime) {
    if (library_around(dlsym(RTLD_DEFAULT, "__kmpc_fork_call")) == &runtime) return nullptr;
    const link_map* before_group = nullptr;
    for (const link_map* library = runtime.l_prev; library != nullptr; library = library->l_prev)
        if (needs(*library, basename(runtime.l_name))) before_group = library->l_prev;
    if (before_group == nullptr) return nullptr;
    return keel_find_function("ompt_start_tool", before_group->l_ld).function;
}

/// libomp's last resort is to open "libarcher.so", the tool that explains OpenMP's synchronisation
/// to ThreadSanitizer. dlopen searches the paths of its caller, so ours would search elsewhere.
std::vector<std::string> archer_candidates(link_map* runtime) {
    constexpr const char* archer = "libarcher.so";
    // The sanitizer wraps dlopen, and so is its caller both for libomp and for us.
    if (dlsym(RTLD_DEFAULT, "__tsan_init") != nullptr) return {archer};
    Dl_serinfo sizes{};
    if (runtime == nullptr || dlinfo(runtime, RTLD_DI_SERINFOSIZE, &sizes) != 0) return {};
    std::vector<Dl_serinfo> memory(sizes.dls_size / sizeof(Dl_serinfo) + 1);
    memory[0] = sizes;
    if (dlinfo(runtime, RTLD_DI_SERINFO, memory.data()) != 0) return {};
    std::vector<std::string> paths;
    for (const Dl_serpath& folder : std::span(+memory[0].dls_serpath, sizes.dls_cnt))
        paths.push_back(std::string(folder.dls_name) + "/" + archer);
    return paths;
}

}  // namespace

void preload_tools_after_keel(const keel_launch& launch) {
    std::string others;
    bool moved = false;
    for (const std::string& name : libraries_in("LD_PRELOAD", ": ")) {
        const char* tool = tool_file(name);
        if (tool != nullptr)
            launch.preload(&launch, tool);
        else
            others += (others.empty() ? "" : ":") + name;
        moved = moved || tool != nullptr;
    }
    if (moved) setenv("LD_PRELOAD", others.c_str(), 1);
}

ompt_start_tool_result_t* find_other_tool(unsigned omp_version, const char* runtime_version,
                                          keel_ompt_start_tool next) {
    void* tool = next(omp_version, runtime_version);
    const auto ask = [&](void* start) {
        if (start != nullptr)
            tool = reinterpret_cast<keel_ompt_start_tool>(start)(omp_version, runtime_version);
    };
    const auto ask_library = [&](const std::string& path) {
        void* library = tool == nullptr ? dlopen(path.c_str(), RTLD_LAZY) : nullptr;
        if (library != nullptr) ask(dlsym(library, "ompt_start_tool"));
        return library != nullptr;
    };
    link_map* runtime = library_around(runtime_version);
    if (tool == nullptr && runtime != nullptr) ask(private_start_tool(*runtime));
    for (const std::string& path : libraries_in("OMP_TOOL_LIBRARIES", ":")) ask_library(path);
    for (const std::string& path : archer_candidates(runtime))
        if (ask_library(path)) break;
    dlerror();  // the program's next dlerror() must not find ours
    return static_cast<ompt_start_tool_result_t*>(tool);
}

}  // namespace keel::ompt
