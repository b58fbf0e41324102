// One process's statistics, from either of the two places where the plugin keeps them.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace keel::statistics {

struct SavedRow {
    std::string kind;
    std::string name;
    uint64_t code = 0;      ///< an address, or 0
    uint64_t first_ns = 0;  ///< after the process's statistics.file event
    uint64_t count = 0;
    uint64_t total_ns = 0;
    uint64_t min_ns = UINT64_MAX;
    uint64_t max_ns = 0;
    std::map<uint32_t, uint64_t> buckets;  ///< how many durations fell in each
};

struct SavedStatistics {
    enum class State { whole, absent, short_of_room, damaged };

    State state = State::absent;
    uint64_t untimed = 0;
    std::vector<SavedRow> rows;  ///< those that could be read, whatever the state

    [[nodiscard]] uint64_t events() const;
};

/// As saved_file.hpp describes it.
SavedStatistics parse_statistics_file(const std::string& text);
/// As saved_memory.hpp describes it. With `may_be_changing`, the blocks were copied
/// while the process may have been counting, so their records need not agree with each other.
SavedStatistics parse_statistics_memory(const std::vector<std::string>& blocks,
                                        bool may_be_changing);

}  // namespace keel::statistics
