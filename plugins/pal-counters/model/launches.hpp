// Which launches of a kernel to count.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace keel::pal {

class Launches {
public:
    /// Takes "3", "10-20" and "100-"; none means all. Throws std::runtime_error for anything else.
    explicit Launches(const std::vector<std::string>& ranges);

    /// A kernel's first launch is number 1.
    [[nodiscard]] bool contains(uint64_t launch) const;

private:
    std::vector<std::pair<uint64_t, uint64_t>> ranges_;
};

}  // namespace keel::pal
