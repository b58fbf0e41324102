// Room for what the model must remember of every event: memory up to a limit, and then a file.
#pragma once

#include <memory>
#include <optional>
#include <trace/scratch_file.hpp>
#include <vector>

namespace keel::analysis {

class BlockStore {
public:
    static constexpr size_t most_block_bytes = 32 << 10;

    struct Place {
        const uint8_t* memory;  ///< null for a block in the file
        uint64_t position;
        size_t bytes;
    };

    BlockStore(std::filesystem::path directory, size_t memory_bytes);

    /// Room for the next block, and then how much of it was used.
    uint8_t* start_block();
    Place end_block(size_t bytes);
    /// Valid until the next call. Throws std::runtime_error if the file cannot be read.
    const uint8_t* read(const Place& place);

private:
    static constexpr size_t page_bytes = 256 << 10;

    bool move_to_file(Place& place);

    std::filesystem::path directory_;
    size_t most_pages_;
    std::vector<std::unique_ptr<uint8_t[]>> pages_;
    size_t used_bytes_ = page_bytes;  // of the last page
    std::optional<trace::ScratchFile> file_;
    uint64_t file_bytes_ = 0;
    std::vector<uint8_t> read_back_;
};

}  // namespace keel::analysis
