// From what the user asked for to the hardware events behind it, and from their readings back.
#pragma once

#include <span>

#include "blocks.hpp"
#include "catalogue.hpp"
#include "formula.hpp"

namespace keel::pal {

/// The size of one GPU. The defaults serve to check a request where no GPU is at hand.
struct Geometry {
    uint32_t cus = 16;
    uint32_t simds = 64;
    uint32_t engines = 1;
    uint32_t xccs = 1;
    uint32_t arrays = 1;
    uint32_t cus_per_array = 16;
    uint32_t wave_size = 64;
};

struct Target {
    const Chip* chip = nullptr;
    Geometry geometry = {};
    std::string orca_numbering = {};  ///< empty for the chip's own
};

/// A requested counter or metric, with every name in its formula replaced.
struct Measurement {
    struct Step {
        Term::Kind kind = Term::Kind::number;  ///< `name` stands for an input
        double number = 0;
        size_t input = 0;
        Reading::Summary summary = Reading::Summary::sum;
    };

    std::string name;
    std::string description;
    std::string unit;
    std::vector<Selection> inputs;
    std::vector<Step> steps;  ///< postfix

    /// Whether the value is a plain count, which `count` gives without rounding.
    [[nodiscard]] bool is_count() const;
    /// `readings` follow `inputs`. Empty if one of them was not counted, or a divisor is 0.
    [[nodiscard]] std::optional<double> value(std::span<const Reading> readings) const;
    [[nodiscard]] std::optional<uint64_t> count(std::span<const Reading> readings) const;
};

/// Takes NAME, NAME[INSTANCE] or orca:BLOCK:EVENT. Throws std::runtime_error if the target does
/// not have it, or cannot count its inputs at one time.
Measurement resolve(const std::string& request, const Target& target);

/// Whether formulas know `name` as a figure of the GPU, like CU_NUM.
bool is_constant(std::string_view name);

}  // namespace keel::pal
