// A Kokkos program: user WHAT [LIBRARY CODE_OBJECT]. Debian's Kokkos has only the Serial space, so
// the bodies of its loops begin the OpenMP regions and launch the kernels that other spaces would.
#include <dlfcn.h>
#include <unistd.h>

#include <Kokkos_Core.hpp>
#include <Kokkos_Profiling_ProfileSection.hpp>
#include <cstdio>

static int fences = 0;
static bool reports_fences = false;  ///< as Kokkos does from version 3.5

/// It takes the place of the library's, which has nothing to wait for in the Serial space.
void Kokkos::fence() {
    ++fences;
    if (!reports_fences) return;
    uint64_t handle = 0;
    Tools::beginFence("global", 0, &handle);
    Tools::endFence(handle);
}

namespace physics {
struct Unlabelled {
    void operator()(int /*i*/) const {}
};
}  // namespace physics

static void basics() {
    const Kokkos::View<double*> heat("heat", 1000);
    const Kokkos::View<double*> saved("saved", 1000);
    Kokkos::Profiling::ProfilingSection first("first");
    Kokkos::Profiling::ProfilingSection second("second");
    double sum = 0;
    first.start();
    for (int step = 0; step < 3; ++step) {
        Kokkos::Profiling::pushRegion("step");
        Kokkos::parallel_for("warm", 1000, [=](int i) { heat(i) += 1; });
        Kokkos::parallel_reduce("total", 1000, [=](int i, double& part) { part += heat(i); }, sum);
        Kokkos::Profiling::popRegion();
    }
    second.start();
    first.stop();
    Kokkos::parallel_scan("offsets", 10, [](int i, int& part, bool) { part += i; });
    Kokkos::parallel_for(1, physics::Unlabelled());
    Kokkos::deep_copy(saved, heat);
    second.stop();
    Kokkos::Profiling::markEvent("saved it");
    // As the HIP space does from version 3.5. This version reports none of its own fences.
    uint64_t handle = 0;
    Kokkos::Tools::beginFence("before output", 3 << 24 | 1, &handle);
    Kokkos::Tools::endFence(handle);
    printf("sum %g\n", sum);
}

/// All its callers have one code address, as all loops of one functor do.
static void share_out(int sleep_us) {
#pragma omp parallel for num_threads(2) schedule(static)
    for (int i = 0; i < 2; ++i) usleep(i * sleep_us);
}

static void regions() {
    for (int step = 0; step < 3; ++step) {
        Kokkos::parallel_for("uneven", 1, [](int) { share_out(30000); });
        Kokkos::parallel_for("even", 1, [](int) { share_out(0); });
    }
    share_out(0);
}

static void kernels(const char* library, const char* code_object) {
    const auto run = reinterpret_cast<int (*)(const char*, const char*)>(
        dlsym(dlopen(library, RTLD_NOW), "run"));
    Kokkos::parallel_for("advect", 1, [=](int) { run("launches", code_object); });
}

static void mistakes() {
    Kokkos::Profiling::popRegion();
    Kokkos::Profiling::pushRegion("trying");
    for (int i = 0; i < 100; ++i) {
        try {
            Kokkos::parallel_for("throws", 1, [](int) { throw 1; });
        } catch (int) {
        }
    }
    Kokkos::Profiling::popRegion();
    for (int i = 0; i < 1030; ++i) Kokkos::Profiling::pushRegion("deep");
    for (int i = 0; i < 1030; ++i) Kokkos::Profiling::popRegion();
    Kokkos::parallel_for("3DFT", 1, [](int) {});
}

static void busy() {
    for (int i = 0; i < 3; ++i) Kokkos::parallel_for(1, [](int) { usleep(50000); });
}

static void set_callbacks() {
    using namespace Kokkos::Tools::Experimental;
    set_begin_parallel_reduce_callback(
        [](const char* label, uint32_t, uint64_t*) { printf("reduce %s\n", label); });
    set_pop_region_callback([] { puts("pop"); });
    set_profile_event_callback([](const char* label) { printf("event %s\n", label); });
    set_begin_fence_callback(
        [](const char* label, uint32_t, uint64_t*) { printf("fence %s\n", label); });
    set_finalize_callback([] { puts("finalize"); });
}

int main(int argc, char** argv) {
    const std::string what = argv[1];
    if (what == "own tool") set_callbacks();
    Kokkos::initialize(argc, argv);
    reports_fences = what == "fences";
    if (what == "basics" || what == "fences" || what == "own tool") basics();
    if (what == "regions") regions();
    if (what == "kernels") kernels(argv[2], argv[3]);
    if (what == "mistakes") mistakes();
    if (what == "busy") busy();
    Kokkos::finalize();
    if (what == "basics" || what == "own tool") printf("%d fences\n", fences);
}
