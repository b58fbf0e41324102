#include "model/block_store.hpp"

namespace keel::analysis {

BlockStore::BlockStore(std::filesystem::path directory, size_t memory_bytes)
    : directory_(std::move(directory)), most_pages_(memory_bytes / page_bytes) {}

uint8_t* BlockStore::start_block() {
    if (page_bytes - used_bytes_ < most_block_bytes) {
        pages_.push_back(std::make_unique_for_overwrite<uint8_t[]>(page_bytes));
        used_bytes_ = 0;
    }
    return &pages_.back()[used_bytes_];
}

BlockStore::Place BlockStore::end_block(size_t bytes) {
    Place place{&pages_.back()[used_bytes_], 0, bytes};
    if (pages_.size() <= most_pages_ || !move_to_file(place)) used_bytes_ += bytes;
    return place;
}

// A report matters most when the disk is full, so then the blocks stay in memory.
bool BlockStore::move_to_file(Place& place) {
    try {
        if (!file_) file_.emplace(directory_);
        file_->append({place.memory, place.bytes});
    } catch (const std::runtime_error&) {
        most_pages_ = SIZE_MAX;
        return false;
    }
    place = {nullptr, file_bytes_, place.bytes};
    file_bytes_ += place.bytes;
    return true;
}

const uint8_t* BlockStore::read(const Place& place) {
    if (place.memory != nullptr) return place.memory;
    read_back_.resize(most_block_bytes);
    file_->read({read_back_.data(), place.bytes}, place.position);
    return read_back_.data();
}

}  // namespace keel::analysis
