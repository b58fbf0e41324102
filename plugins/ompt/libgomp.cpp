#include "libgomp.hpp"

#include <dlfcn.h>
#include <link.h>
#include <sched.h>
#include <strings.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <set>
#include <string_view>

#include "imports.hpp"

namespace keel::ompt {
namespace {

constexpr const char* libomp_name = "libomp.so.5";
constexpr const char* libgomp_name = "libgomp.so.1";
constexpr const char* install_libomp =
    "install LLVM's OpenMP runtime (Debian: libomp5-19), or add its folder to LD_LIBRARY_PATH";

/// Python wheels rename their copies: "libgomp-a34b3233.so.1".
bool is_library(const std::string& path, std::string_view stem) {
    const std::string_view name = basename(path.c_str());
    return name.starts_with(stem) &&
           name.find_first_not_of("-0123456789abcdef", stem.size()) == name.find(".so");
}

bool is_libomp(const std::string& path) {
    return is_library(path, "libomp") || is_library(path, "libiomp5");
}

/// In the order of loading. The program's own is empty.
std::vector<std::string> loaded_files() {
    std::vector<std::string> files;
    dl_iterate_phdr(
        [](dl_phdr_info* object, size_t, void* user) {
            auto& list = *static_cast<std::vector<std::string>*>(user);
            return failure_of([&] { list.emplace_back(object->dlpi_name); }) != nullptr ? 1 : 0;
        },
        &files);
    return files;
}

std::string path_of(void* library) {
    link_map* map = nullptr;
    return dlinfo(library, RTLD_DI_LINKMAP, &map) == 0 ? map->l_name : "";
}

/// A call that libomp lacks goes to libgomp, which knows nothing of libomp's teams and tasks. These
/// few do not mind.
bool works_apart(std::string_view name) {
    constexpr std::string_view stems[] = {"GOMP_error", "GOMP_warning", "omp_display_env",
                                          "omp_get_device_num", "omp_get_supported_active_levels"};
    return std::ranges::any_of(stems, [name](auto stem) { return name.starts_with(stem); });
}

std::string fault_in(const char* file, const std::string& shown_as, void* libomp) {
    std::set<std::string> missing;
    for (const Import& import : versioned_imports(file)) {
        if (!is_library(import.library, "libgomp") || works_apart(import.name)) continue;
        // Whether or not libomp has this call, it ignores the detach clause of GCC's tasks.
        if (import.name.starts_with("omp_fulfill_event") ||
            dlvsym(libomp, import.name.c_str(), import.version.c_str()) == nullptr)
            missing.insert(import.name);
    }
    dlerror();  // the program's next dlerror() must not find ours
    if (missing.empty()) return "";
    std::string names;
    for (const std::string& name : missing) names += (names.empty() ? "" : ", ") + name;
    return "replace_libgomp would break " + shown_as + ", since LLVM's libomp cannot serve its " +
           "calls to " + names + ". Build it with clang or flang, or run it without the option";
}

void check(const keel_host* host, const keel_checkup* checkup) {
    guarded(host, [checkup] {
        const auto report = [checkup](keel_health health, const std::string& found,
                                      const char* advice) {
            checkup->report(checkup, health, "OpenMP", found.c_str(), advice);
        };
        const char* setting = getenv("OMP_TOOL");
        if (setting != nullptr && *setting != '\0' && strcasecmp(setting, "enabled") != 0)
            report(KEEL_HEALTH_BROKEN, std::string("OMP_TOOL is ") + setting, "unset OMP_TOOL");

        void* libomp = dlopen(libomp_name, RTLD_LAZY);
        if (libomp == nullptr)
            report(KEEL_HEALTH_LIMITED, "no libomp; only programs that bring their own are traced",
                   install_libomp);
        else if (dlsym(libomp, "ompt_start_tool") == nullptr)
            report(KEEL_HEALTH_LIMITED, path_of(libomp) + " was built without OMPT",
                   install_libomp);
        else
            report(KEEL_HEALTH_OK, path_of(libomp), nullptr);

        if (void* libgomp = dlopen(libgomp_name, RTLD_LAZY))
            report(libomp != nullptr ? KEEL_HEALTH_OK : KEEL_HEALTH_LIMITED,
                   path_of(libgomp) + "; programs built with GCC need " +
                       "-s plugins.ompt.replace_libgomp=true",
                   libomp != nullptr ? nullptr : install_libomp);
    });
}

}  // namespace

const keel_doctor doctor_service{sizeof(keel_doctor), check};

void preload_libomp(const keel_launch& launch) {
    void* libomp = dlopen(libomp_name, RTLD_LAZY);
    if (libomp == nullptr)
        throw std::runtime_error(std::string("replace_libgomp: ") + dlerror() + "; " +
                                 install_libomp);
    // Its libraries, and programs that it starts, are checked once they are loaded.
    if (launch.program != nullptr) {
        const std::string fault = fault_in(launch.program, launch.program, libomp);
        if (!fault.empty()) throw std::runtime_error(fault);
    }
    launch.preload(&launch, path_of(libomp).c_str());
}

GnuRuntime gnu_runtime() {
    bool after_libomp = false;
    for (const std::string& file : loaded_files()) {
        if (is_library(file, "libgomp"))
            return after_libomp ? GnuRuntime::replaced : GnuRuntime::libgomp;
        after_libomp = after_libomp || is_libomp(file);
    }
    return GnuRuntime::absent;
}

bool is_loaded(std::string_view stem) {
    return std::ranges::any_of(loaded_files(),
                               [stem](const std::string& file) { return is_library(file, stem); });
}

std::string replacement_fault() {
    const std::vector<std::string> files = loaded_files();
    const auto path = std::ranges::find_if(files, is_libomp);
    void* libomp = path != files.end() ? dlopen(path->c_str(), RTLD_LAZY | RTLD_NOLOAD) : nullptr;
    if (libomp == nullptr) return "";
    for (const std::string& file : files) {
        std::string fault = file.empty()
                                ? fault_in("/proc/self/exe", program_invocation_name, libomp)
                                : fault_in(file.c_str(), file, libomp);
        if (!fault.empty()) return fault;
    }
    return "";
}

// Under OMP_PROC_BIND or OMP_PLACES, libgomp binds the thread to the first place as it is loaded.
// libomp would take that place for the whole machine, and crowd every thread onto it.
void undo_libgomp_binding() {
    for (const std::string& file : loaded_files()) {
        if (!is_library(file, "libgomp")) continue;
        void* libgomp = dlopen(file.c_str(), RTLD_LAZY | RTLD_NOLOAD);
        if (libgomp == nullptr) continue;
        auto* places = reinterpret_cast<int (*)()>(dlsym(libgomp, "omp_get_num_places"));
        auto* size_of = reinterpret_cast<int (*)(int)>(dlsym(libgomp, "omp_get_place_num_procs"));
        auto* list =
            reinterpret_cast<void (*)(int, int*)>(dlsym(libgomp, "omp_get_place_proc_ids"));
        if (places == nullptr || size_of == nullptr || list == nullptr || places() == 0) continue;

        constexpr size_t sets = 16;  // of 1,024 processors each
        cpu_set_t all[sets] = {};
        for (int place = 0; place < places(); ++place) {
            std::vector<int> processors(static_cast<size_t>(size_of(place)));
            list(place, processors.data());
            for (const int processor : processors) CPU_SET_S(processor, sizeof all, all);
        }
        sched_setaffinity(0, sizeof all, all);
    }
}

}  // namespace keel::ompt
