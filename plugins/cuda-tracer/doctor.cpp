// Whether a program started here would find NVIDIA's driver, a GPU and a CUPTI that suits them.
#include "doctor.hpp"

#include <dlfcn.h>

#include <keel/keel.hpp>

#include "cupti.hpp"

namespace keel::cuda_tracer {
namespace {

template <class Function>
std::string file_of(Function* function) {
    Dl_info library{};
    dladdr(reinterpret_cast<void*>(function), &library);
    return library.dli_fname;
}

/// The newest major version of CUDA that the driver runs, or 0 if it has no GPU to run it on.
int check_driver(const keel_checkup& checkup) {
    const auto report = [&](keel_health health, const std::string& found, const char* advice) {
        checkup.report(&checkup, health, "NVIDIA driver", found.c_str(), advice);
    };
    void* driver = dlopen("libcuda.so.1", RTLD_LAZY);
    const auto find = [driver](const char* name) { return driver ? dlsym(driver, name) : nullptr; };
    const auto get_version =
        reinterpret_cast<decltype(&cuDriverGetVersion)>(find("cuDriverGetVersion"));
    const auto init = reinterpret_cast<decltype(&cuInit)>(find("cuInit"));
    if (get_version == nullptr || init == nullptr) {
        report(KEEL_HEALTH_BROKEN, "no libcuda.so.1, so the plugin stays idle", nullptr);
        return 0;
    }
    if (const CUresult result = init(0); result != CUDA_SUCCESS) {
        report(KEEL_HEALTH_BROKEN,
               file_of(init) + (result == CUDA_ERROR_NO_DEVICE
                                    ? " finds no GPU"
                                    : " does not start: error " + std::to_string(result)),
               "if this host has an NVIDIA GPU, check nvidia-smi and CUDA_VISIBLE_DEVICES");
        return 0;
    }
    int version = 0;
    get_version(&version);
    const int major = version / 1000;
    report(major >= 12 ? KEEL_HEALTH_OK : KEEL_HEALTH_BROKEN,
           "CUDA " + std::to_string(major) + "." + std::to_string(version % 1000 / 10) + " (" +
               file_of(init) + ")",
           "tracing needs a driver for CUDA 12 or later");
    return major;
}

/// A lack only limits the plugin: a program may bring a CUPTI of its own.
void check_cupti(Host host, const keel_checkup& checkup, int driver_major) {
    const char* failure = failure_of([&] {
        const Cupti cupti(host.option("library").text);
        const int major = cupti.version >= 130'000 ? 13 : 12;
        const std::string found =
            "for CUDA " + std::to_string(major) + " (" + file_of(cupti.cuptiGetVersion) + ")";
        checkup.report(
            &checkup, major <= driver_major ? KEEL_HEALTH_OK : KEEL_HEALTH_LIMITED, "CUPTI",
            found.c_str(),
            "it is newer than the driver: set plugins.cuda-tracer.library to an older one");
    });
    if (failure != nullptr)
        checkup.report(
            &checkup, KEEL_HEALTH_LIMITED, "CUPTI", failure,
            "without it, only programs that bring their own, as PyTorch does, are traced");
}

void check(const keel_host* host, const keel_checkup* checkup) {
    guarded(host, [&] {
        if (const int major = check_driver(*checkup); major != 0)
            check_cupti(Host(host), *checkup, major);
    });
}

}  // namespace

constinit const keel_doctor doctor_service{sizeof(keel_doctor), check};

}  // namespace keel::cuda_tracer
