// Counters as AMD's PAL library models them: an event, counted in some instances of a block.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace keel::pal {

/// One event in some instances of a block. Instances are numbered within a shader array or an XCC;
/// the GPU reports a sample from each array or XCC.
struct Selection {
    std::string block;
    uint32_t event = 0;
    std::vector<uint32_t> instances;

    bool operator==(const Selection&) const = default;
};

/// What the number after a block's name, as in TA3, picks.
enum class InstanceRule {
    all,           ///< the number is ignored
    compute_unit,  ///< that compute unit of every shader array
    single,        ///< that instance alone
};

InstanceRule instance_rule(std::string_view block);

/// Which of a block's `count` instances, numbered across the GPU, add up to counter `index`.
/// Empty if the GPU has no such instance.
std::vector<uint32_t> instances_summed(InstanceRule rule, uint32_t index, uint32_t count,
                                       uint32_t cus_per_array);

/// What an ORCA block number, as AMD's OpenCL counter calls take it, stands for.
struct OrcaBlock {
    std::string_view block;
    uint32_t index = 0;

    bool operator==(const OrcaBlock&) const = default;
};

/// The numbering of this name, indexed by block number; empty if there is none.
std::vector<OrcaBlock> orca_numbering(std::string_view name);

/// A counter register before and after the work.
struct Sample {
    uint64_t begin = 0;
    uint64_t end = 0;
    unsigned bits = 64;  ///< 32 or 64
};

/// The samples of one Selection.
class Reading {
public:
    enum class Summary { sum, max, min, mean };

    void add(const Sample& sample);
    /// A sample never arrived, so the rest would understate the count.
    void spoil() { spoiled_ = true; }

    /// Whether some sample was more than 0.
    [[nodiscard]] bool has_moved() const { return max_ != 0; }
    /// Empty if not counted. A mean is rounded down.
    [[nodiscard]] std::optional<uint64_t> exact(Summary summary) const;
    [[nodiscard]] std::optional<double> value(Summary summary) const;

private:
    uint64_t sum_ = 0;
    uint64_t max_ = 0;
    uint64_t min_ = UINT64_MAX;
    uint32_t samples_ = 0;
    bool spoiled_ = false;
};

}  // namespace keel::pal
