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

// The kernels' arguments, each of which starts a 64-bit word.

/// From the newer releases' `linear` kernel.
struct SizedCopyArguments {
    uint64_t src, dst, bytes;
    uint32_t remainder;  ///< the bytes after the last whole unit
    uint64_t units_end;  ///< the address of that unit's end in the destination
};

/// From the `aligned` kernel, and the older releases' `linear` kernel.
struct [[gnu::packed]] CountedCopyArguments {
    uint64_t src, dst, src_offset, dst_offset, count;
    /// For `aligned`, the bytes in the unit that the offsets and the count are in. For `linear`,
    /// `bytewise`, or else the bytes that follow `count` - 1 words of 32 bits.
    uint32_t mode;
    static constexpr uint32_t bytewise = 8;
};

/// Pitches, starts and the width count units.
struct RectangleCopyArguments {
    struct Side {
        uint64_t row_pitch, slice_pitch, start, unused;
    };
    uint64_t src, dst, padding[2];
    Side src_side, dst_side;
    uint64_t width, height, depth, unit_bytes;
};

/// `argument_bytes` is the size of the kernel's arguments. A kernel of the program's that happens
/// to have such a name may have fewer.
inline CopyKernel copy_kernel_named(std::string_view name, uint32_t argument_bytes) {
    constexpr std::string_view prefix = "__amd_rocclr_copyBuffer";
    if (!name.starts_with(prefix) || argument_bytes < sizeof(CountedCopyArguments))
        return CopyKernel::none;
    name.remove_prefix(prefix.size());
    if (name.empty()) return CopyKernel::linear;
    if (name == "Aligned") return CopyKernel::aligned;
    const bool is_rectangle = (name == "Rect" || name == "RectAligned") &&
                              argument_bytes >= sizeof(RectangleCopyArguments);
    return is_rectangle ? CopyKernel::rectangle : CopyKernel::none;
}

template <class Arguments>
Arguments arguments_at(const void* address) {
    Arguments arguments;
    std::memcpy(&arguments, address, sizeof arguments);
    return arguments;
}

/// Nothing if the arguments fit no release that we know.
inline std::optional<KernelCopy> copy_made_by(CopyKernel kernel, const void* arguments) {
    constexpr uint64_t word_bytes = sizeof(uint32_t);
    constexpr uint64_t vector_bytes = 4 * word_bytes;
    if (arguments == nullptr) return {};
    if (kernel == CopyKernel::rectangle) {
        const auto copy = arguments_at<RectangleCopyArguments>(arguments);
        const uint64_t unit = copy.unit_bytes;
        if (unit != 1 && unit != word_bytes && unit != vector_bytes) return {};
        return KernelCopy{copy.src + copy.src_side.start * unit,
                          copy.dst + copy.dst_side.start * unit,
                          copy.width * unit * copy.height * copy.depth};
    }
    if (const auto copy = arguments_at<SizedCopyArguments>(arguments);
        kernel == CopyKernel::linear && copy.units_end == copy.dst + copy.bytes - copy.remainder)
        return KernelCopy{copy.src, copy.dst, copy.bytes};

    const auto copy = arguments_at<CountedCopyArguments>(arguments);
    if (copy.count == 0 || copy.count >= copy.dst) return {};  // that would be an address
    if (kernel == CopyKernel::aligned)
        return KernelCopy{copy.src + copy.src_offset * copy.mode,
                          copy.dst + copy.dst_offset * copy.mode, copy.count * copy.mode};
    const bool is_bytewise = copy.mode == CountedCopyArguments::bytewise;
    if (copy.mode >= word_bytes && !is_bytewise) return {};
    return KernelCopy{copy.src + copy.src_offset, copy.dst + copy.dst_offset,
                      is_bytewise ? copy.count : (copy.count - 1) * word_bytes + copy.mode};
}

}  // namespace keel::hsa_tracer
