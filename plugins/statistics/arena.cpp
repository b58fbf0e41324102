#include "arena.hpp"

#include <sys/mman.h>

#include <support/own_stack.hpp>

namespace keel::statistics {
namespace {

/// What Keel puts before a lasting block, which with it should fill whole pages.
constexpr uint64_t header_bytes = 64;

/// 4 KiB, and then twice as much with every second block, so that at most a third is unused.
uint64_t size_of_block(uint32_t index) {
    constexpr uint64_t page_bytes = 4096;
    constexpr uint32_t most_doublings = 11;
    return (page_bytes << std::min(index / 2, most_doublings)) - header_bytes;
}

void* start_record(char* place, saved::Head head) {
    // The report can step over the record by its head, so no other byte of it may come first.
    reinterpret_cast<Word*>(place)->store(std::bit_cast<uint64_t>(head));
    return place;
}

}  // namespace

void* Arena::claim(saved::Head head) {
    const uint32_t count = block_count_;
    if (count == 0) return nullptr;
    Block& block = blocks_[count - 1];
    const uint64_t bytes = head.cells * saved::cell_bytes;
    const uint64_t offset = block.used_bytes.fetch_add(bytes);
    return offset + bytes <= block.bytes ? start_record(block.memory + offset, head) : nullptr;
}

Summary* Arena::summary(const keel_process_service& process) {
    if (block_count_ == 0 && !exhausted_) grow(process, 0);
    return block_count_ != 0 ? reinterpret_cast<Summary*>(blocks_[0].memory) : nullptr;
}

void Arena::grow(const keel_process_service& process, uint32_t count) {
    support::on_own_stack(process, [&] {
        // Before the lock, because a trace that opens comes here for the first block.
        if (count == 0) process.open_trace();
        const std::lock_guard lock(growing_);
        if (block_count_ == count) add_block(process);
    });
}

void Arena::add_block(const keel_process_service& process) {
    const uint32_t index = block_count_;
    const uint64_t bytes = size_of_block(index);
    auto* first = reinterpret_cast<Summary*>(blocks_[0].memory);
    void* memory = MAP_FAILED;
    bool lasts = false;
    if (index < most_blocks) {
        // Once one block is missing, later ones would take room and not make the totals whole.
        if (first == nullptr || first->spilled == 0)
            lasts = (memory = process.lasting_memory(saved::memory_name, bytes)) != nullptr;
        if (!lasts)
            memory =
                mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    }
    if (!lasts && first != nullptr) first->spilled = 1;
    if (memory == MAP_FAILED) {
        exhausted_ = true;
        return;
    }

    Block& block = blocks_[index];
    block.memory = static_cast<char*>(memory);
    block.bytes = bytes;
    if (first == nullptr) {
        const auto head = saved::Head::of(saved::RecordType::summary, sizeof(Summary));
        first = static_cast<Summary*>(start_record(block.memory, head));
        first->spilled = lasts ? 0 : 1;
        block.used_bytes = head.cells * saved::cell_bytes;
    }
    if (lasts) first->blocks = index + 1;
    block_count_ = index + 1;
}

}  // namespace keel::statistics
