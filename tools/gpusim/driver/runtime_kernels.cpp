#include "runtime_kernels.hpp"

#include <elf.h>
#include <keel/loaded.h>

#include <algorithm>
#include <span>

#include "kfd.hpp"

namespace keel::gpusim {
namespace {

// Each struct is the start of one kernel's arguments.

struct BlitFill {
    uint64_t begin;
    uint64_t tail_begin;
    uint64_t end;
    uint32_t value;
    uint32_t grid_size;
};

struct Addresses {
    uint64_t source;
    uint64_t destination;
};

/// The copy has several phases. The addresses at which each begins are followed by those of the
/// end.
template <size_t Phases>
struct BlitCopy {
    Addresses begins[Phases];
    Addresses end;
};
using AlignedBlitCopy = BlitCopy<4>;
using MisalignedBlitCopy = BlitCopy<2>;

struct HipFill {
    uint64_t begin;
    uint64_t pattern;
    uint32_t pattern_elements;
    uint32_t element_bytes;
    uint64_t end;
};

struct Hip5Fill {
    uint64_t buffers[4];  ///< for elements of 1, 2, 4 and 8 bytes; only one is set
    uint64_t pattern;
    uint32_t pattern_elements;
    uint64_t offset_elements;
    uint64_t repeats;
};

struct HipCopy {
    Addresses begin;
    uint64_t bytes;
};

struct Hip5Copy {
    Addresses buffer;
    Addresses offset;
    uint64_t work_items;
    uint32_t last_item_bytes;  ///< the others copy a word each, unless this is `bytewise`

    static constexpr uint32_t bytewise = 8;
};

struct HipAlignedCopy {
    Addresses buffer;
    Addresses offset_elements;
    uint64_t elements;
    uint32_t element_bytes;
};

template <class Arguments>
const Arguments& as(const void* arguments) {
    return *static_cast<const Arguments*>(arguments);
}

/// The name that a library gives itself, whatever its file is called.
std::string_view soname_of(const dl_phdr_info& library) {
    for (const Elf64_Phdr& segment : std::span(library.dlpi_phdr, library.dlpi_phnum)) {
        if (segment.p_type != PT_DYNAMIC) continue;
        for (const auto* entry = at<Elf64_Dyn>(library.dlpi_addr + segment.p_vaddr);
             entry->d_tag != DT_NULL; ++entry)
            if (entry->d_tag == DT_SONAME)
                return keel_library_of(&library).names + entry->d_un.d_val;
    }
    return "";
}

/// Not by dlopen, which would wait for a thread that is in dlopen and may be waiting for the
/// kernel.
bool is_hip_5() {
    const auto matches = [](dl_phdr_info* library, size_t, void*) -> int {
        return soname_of(*library) == "libamdhip64.so.5";
    };
    static const bool loaded = dl_iterate_phdr(matches, nullptr) != 0;
    return loaded;
}

void run(const HipFill& fill) {
    fill_bytes(fill.begin, fill.end - fill.begin, host_address(fill.pattern),
               uint64_t{fill.pattern_elements} * fill.element_bytes);
}

void run(const Hip5Fill& fill) {
    const uint64_t* buffer =
        std::find_if(fill.buffers, std::end(fill.buffers) - 1, std::identity());
    const uint64_t element_bytes = uint64_t{1} << (buffer - fill.buffers);
    const uint64_t pattern_bytes = fill.pattern_elements * element_bytes;
    fill_bytes(*buffer + fill.offset_elements * element_bytes, fill.repeats * pattern_bytes,
               host_address(fill.pattern), pattern_bytes);
}

void run(const HipCopy& copy) { copy_bytes(copy.begin.destination, copy.begin.source, copy.bytes); }

void run(const Hip5Copy& copy) {
    copy_bytes(copy.buffer.destination + copy.offset.destination,
               copy.buffer.source + copy.offset.source,
               copy.last_item_bytes == Hip5Copy::bytewise
                   ? copy.work_items
                   : (copy.work_items - 1) * sizeof(uint32_t) + copy.last_item_bytes);
}

void run(const HipAlignedCopy& copy) {
    copy_bytes(copy.buffer.destination + copy.offset_elements.destination * copy.element_bytes,
               copy.buffer.source + copy.offset_elements.source * copy.element_bytes,
               copy.elements * copy.element_bytes);
}

}  // namespace

/// The kernels are told apart by their arguments: only a fill has the grid size in that place.
Transfer run_blit(const void* arguments, uint32_t grid_size) {
    const auto& fill = as<BlitFill>(arguments);
    if (fill.grid_size == grid_size && fill.begin <= fill.tail_begin &&
        fill.tail_begin <= fill.end) {
        fill_bytes(fill.begin, fill.end - fill.begin, &fill.value, sizeof fill.value);
        return {0, fill.begin, fill.end - fill.begin};
    }
    const auto [source, destination] = as<Addresses>(arguments);
    const bool is_aligned = source % sizeof(uint32_t) == destination % sizeof(uint32_t);
    const Addresses end =
        is_aligned ? as<AlignedBlitCopy>(arguments).end : as<MisalignedBlitCopy>(arguments).end;
    copy_bytes(destination, source, end.source - source);
    return {source, destination, end.source - source};
}

bool run_hip_builtin(std::string_view name, const void* arguments) {
    if (name == "__amd_rocclr_fillBufferAligned")
        is_hip_5() ? run(as<Hip5Fill>(arguments)) : run(as<HipFill>(arguments));
    else if (name == "__amd_rocclr_copyBuffer")
        is_hip_5() ? run(as<Hip5Copy>(arguments)) : run(as<HipCopy>(arguments));
    else if (name == "__amd_rocclr_copyBufferAligned")
        run(as<HipAlignedCopy>(arguments));
    else
        return false;
    return true;
}

}  // namespace keel::gpusim
