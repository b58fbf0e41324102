// Room for what the model must remember of every event: memory up to a limit, and then a file.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <trace/scratch_file.hpp>
#include <vector>

namespace keel::analysis {

/// Any thread may call any function.
class BlockStore {
public:
    static constexpr size_t most_block_bytes = 32 << 10;

    struct Place {
        const uint8_t* memory;  ///< null for a block in the file
        uint64_t position;
        size_t bytes;
    };

    BlockStore(std::filesystem::path directory, size_t memory_bytes);

    Place add(std::span<const uint8_t> block);
    /// Valid until this thread's next call. Throws std::runtime_error if the file cannot be read.
    [[nodiscard]] const uint8_t* read(const Place& place) const;

private:
    static constexpr size_t page_bytes = 256 << 10;

    std::optional<Place> add_to_file(std::span<const uint8_t> block);

    std::mutex mutex_;  // for adding
    std::filesystem::path directory_;
    size_t most_pages_;
    std::vector<std::unique_ptr<uint8_t[]>> pages_;
    size_t used_bytes_ = page_bytes;  // of the last page
    std::optional<trace::ScratchFile> file_;
    uint64_t file_bytes_ = 0;
};

}  // namespace keel::analysis
