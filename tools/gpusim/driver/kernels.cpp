#include "kernels.hpp"

#include <elf.h>
#include <keel/gpusim.h>
#include <keel/loaded.h>

#include <cstdio>
#include <cstring>
#include <span>

#include "runtime_kernels.hpp"
#include "truth.hpp"

namespace keel::gpusim {
namespace {

constexpr uint64_t launch_ns = 10'000;
constexpr uint64_t page_bytes = 4096;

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
        constexpr std::string_view suffix = ".kd";
        if (name.ends_with(suffix)) return std::string(name.substr(0, name.size() - suffix.size()));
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

uint64_t access_ns(const keel_gpusim_launch* launch, const void* address, uint64_t bytes,
                   int is_write) {
    const Node& gpu = nodes()[launch->node_id];
    const Node& home = home_of(reinterpret_cast<uint64_t>(address), gpu);
    return is_write != 0 ? transfer_ns(gpu, home, bytes, CopyUnit::kernel)
                         : transfer_ns(home, gpu, bytes, CopyUnit::kernel);
}

/// Not by dlsym, which would wait for a thread that is in dlopen and may be waiting for the kernel.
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
    const void* arguments = packet.kernarg_address;
    if (name.empty())
        return run_blit(arguments, packet.grid_size_x).record(queue, CopyUnit::kernel, begin_ns);

    keel_gpusim_launch launch{.size = sizeof launch,
                              .node_id = queue.gpu.node_id,
                              .gpu_id = queue.gpu.gpu_id,
                              .name = name.c_str(),
                              .arguments = arguments,
                              .items = work_items(packet),
                              .duration_ns = launch_ns + work_items(packet),
                              .host_address = [](const void* address) -> void* {
                                  return host_address(reinterpret_cast<uint64_t>(address));
                              },
                              .access_ns = access_ns,
                              .begin_ns = begin_ns};
    if (!run_hip_builtin(name, arguments)) run_stand_in(launch);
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
