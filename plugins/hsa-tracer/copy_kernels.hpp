// The kernels with which HIP and OpenCL copy memory, and what their arguments say of the copy.
#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <string_view>

namespace keel::hsa_tracer {

enum class CopyKernel : uint8_t { none, linear, aligned, rectangle };

struct KernelCopy {
    uint64_t src;
    uint64_t dst;
    uint64_t bytes;
};

/// `argument_bytes` is the size of the kernel's arguments, which a namesake may lack.
inline CopyKernel copy_kernel_named(std::string_view name, uint32_t argument_bytes) {
    constexpr std::string_view prefix = "__amd_rocclr_copyBuffer";
    if (!name.starts_with(prefix) || argument_bytes < 44) return CopyKernel::none;
    name.remove_prefix(prefix.size());
    if (name.empty()) return CopyKernel::linear;
    if (name == "Aligned") return CopyKernel::aligned;
    const bool is_rectangle = (name == "Rect" || name == "RectAligned") && argument_bytes >= 128;
    return is_rectangle ? CopyKernel::rectangle : CopyKernel::none;
}

/// Nothing if the arguments fit no release that we know.
inline std::optional<KernelCopy> copy_made_by(CopyKernel kernel, const void* arguments) {
    const auto read = [arguments](size_t word, size_t bytes = sizeof(uint64_t)) {
        uint64_t value = 0;
        std::memcpy(&value, static_cast<const char*>(arguments) + word * sizeof value, bytes);
        return value;
    };
    if (arguments == nullptr) return {};
    const uint64_t src = read(0);
    const uint64_t dst = read(1);
    if (kernel == CopyKernel::rectangle) {
        // Three vectors of four words, from word 4: each end's two pitches and its start, and then
        // the width, height, depth and unit. All but height and depth count units.
        const uint64_t unit = read(15);
        if (unit != 1 && unit != 4 && unit != 16) return {};
        return KernelCopy{src + read(6) * unit, dst + read(10) * unit,
                          read(12) * unit * read(13) * read(14)};
    }
    // Newer releases: the bytes, those after the last whole unit, and the address of that end.
    if (kernel == CopyKernel::linear && read(4) == dst + read(2) - read(3, sizeof(uint32_t)))
        return KernelCopy{src, dst, read(2)};

    // Else: the two offsets, a count, and a number that says what they count.
    const uint64_t count = read(4);
    const uint64_t last = read(5, sizeof(uint32_t));
    if (count == 0 || count >= dst) return {};  // that would be an address
    if (kernel == CopyKernel::aligned)
        return KernelCopy{src + read(2) * last, dst + read(3) * last, count * last};
    constexpr uint64_t bytewise = 8;  // otherwise it is the bytes that follow whole words
    if (last >= 4 && last != bytewise) return {};
    return KernelCopy{src + read(2), dst + read(3),
                      last == bytewise ? count : (count - 1) * 4 + last};
}

}  // namespace keel::hsa_tracer
