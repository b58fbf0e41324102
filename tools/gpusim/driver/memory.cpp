// The driver's book of allocations. The memory itself is the host's: see mmap in preload.cpp.
#include <sys/mman.h>

#include <mutex>
#include <optional>

#include "kfd.hpp"

namespace keel::gpusim {
namespace {

struct Allocation {
    uint64_t address;
    uint64_t bytes;
    uint64_t host_address;
    const Node* gpu;  ///< null for system memory
};

struct Memory {
    std::mutex mutex;
    std::map<uint64_t, Allocation> by_handle;
    std::map<uint64_t, Allocation> by_address;
    std::map<const Node*, uint64_t> used_bytes;
    uint32_t last_handle = 0;

    uint64_t free_bytes(const Node& gpu) {
        return gpu.memory.get("size_in_bytes") - used_bytes[&gpu];
    }
};

std::optional<Allocation> allocation_at(uint64_t address) {
    auto& memory = per_process<Memory>();
    const std::lock_guard lock(memory.mutex);
    const auto after = memory.by_address.upper_bound(address);
    if (after == memory.by_address.begin()) return {};
    const Allocation& allocation = std::prev(after)->second;
    if (address - allocation.address >= allocation.bytes) return {};
    return allocation;
}

}  // namespace

int get_apertures(kfd_ioctl_get_process_apertures_new_args& arguments) {
    const auto count = static_cast<uint32_t>(gpus().size());
    const uint32_t room = std::min(arguments.num_of_nodes, count);
    arguments.num_of_nodes = arguments.num_of_nodes == 0 ? count : room;
    constexpr uint64_t lds = uint64_t{1} << 48;
    constexpr uint64_t scratch = uint64_t{2} << 48;
    for (uint32_t i = 0; i < room; ++i)
        at<kfd_process_device_apertures>(arguments.kfd_process_device_apertures_ptr)[i] = {
            .lds_base = lds,
            .lds_limit = lds + UINT32_MAX,
            .scratch_base = scratch,
            .scratch_limit = scratch + UINT32_MAX,
            .gpuvm_base = 1 << 16,
            .gpuvm_limit = (uint64_t{1} << 47) - 1,
            .gpu_id = gpus()[i]->gpu_id};
    return 0;
}

int allocate_memory(kfd_ioctl_alloc_memory_of_gpu_args& arguments) {
    const Node* gpu = find_gpu(arguments.gpu_id);
    if (gpu == nullptr) return -EINVAL;
    const bool is_vram = (arguments.flags & KFD_IOC_ALLOC_MEM_FLAGS_VRAM) != 0;
    // Pinned memory brings its host address in the offset field.
    const bool is_pinned = (arguments.flags & KFD_IOC_ALLOC_MEM_FLAGS_USERPTR) != 0;
    const Allocation allocation{arguments.va_addr, arguments.size,
                                is_pinned ? arguments.mmap_offset : arguments.va_addr,
                                is_vram ? gpu : nullptr};

    auto& memory = per_process<Memory>();
    const std::lock_guard lock(memory.mutex);
    if (is_vram && allocation.bytes > memory.free_bytes(*gpu)) return -ENOMEM;
    memory.used_bytes[allocation.gpu] += allocation.bytes;
    arguments.handle = uint64_t{arguments.gpu_id} << 32 | ++memory.last_handle;
    arguments.mmap_offset = 0;
    if (is_pinned) prefer_huge_pages(at<void>(allocation.host_address), allocation.bytes);
    memory.by_handle[arguments.handle] = memory.by_address[allocation.address] = allocation;
    return 0;
}

int free_memory(kfd_ioctl_free_memory_of_gpu_args& arguments) {
    auto& memory = per_process<Memory>();
    const std::lock_guard lock(memory.mutex);
    const auto entry = memory.by_handle.extract(arguments.handle);
    if (!entry) return -EINVAL;
    memory.used_bytes[entry.mapped().gpu] -= entry.mapped().bytes;
    memory.by_address.erase(entry.mapped().address);
    return 0;
}

int available_memory(kfd_ioctl_get_available_memory_args& arguments) {
    const Node* gpu = find_gpu(arguments.gpu_id);
    if (gpu == nullptr) return -EINVAL;
    auto& memory = per_process<Memory>();
    const std::lock_guard lock(memory.mutex);
    arguments.available = memory.free_bytes(*gpu);
    return 0;
}

void prefer_huge_pages(void* address, uint64_t bytes) {
    constexpr uint64_t least_bytes = uint64_t{256} << 20;
    if (bytes >= least_bytes) madvise(address, bytes, MADV_HUGEPAGE);
}

uint64_t allocation_base(uint64_t address) {
    const auto allocation = allocation_at(address);
    return allocation ? allocation->address : 0;
}

char* host_address(uint64_t address) {
    const auto allocation = allocation_at(address);
    return at<char>(allocation ? address - allocation->address + allocation->host_address
                               : address);
}

const Node& home_of(uint64_t address, const Node& gpu) {
    const auto allocation = allocation_at(address);
    return allocation && allocation->gpu != nullptr ? *allocation->gpu : cpu_of(gpu);
}

}  // namespace keel::gpusim
