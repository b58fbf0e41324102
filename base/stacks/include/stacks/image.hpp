// A program or library as the loader has mapped it.
#pragma once

#include <optional>
#include <stacks/memory.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace keel::stacks {

struct AddressRange {
    uint64_t begin = 0;
    uint64_t end = 0;

    [[nodiscard]] bool holds(uint64_t address, uint64_t bytes = 1) const {
        return address >= begin && address <= end && bytes <= end - address;
    }
};

class Image {
public:
    /// Reads the headers that are mapped at `address`. Nothing if they are not those of ELF.
    static std::optional<Image> at(const Memory& memory, uint64_t address);

    /// Where the function or variable lies that it exports under this name; else an empty range.
    [[nodiscard]] AddressRange symbol(const Memory& memory, std::string_view name) const;
    [[nodiscard]] bool is_readable(uint64_t address, uint64_t bytes) const;

    uint64_t bias = 0;          ///< what was added to the file's addresses
    uint64_t unwind_index = 0;  ///< the address of .eh_frame_hdr, or 0
    std::string build_id;       ///< raw bytes
    uint64_t build_id_address = 0;

private:
    void read_notes(const Memory& memory, AddressRange notes, uint64_t alignment);
    void read_dynamic(const Memory& memory, AddressRange entries, uint64_t lowest_address);
    [[nodiscard]] AddressRange symbol_if_named(const Memory& memory, uint32_t index,
                                               std::string_view name) const;

    std::vector<AddressRange> readable_;
    uint64_t symbols_ = 0;
    uint64_t names_ = 0;
    uint64_t gnu_hash_ = 0;
    uint64_t hash_ = 0;
};

}  // namespace keel::stacks
