#include "kernels.hpp"

#include <elf.h>
#include <keel/gpusim.h>
#include <keel/loaded.h>

#include <cstdio>
#include <cstring>
#include <span>

#include "truth.hpp"

namespace keel::gpusim {
namespace {

constexpr uint64_t launch_ns = 10'000;
constexpr uint64_t page_bytes = 4096;

uint32_t low(uint64_t word) { return static_cast<uint32_t>(word); }

std::string name_in_image(uint64_t image, uint64_t descriptor) {
    const auto& header = *at<Elf64_Ehdr>(image);
    uint64_t tables[DT_NUM] = {};
    for (const Elf64_Phdr& segment :
         std::span(at<Elf64_Phdr>(image + header.e_phoff), header.e_phnum)) {
        if (segment.p_type != PT_DYNAMIC) continue;
        for (const auto* entry = at<Elf64_Dyn>(image + segment.p_vaddr); entry->d_tag != 0; ++entry)
            if (entry->d_tag < DT_NUM) tables[entry->d_tag] = image + entry->d_un.d_ptr;
    }
    const uint32_t count = tables[DT_HASH] != 0 ? at<uint32_t>(tables[DT_HASH])[1] : 0;
    for (const Elf64_Sym& symbol : std::span(at<Elf64_Sym>(tables[DT_SYMTAB]), count)) {
        if (image + symbol.st_value != descriptor) continue;
        const std::string_view name = at<char>(tables[DT_STRTAB] + symbol.st_name);
        if (name.ends_with(".kd")) return std::string(name.substr(0, name.size() - 3));
    }
    return "?";
}

/// The loader leaves the ELF header and .dynsym in the image, so the truth file names a kernel
/// without asking the runtime. Empty for the runtime's own blit kernels, which are bare code.
std::string kernel_name(uint64_t descriptor) {
    const uint64_t floor = allocation_base(descriptor);
    for (uint64_t page = descriptor & ~(page_bytes - 1); floor != 0 && page >= floor;
         page -= page_bytes)
        if (memcmp(at<char>(page), ELFMAG, SELFMAG) == 0) return name_in_image(page, descriptor);
    return "";
}

/// ROCr's blit kernels are told apart by their arguments: each has the grid size after its last.
Transfer run_blit(const uint64_t* words, uint32_t grid_size) {
    if (words[3] >> 32 == grid_size && words[0] <= words[1] && words[1] <= words[2]) {
        fill_bytes(words[0], words[2] - words[0], &words[3], 4);
        return {0, words[0], words[2] - words[0]};
    }
    const bool is_aligned = ((words[0] ^ words[1]) & 3) == 0;
    const uint64_t bytes = (is_aligned ? words[8] : words[4]) - words[0];
    copy_bytes(words[1], words[0], bytes);
    return {words[0], words[1], bytes};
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

void run_hip_fill(const uint64_t* words) {
    if (!is_hip_5()) {
        fill_bytes(words[0], words[3] - words[0], host_address(words[1]),
                   low(words[2]) * (words[2] >> 32));
        return;
    }
    // One of four pointers is set, and that gives the size of an element.
    const auto shift = std::find_if(words, words + 3, std::identity()) - words;
    const uint64_t pattern_bytes = uint64_t{low(words[5])} << shift;
    fill_bytes(words[shift] + (words[6] << shift), words[7] * pattern_bytes, host_address(words[4]),
               pattern_bytes);
}

void run_hip_copy(const uint64_t* words) {
    if (!is_hip_5()) return copy_bytes(words[1], words[0], words[2]);
    constexpr uint32_t bytewise = 8;  // any other value is what is left after whole words
    const uint32_t rest = low(words[5]);
    copy_bytes(words[1] + words[3], words[0] + words[2],
               rest == bytewise ? words[4] : (words[4] - 1) * 4 + rest);
}

/// The kernels behind hipMemset and hipMemcpy. Returns false if `name` is another.
bool run_hip_builtin(std::string_view name, const uint64_t* words) {
    if (name == "__amd_rocclr_fillBufferAligned") {
        run_hip_fill(words);
    } else if (name == "__amd_rocclr_copyBuffer") {
        run_hip_copy(words);
    } else if (name == "__amd_rocclr_copyBufferAligned") {
        const uint64_t unit = low(words[5]);
        copy_bytes(words[1] + words[3] * unit, words[0] + words[2] * unit, words[4] * unit);
    } else {
        return false;
    }
    return true;
}

uint64_t access_ns(const keel_gpusim_launch* launch, const void* address, uint64_t bytes,
                   int is_write) {
    const Node& gpu = nodes()[launch->node_id];
    const Node& home = home_of(reinterpret_cast<uint64_t>(address), gpu);
    return is_write != 0 ? transfer_ns(gpu, home, bytes, CopyUnit::kernel)
                         : transfer_ns(home, gpu, bytes, CopyUnit::kernel);
}

/// Not by dlsym, for the same reason.
void* exported(const std::string& name) {
    return keel_find_function(name.c_str(), nullptr).function;
}

void run_stand_in(keel_gpusim_launch& launch) {
    void* function = exported(std::string("keel_gpusim_kernel_") + launch.name);
    if (function == nullptr && std::string_view(launch.name).starts_with("__amd_rocclr_")) {
        fprintf(stderr, "keel-gpusim: %s is not simulated and changes no memory\n", launch.name);
        return;
    }
    if (function == nullptr) function = exported("keel_gpusim_any_kernel");
    if (function != nullptr) reinterpret_cast<void (*)(keel_gpusim_launch*)>(function)(&launch);
}

}  // namespace

uint64_t run_kernel(const Queue& queue, const hsa_kernel_dispatch_packet_t& packet,
                    uint64_t begin_ns) {
    const std::string name = kernel_name(packet.kernel_object);
    const auto* words = static_cast<const uint64_t*>(packet.kernarg_address);
    if (name.empty())
        return run_blit(words, packet.grid_size_x).record(queue, CopyUnit::kernel, begin_ns);

    keel_gpusim_launch launch{.size = sizeof launch,
                              .node_id = queue.gpu.node_id,
                              .gpu_id = queue.gpu.gpu_id,
                              .name = name.c_str(),
                              .arguments = words,
                              .items = work_items(packet),
                              .duration_ns = launch_ns + work_items(packet),
                              .host_address = [](const void* address) -> void* {
                                  return host_address(reinterpret_cast<uint64_t>(address));
                              },
                              .access_ns = access_ns,
                              .begin_ns = begin_ns};
    if (!run_hip_builtin(name, words)) run_stand_in(launch);
    const uint64_t end_ns = next_tick_ns(begin_ns + launch.duration_ns);
    Truth("kernel")
        .add("node", queue.gpu.node_id)
        .add("queue", queue.number)
        .add("name", name)
        .add("items", launch.items)
        .add("begin_ns", begin_ns)
        .add("end_ns", end_ns);
    return end_ns;
}

}  // namespace keel::gpusim
