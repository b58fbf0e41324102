#include "no_start.hpp"

#include <cuda.h>
#include <keel/loaded.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <memory>

namespace keel::cuda_tracer {
namespace {

constexpr const char* no_driver =
    "the program has CUDA's runtime, but this host has no NVIDIA driver, so CUDA cannot start";

/// The second is that of Windows' Subsystem for Linux, and the third that of Tegra.
bool host_has_driver() {
    return std::ranges::any_of(
        std::initializer_list<const char*>{"/dev/nvidiactl", "/dev/dxg", "/dev/nvmap"},
        [](const char* device) { return access(device, F_OK) == 0; });
}

bool has_section(const char* program, const std::string& name) {
    // A C++ stream would bring the locales, which every profiled process would then set up.
    const std::unique_ptr<FILE, int (*)(FILE*)> file(fopen(program, "re"), fclose);
    const auto read_at = [&](uint64_t offset, void* into, size_t bytes) {
        return file && pread(fileno(file.get()), into, bytes, static_cast<off_t>(offset)) ==
                           static_cast<ssize_t>(bytes);
    };
    Elf64_Ehdr header{};
    Elf64_Shdr names{};
    constexpr size_t most_name_bytes = 1 << 20;
    if (!read_at(0, &header, sizeof header) || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
        !read_at(header.e_shoff + header.e_shstrndx * sizeof names, &names, sizeof names) ||
        names.sh_size > most_name_bytes)
        return false;
    std::string text(names.sh_size, '\0');
    return read_at(names.sh_offset, text.data(), text.size()) &&
           text.find(name + '\0') != std::string::npos;
}

template <class Function>
Function* loaded(const char* name) {
    return reinterpret_cast<Function*>(keel_find_function(name, nullptr).function);
}

}  // namespace

std::string missing_driver_for(const char* program) {
    return !host_has_driver() && has_section(program, ".nv_fatbin") ? no_driver : "";
}

std::string missing_driver() {
    return loaded<void()>("cudaGetDevice") != nullptr && !host_has_driver() ? no_driver : "";
}

std::string start_failure() {
    auto* count_devices = loaded<decltype(cuDeviceGetCount)>("cuDeviceGetCount");
    auto* start = loaded<decltype(cuInit)>("cuInit");
    auto* name_error = loaded<decltype(cuGetErrorName)>("cuGetErrorName");
    if (count_devices == nullptr || start == nullptr || name_error == nullptr) return {};
    int count = 0;
    CUresult result = count_devices(&count);
    // The driver repeats the cause only to cuInit.
    if (result == CUDA_ERROR_NOT_INITIALIZED) result = start(0);
    if (result == CUDA_SUCCESS) return {};

    const char* name = nullptr;
    name_error(result, &name);
    std::string text = "CUDA did not start: its driver ";
    if (result == CUDA_ERROR_NO_DEVICE) {
        text += "found no GPU";
    } else if (result == CUDA_ERROR_DEINITIALIZED) {
        // It shuts down this early only after a failed cuInit was repeated.
        text = "CUDA did not start at the first attempt, and its driver no longer says why";
    } else {
        text += "gave " + (name != nullptr ? name : "error " + std::to_string(result));
    }
    if (const char* visible = getenv("CUDA_VISIBLE_DEVICES"))
        text += std::string("; CUDA_VISIBLE_DEVICES is \"") + visible + "\"";
    return text;
}

}  // namespace keel::cuda_tracer
