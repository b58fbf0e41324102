// C++ allocation for a library with its own libstdc++, from memory that it maps itself.
//
// The program's malloc will not do: it may expect no second thread, take a lock of its own around
// fork, or count what is never freed. Nor will the C library's, which reserves 64 MB of address
// space for each thread that calls it. This one takes no lock, so it also works in a forked child
// and in a signal handler.
//
// A small block comes from a region that is never unmapped, and when it is freed it joins the list
// of its size. A large block is a mapping of its own.
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <new>

namespace {

/// Precedes each block.
struct alignas(std::max_align_t) Header {
    size_t bytes;               ///< with this header; 0 if `next` is the header of an outer block
    std::atomic<Header*> next;  ///< in a free list
};

constexpr size_t largest_small_bytes = 32 << 10;
constexpr size_t region_bytes = 128 << 10;

/// Small sizes are the powers of two and the points halfway between them: 32, 48, 64, 96 and so on.
constexpr size_t rounded(size_t bytes) {
    const size_t step = std::max(std::bit_floor(bytes - 1) / 2, sizeof(Header));
    return (bytes + step - 1) / step * step;
}
constexpr size_t list_of(size_t rounded_bytes) {
    const bool is_halfway = (rounded_bytes & (rounded_bytes - 1)) != 0;
    return 2 * std::bit_width(rounded_bytes) + (is_halfway ? 1 : 0);
}

/// A stack of blocks. Its top carries a count of changes, so that a thread which was held up
/// between reading and swapping it cannot mistake a later state for the one that it read.
class FreeList {
public:
    void push(Header* block) {
        uint64_t top = top_.load(std::memory_order_relaxed);
        do block->next.store(block_of(top), std::memory_order_relaxed);
        while (!top_.compare_exchange_weak(top, changed(top, block)));
    }

    Header* pop() {
        uint64_t top = top_;
        while (block_of(top) != nullptr &&
               !top_.compare_exchange_weak(top, changed(top, block_of(top)->next))) {
        }
        return block_of(top);
    }

private:
    // Linux gives out addresses below 2^48 unless it is asked for higher ones.
    static constexpr uint64_t places = (uint64_t{1} << 48) / sizeof(Header);

    static Header* block_of(uint64_t top) {
        return reinterpret_cast<Header*>(top % places * sizeof(Header));
    }
    static uint64_t changed(uint64_t top, Header* block) {
        return (top / places + 1) * places + reinterpret_cast<uintptr_t>(block) / sizeof(Header);
    }

    std::atomic<uint64_t> top_ = 0;
};

/// Its memory follows it.
struct alignas(Header) Region {
    std::atomic<size_t> used_bytes;
};

/// Most libraries allocate less than this at start-up, and so need no system call for it.
struct FirstRegion : Region {
    std::array<Header, 64> memory;
};

constinit FreeList free_lists[list_of(largest_small_bytes) + 1];
constinit FirstRegion first_region{};
constinit std::atomic<Region*> current_region = &first_region;

void* map(size_t bytes) {
    const int program_errno = errno;
    void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    errno = program_errno;
    if (memory == MAP_FAILED) throw std::bad_alloc();
    return memory;
}

void* take_from_region(size_t bytes) {
    for (;;) {
        Region* region = current_region;
        const size_t start = region->used_bytes.fetch_add(bytes);
        const size_t size = region == &first_region ? sizeof first_region : region_bytes;
        if (sizeof(Region) + start + bytes <= size)
            return reinterpret_cast<char*>(region + 1) + start;
        auto* fresh = static_cast<Region*>(map(region_bytes));
        if (!current_region.compare_exchange_strong(region, fresh)) munmap(fresh, region_bytes);
    }
}

void* allocate(size_t wanted_bytes) {
    if (wanted_bytes > PTRDIFF_MAX) throw std::bad_alloc();
    size_t bytes = std::max<size_t>(wanted_bytes, 1) + sizeof(Header);
    void* block = nullptr;
    if (bytes > largest_small_bytes) {
        block = map(bytes);
    } else {
        bytes = rounded(bytes);
        block = free_lists[list_of(bytes)].pop();
        if (block == nullptr) block = take_from_region(bytes);
    }
    auto* header = static_cast<Header*>(block);
    header->bytes = bytes;
    return header + 1;
}

void* allocate_aligned(size_t bytes, size_t alignment) {
    if (bytes > PTRDIFF_MAX) throw std::bad_alloc();
    alignment = std::max(alignment, sizeof(Header));
    auto* outer = static_cast<char*>(allocate(bytes + alignment));
    char* inner = outer + alignment - reinterpret_cast<uintptr_t>(outer) % alignment;
    new (inner - sizeof(Header)) Header{0, reinterpret_cast<Header*>(outer) - 1};
    return inner;
}

void release(void* block) {
    if (block == nullptr) return;
    Header* header = static_cast<Header*>(block) - 1;
    if (header->bytes == 0) header = header->next;
    if (header->bytes > largest_small_bytes)
        munmap(header, header->bytes);
    else
        free_lists[list_of(header->bytes)].push(header);
}

}  // namespace

// libstdc++ builds the other forms on these.
void* operator new(size_t bytes) { return allocate(bytes); }
void* operator new(size_t bytes, std::align_val_t alignment) {
    return allocate_aligned(bytes, static_cast<size_t>(alignment));
}
void operator delete(void* block) noexcept { release(block); }
void operator delete(void* block, size_t /*bytes*/) noexcept { release(block); }
void operator delete(void* block, std::align_val_t /*alignment*/) noexcept { release(block); }
