#include <fnmatch.h>

#include <algorithm>
#include <trace/own_code.hpp>

namespace keel::trace {
namespace {

// These go by the path alone, so that a trace reads the same on another machine.
constexpr const char* installed[] = {
    // The system's, and those of vendors.
    "/lib/*", "/lib64/*", "/bin/*", "/sbin/*", "/usr/lib*/*", "/usr/bin/*", "/usr/sbin/*",
    "/usr/share/*", "/usr/include/*", "/usr/local/lib*/*", "/usr/local/include/*",
    "/usr/local/cuda*/*", "/opt/rocm*/*", "/opt/nvidia/*", "/opt/intel/*", "/opt/cray/*",
    "/opt/rh/*", "*/include/c++/*", "*/lib/gcc/*", "*/lib/clang/*", "/rustc/*",
    // Those of package managers.
    "*/site-packages/*", "*/dist-packages/*", "*/lib*/python3*/*", "*/bin/python*",
    "*/opt/spack/*/lib*/*", "*/opt/spack/*/include/*", "*conda*/lib/lib*.so*",
    "*/envs/*/lib/lib*.so*", "*/conda-bld/*", "*/feedstock_root/*", "*/x86_64-conda-*",
    // Runtimes, wherever they are.
    "*/libpython3*", "*/lib*omp.so*", "*/libgomp*", "*/libiomp5*", "*/libomptarget*",
    "*/libstdc++.so*", "*/libgcc_s.so*", "*/libgfortran*", "*/libc.so*", "*/libm.so*",
    "*/ld-linux*", "*/libmpi*.so*", "*/libopen-*.so*", "*/mca_*.so", "*/libuc[mpst].so*",
    "*/libfabric.so*", "*/libhsa*.so*", "*/libamdhip64.so*", "*/libamd_comgr.so*", "*/libcuda*.so*",
    "*/libcupti.so*", "*/include/hip/*", "*/include/crt/*", "*/include/cuda_runtime.h",
    "*/Kokkos_*.[ch]pp", "*/lib*kokkosco*.so*",
    // Code that a tool wrote: CUDA's stubs, PyTorch's compiler, and Python's own, as in "<frozen
    // os>".
    "*/tmpxft_*", "*/torchinductor_*", "<*", "\\[vdso]", "linux-vdso.so*",
    // Keel's, and the shims that keel_add_shim builds.
    "*/libkeel*.so", "*/lib/keel/*", "*/shims/lib*.so"};

}  // namespace

bool OwnCode::holds(const std::string& source, const std::string& library_path) const {
    const auto matches = [&](const std::string& pattern) {
        return (!source.empty() && fnmatch(pattern.c_str(), source.c_str(), 0) == 0) ||
               (!library_path.empty() && fnmatch(pattern.c_str(), library_path.c_str(), 0) == 0);
    };
    if (std::ranges::any_of(library, matches)) return false;
    if (std::ranges::any_of(own, matches)) return true;
    return (!source.empty() || !library_path.empty()) && std::ranges::none_of(installed, matches);
}

}  // namespace keel::trace
