// Packs measurements into passes: sets of events that the blocks can count at one time.
#pragma once

#include "measurement.hpp"

namespace keel::pal {

using Pass = std::vector<Measurement>;

/// The fewest passes that keep each measurement's inputs together. An event that measurements
/// share takes one register. The search is exact unless it runs out of its fixed number of steps;
/// then it allows one more pass. The same arguments always give the same passes.
std::vector<Pass> pack(const std::vector<Measurement>& measurements, const Chip& chip);

struct Refusal {
    std::string request;
    std::string cause;

    [[nodiscard]] std::string message() const { return "cannot count " + request + ": " + cause; }
};

struct Plan {
    std::vector<Pass> passes;
    std::vector<Refusal> refusals;  ///< the requests that this target cannot serve
};

/// Resolves and packs. A request with a `*` is a pattern over the chip's names.
Plan make_plan(const std::vector<std::string>& requests, const Target& target);

}  // namespace keel::pal
