#include "model/block_store.hpp"

#include <algorithm>
#include <utility>

namespace keel::analysis {

BlockStore::BlockStore(std::filesystem::path directory, size_t memory_bytes)
    : directory_(std::move(directory)), most_pages_(memory_bytes / page_bytes) {}

BlockStore::Place BlockStore::add(std::span<const uint8_t> block) {
    const std::lock_guard lock(mutex_);
    if (page_bytes - used_bytes_ <= block.size()) {
        if (pages_.size() >= most_pages_)
            if (const std::optional<Place> place = add_to_file(block)) return *place;
        pages_.push_back(std::make_unique_for_overwrite<uint8_t[]>(page_bytes));
        used_bytes_ = 0;
    }
    uint8_t* memory = &pages_.back()[std::exchange(used_bytes_, used_bytes_ + block.size())];
    std::ranges::copy(block, memory);
    return {memory, 0, block.size()};
}

// A report matters most when the disk is full, so then the blocks stay in memory.
std::optional<BlockStore::Place> BlockStore::add_to_file(std::span<const uint8_t> block) {
    try {
        if (!file_) file_.emplace(directory_);
        file_->append(block);
    } catch (const std::runtime_error&) {
        most_pages_ = SIZE_MAX;
        return {};
    }
    return Place{nullptr, std::exchange(file_bytes_, file_bytes_ + block.size()), block.size()};
}

const uint8_t* BlockStore::read(const Place& place) const {
    if (place.memory != nullptr) return place.memory;
    thread_local std::vector<uint8_t> read_back(most_block_bytes);
    file_->read({read_back.data(), place.bytes}, place.position);
    return read_back.data();
}

}  // namespace keel::analysis
