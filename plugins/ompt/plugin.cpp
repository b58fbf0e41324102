// The ompt plugin: its description, its start, and telling the user why a program gave no events.
#include <dlfcn.h>
#include <keel/ext/late_start.h>
#include <strings.h>
#include <unistd.h>

#include "libgomp.hpp"
#include "other_tools.hpp"
#include "thread.hpp"
#include "tool.hpp"

namespace keel::ompt {
namespace {

constexpr keel_option options[] = {
    option("categories", KEEL_OPTION_LIST,
           R"(["threads", "regions", "worksharing", "barriers", "tasks", "locks", "targets"])",
           "What to record; \"chunks\" adds each loop chunk, \"flushes\" each flush, and "
           "\"frames\" the stack frames of regions and tasks",
           category_names),
    option("replace_libgomp", KEEL_OPTION_BOOL, "false",
           "Run programs built with GCC on LLVM's libomp, since libgomp cannot be traced; those "
           "that this would break are refused"),
};

const char* prepare(const keel_host* keel, const keel_launch* launch) {
    return failure_of([&] {
        preload_tools_after_keel(*launch);
        if (Host(keel).option("replace_libgomp").integer != 0) preload_libomp(*launch);
    });
}

constexpr keel_launch_hook launch_service{sizeof(keel_launch_hook), prepare};

constexpr keel_late_start late_start{sizeof(keel_late_start), "GOMP_parallel __kmpc_fork_call"};
constexpr keel_service services[] = {{KEEL_OMPT_SERVICE, &slot_service},
                                     {KEEL_LAUNCH_SERVICE, &launch_service},
                                     {KEEL_DOCTOR_SERVICE, &doctor_service},
                                     {KEEL_LATE_START_SERVICE, &late_start},
                                     {}};

constexpr int refused_status = 2;

bool replaces_libgomp() { return host->option(host, "replace_libgomp")->integer != 0; }

/// A note reaches the user with the summary, and bare LD_PRELOAD prints none.
void tell(const std::string& message) {
    host->note(host, message.c_str());
    if (getenv("KEEL_SETTINGS") == nullptr) host->log(host, KEEL_LOG_WARNING, message.c_str());
}

void explain_libgomp() {
    static bool told = false;
    if (std::exchange(told, true)) return;
    tell(std::string(program_invocation_short_name) +
         " uses GCC's libgomp, which has no tool interface, so its OpenMP events are not "
         "recorded. " +
         (replaces_libgomp() ? "replace_libgomp works through `keel run` or `keel env`; without "
                               "them, add libomp.so.5 to LD_PRELOAD after libkeel.so"
                             : "To trace it on LLVM's libomp, use `keel run -s "
                               "plugins.ompt.replace_libgomp=true`"));
}

/// The loader offers the runtime the program's own ompt_start_tool before that of any library.
void explain_earlier_tool() {
    Dl_info tool{};
    Dl_info core{};
    if (dladdr(dlsym(RTLD_DEFAULT, "ompt_start_tool"), &tool) == 0 ||
        dladdr(reinterpret_cast<void*>(host->ticks), &core) == 0 ||
        tool.dli_fbase == core.dli_fbase)
        return;
    // A runtime has a default of its own, which passes the question on.
    Dl_info runtime{};
    const bool has_runtime = dladdr(dlsym(RTLD_DEFAULT, "__kmpc_fork_call"), &runtime) != 0;
    dlerror();
    if (!has_runtime || runtime.dli_fbase == tool.dli_fbase) return;
    tell(std::string("the OMPT tool in ") + tool.dli_fname +
         " comes before Keel, so no OpenMP events were recorded. Both run if it is a library that "
         "is linked, named in OMP_TOOL_LIBRARIES, or preloaded after libkeel.so");
}

void explain_disabled_tools() {
    const char* setting = getenv("OMP_TOOL");
    if (setting == nullptr || strcasecmp(setting, "disabled") != 0) return;
    if (dlsym(RTLD_DEFAULT, "__kmpc_fork_call") != nullptr)
        tell("OMP_TOOL is \"disabled\", so no OpenMP events were recorded");
    dlerror();
}

/// libomptarget reports nothing unless it can open libomp as "libomp.so", and Debian keeps that
/// name off the search path. It is on this plugin's, and the loader remembers a name that has led
/// to a loaded library. Returns whether it did.
bool introduce_libomp() {
    const bool known = dlopen("libomp.so", RTLD_LAZY | RTLD_NOLOAD) != nullptr;
    dlerror();
    return known;
}

/// Before main, a program that would break is not started. Later, one can only be warned.
void check_replacement(bool before_main) {
    static bool checked = false;
    if (checked || !replaces_libgomp() || gnu_runtime() != GnuRuntime::replaced) return;
    checked = true;
    undo_libgomp_binding();
    const std::string fault = replacement_fault();
    if (fault.empty()) return;
    host->log(host, KEEL_LOG_ERROR, fault.c_str());
    if (before_main) _exit(refused_status);
}

void* on_runtime_start(unsigned omp_version, const char* runtime_version,
                       keel_ompt_start_tool next) {
    const int saved_errno = errno;
    on_keel_stack([] {
        check_replacement(false);
        introduce_libomp();
    });
    void* tool = start_tool(omp_version, runtime_version, next);
    errno = saved_errno;
    return tool;
}

struct Plugin {
    explicit Plugin(Host keel) {
        host = keel.get();
        choose_categories(keel.option("categories"));
        keel.service<keel_hooks>(KEEL_HOOKS_SERVICE)->claim_ompt(on_runtime_start);
        // Now rather than at exit, which a job that runs out of time never reaches.
        if (gnu_runtime() == GnuRuntime::libgomp) explain_libgomp();
        check_replacement(true);
        if (is_loaded("libomptarget") && !introduce_libomp())
            tell(
                "libomptarget may not find libomp.so, and then reports no target events; add the "
                "folder of that file to LD_LIBRARY_PATH");
    }

    static void stop() {
        // GPU frameworks such as PyTorch all open libgomp, and their users expect no OpenMP events.
        if (gnu_runtime() == GnuRuntime::libgomp && !is_loaded("libcuda") &&
            !is_loaded("libhsa-runtime64"))
            explain_libgomp();
        if (tool_was_started()) return;
        explain_earlier_tool();
        explain_disabled_tools();
    }
};

}  // namespace
}  // namespace keel::ompt

KEEL_PLUGIN(keel::describe<keel::ompt::Plugin>(
    {.name = "ompt",
     .version = KEEL_VERSION,
     .help = "OpenMP threads, regions, barriers, tasks, locks and offload, through OMPT",
     .flags = KEEL_PLUGIN_DEFAULT,
     .options = keel::ompt::options,
     .events = keel::ompt::schema::all,
     .provides = keel::ompt::services}))
