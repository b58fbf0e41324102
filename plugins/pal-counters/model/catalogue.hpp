// What each chip can count. catalogue.toml holds ours and shows the format.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace keel::pal {

struct Block {
    uint32_t registers = 0;  ///< events that one instance counts at a time
    uint32_t instances = 1;  ///< in one shader array or XCC
    uint32_t max_event = 0;
};

/// A hardware event, or a metric derived from some if `formula` is not empty.
struct Definition {
    std::string description;
    std::string unit;
    std::string block;
    uint32_t event = 0;
    std::string formula;
};

struct Chip {
    std::string name;
    std::string family;
    std::string orca_numbering;
    std::map<std::string, Block> blocks;
    std::map<std::string, Definition> counters;  ///< only those that work on this chip
};

struct Catalogue {
    std::vector<Chip> chips;

    /// The chip with the longest name that starts `gfx_name`, as gfx11 starts gfx1100; or null.
    [[nodiscard]] const Chip* find(const std::string& gfx_name) const;
    /// "gfx90a, gfx942, ..."
    [[nodiscard]] std::string chip_names() const;
};

/// Ours, with the file at `user_path` laid over it unless that is empty. Throws
/// std::runtime_error, naming the file and line, if the file is wrong.
Catalogue load_catalogue(const std::string& user_path = {});
/// The same from the two texts; `user_path` is only for messages.
Catalogue parse_catalogue(std::string_view ours, std::string_view users,
                          const std::string& user_path);

}  // namespace keel::pal
