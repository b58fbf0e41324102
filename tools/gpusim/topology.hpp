// The machine that a topology folder describes.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace keel::gpusim {

/// The numbers in one "properties" file.
class Properties {
public:
    Properties() = default;
    explicit Properties(const std::string& path);

    [[nodiscard]] bool empty() const { return values_.empty(); }
    [[nodiscard]] uint64_t get(const std::string& key, uint64_t otherwise = 0) const;

private:
    std::map<std::string, uint64_t> values_;
};

struct Node {
    uint32_t node_id = 0;
    uint32_t gpu_id = 0;  ///< 0 for a CPU
    Properties properties;
    Properties memory;              ///< its first bank
    std::vector<Properties> links;  ///< direct ones first
};

/// Indexed by node_id. Throws std::runtime_error if no runtime could start on the folder.
std::vector<Node> read_topology(const std::string& folder);

}  // namespace keel::gpusim
