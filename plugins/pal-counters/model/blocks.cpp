#include "blocks.hpp"

#include <algorithm>
#include <span>

namespace keel::pal {
namespace {

/// Consecutive ORCA numbers of one block.
struct BlockRange {
    std::string_view block;
    uint32_t count = 1;
    /// False for SQ's numbers by shader stage: only compute is counted, so they are one counter.
    bool indexed = true;
};

// clang-format off
constexpr BlockRange gfx7[] = {
    {"CB", 4}, {"CPF"}, {"DB", 4}, {"GRBM"}, {"GRBMSE"}, {"PA"}, {"SC"}, {"SPI"}, {"SQ", 8, false},
    {"SX"}, {"TA", 11}, {"TCA", 2}, {"TCC", 16}, {"TD", 11}, {"TCP", 11}, {"GDS"}, {"VGT"}, {"IA"},
    {"MC"}, {"SRBM"}, {"TCS"}, {"WD"}, {"CPG"}, {"CPC"}};

constexpr BlockRange gfx8[] = {
    {"CB", 4}, {"CPF"}, {"DB", 4}, {"GRBM"}, {"GRBMSE"}, {"PA"}, {"SC"}, {"SPI"}, {"SQ", 8, false},
    {"SX"}, {"TA", 16}, {"TCA", 2}, {"TCC", 16}, {"TD", 16}, {"TCP", 16}, {"GDS"}, {"VGT"}, {"IA"},
    {"MC"}, {"SRBM"}, {"WD"}, {"CPG"}, {"CPC"}};

constexpr BlockRange gfx9_legacy[] = {
    {"CB", 4}, {"CPF", 2}, {"DB", 4}, {"GRBM", 2}, {"GRBMSE"}, {"PA"}, {"SC"}, {"SPI"}, {"SQ", 2},
    {"SQ", 6, false}, {"SQ", 2}, {"SX"}, {"TA", 16}, {"TCA", 2}, {"TCC", 16}, {"TD", 16},
    {"TCP", 16}, {"GDS", 2}, {"VGT"}, {"IA"}, {"MC"}, {"SRBM"}, {"WD"}, {"CPG", 2}, {"CPC", 2}};

constexpr BlockRange gfx9[] = {
    {"CB", 4}, {"CPF"}, {"DB", 4}, {"GRBM"}, {"GRBMSE"}, {"PA"}, {"SC"}, {"SPI"}, {"SQ", 8, false},
    {"SX"}, {"TA", 16}, {"TCA", 2}, {"TCC", 16}, {"TD", 16}, {"TCP", 16}, {"GDS"}, {"VGT"}, {"IA"},
    {"WD"}, {"CPG"}, {"CPC"}, {"ATC"}, {"ATCL2"}, {"MCVML2"}, {"EA", 16}, {"RPB"}, {"RMI", 8}};

constexpr BlockRange gfx10[] = {
    {"CB", 4}, {"CPF"}, {"DB", 4}, {"GRBM"}, {"GRBMSE"}, {"PA"}, {"SC", 2}, {"SPI"},
    {"SQ", 8, false}, {"SX"}, {"TA", 16}, {"TD", 16}, {"TCP", 16}, {"GDS"}, {"CPG"}, {"CPC"},
    {"ATC"}, {"ATCL2"}, {"MCVML2"}, {"EA", 16}, {"RPB"}, {"RMI", 2}, {"GE"}, {"GL1A"}, {"GL1C"},
    {"GL1CG", 4}, {"GL2A", 4}, {"GL2C", 24}, {"CHA"}, {"CHC"}, {"CHCG"}, {"GUS"}, {"GCR"}, {"PH"},
    {"UTCL1"}};

// gfx11 moved the sequencer's counters into each workgroup processor, which took a new number.
constexpr BlockRange gfx11[] = {
    {"CB", 4}, {"CPF"}, {"DB", 4}, {"GRBM"}, {"GRBMSE"}, {"PA"}, {"SC", 2}, {"SPI"},
    {"SQG", 8, false}, {"SX"}, {"TA", 16}, {"TD", 16}, {"TCP", 16}, {"GDS"}, {"CPG"}, {"CPC"},
    {"ATC"}, {"ATCL2"}, {"MCVML2"}, {"EA", 16}, {"RPB"}, {"RMI", 2}, {"GE"}, {"GL1A"}, {"GL1C"},
    {"GL1CG", 4}, {"GL2A", 4}, {"GL2C", 24}, {"CHA"}, {"CHC"}, {"CHCG"}, {"GUS"}, {"GCR"}, {"PH"},
    {"UTCL1"}, {"SQ"}};
// clang-format on

struct Numbering {
    std::string_view name;
    std::span<const BlockRange> ranges;
};

constexpr Numbering numberings[] = {{"gfx7", gfx7}, {"gfx8", gfx8},   {"gfx9-legacy", gfx9_legacy},
                                    {"gfx9", gfx9}, {"gfx10", gfx10}, {"gfx11", gfx11}};

}  // namespace

InstanceRule instance_rule(std::string_view block) {
    for (const char* name : {"TA", "TD", "TCP", "DB", "CB"})
        if (block == name) return InstanceRule::compute_unit;
    for (const char* name : {"TCC", "TCA", "GL2A", "GL2C", "EA"})
        if (block == name) return InstanceRule::single;
    return InstanceRule::all;
}

std::vector<uint32_t> instances_summed(InstanceRule rule, uint32_t index, uint32_t count,
                                       uint32_t cus_per_array) {
    const uint32_t first = rule == InstanceRule::all ? 0 : index;
    const uint32_t step = rule == InstanceRule::all      ? 1
                          : rule == InstanceRule::single ? count
                                                         : cus_per_array;
    std::vector<uint32_t> instances;
    if (first < step)
        for (uint32_t i = first; i < count; i += step) instances.push_back(i);
    return instances;
}

std::vector<OrcaBlock> orca_numbering(std::string_view name) {
    std::vector<OrcaBlock> blocks;
    for (const Numbering& numbering : numberings) {
        if (numbering.name != name) continue;
        for (const BlockRange& range : numbering.ranges)
            for (uint32_t i = 0; i < range.count; ++i)
                blocks.push_back({range.block, range.indexed ? i : 0});
    }
    return blocks;
}

void Reading::add(const Sample& sample) {
    // Subtracting in the register's own width survives one wrap.
    uint64_t count = sample.end - sample.begin;
    if (sample.bits == 32) count = static_cast<uint32_t>(count);
    sum_ += count;
    max_ = std::max(max_, count);
    min_ = std::min(min_, count);
    ++samples_;
}

std::optional<uint64_t> Reading::exact(Summary summary) const {
    if (samples_ == 0 || spoiled_) return std::nullopt;
    if (summary == Summary::max) return max_;
    if (summary == Summary::min) return min_;
    return summary == Summary::sum ? sum_ : sum_ / samples_;
}

std::optional<double> Reading::value(Summary summary) const {
    const std::optional<uint64_t> whole = exact(summary);
    if (!whole) return std::nullopt;
    return summary == Summary::mean ? static_cast<double>(sum_) / samples_
                                    : static_cast<double>(*whole);
}

}  // namespace keel::pal
