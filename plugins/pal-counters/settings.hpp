// The plugin's options, and the GPUs that they apply to.
#pragma once

#include <keel/ext/agents.h>

#include <keel/cpp/plugin.hpp>
#include <optional>
#include <span>

#include "model/launches.hpp"
#include "model/measurement.hpp"

namespace keel::pal {

inline constexpr const char* pass_modes[] = {"rotate", "rerun", nullptr};
inline constexpr const char* numberings[] = {"auto", "gfx7",  "gfx8",  "gfx9-legacy",
                                             "gfx9", "gfx10", "gfx11", nullptr};

inline constexpr keel_option options[] = {
    option("counters", KEEL_OPTION_LIST, "[]",
           "what to count: names or patterns from `keel counters`, NAME[INSTANCE], or "
           "orca:BLOCK:EVENT"),
    option("kernels", KEEL_OPTION_LIST, "[]",
           "patterns of the demangled kernel names to count; all if empty"),
    option("launches", KEEL_OPTION_LIST, "[]",
           "which launches of each kernel to count, from 1: 3, \"10-20\", \"100-\"; all if empty"),
    option("passes", KEEL_OPTION_TEXT, "\"rotate\"",
           "if the counters do not fit at once: rotate them over a kernel's launches, or rerun the "
           "program for each pass",
           pass_modes),
    option("exclusive", KEEL_OPTION_BOOL, "true",
           "keep the program's other kernels off the GPU while one is counted"),
    option("catalogue", KEEL_OPTION_PATH, "\"\"", "a TOML file of further counters and metrics"),
    option("orca_numbering", KEEL_OPTION_TEXT, "\"auto\"",
           "the table that gives ORCA block numbers their meaning", numberings),
};

struct Settings {
    /// Throws std::runtime_error for a bad launch range. Reads no file.
    explicit Settings(Host host);

    [[nodiscard]] Target target(const Chip& chip, const keel_agent* gpu) const;

    std::vector<std::string> counters;
    std::vector<std::string> kernels;
    Launches launches;
    bool rerun;
    bool exclusive;
    std::string catalogue;
    std::string orca_numbering;  ///< empty for each chip's own
};

/// The GPUs that an HSA runtime in this environment would see.
std::vector<const keel_agent*> visible_gpus(Host host);

inline constexpr const char* power_advice = "set a stable power state: amd-smi set -l stable_std";

/// A Radeon stops the clocks of some counters unless its power state is a stable one. For such a
/// GPU this is its state, such as "auto", or "unknown". For any other it is nothing.
std::optional<std::string> unstable_power_state(const Chip& chip, const keel_agent& gpu);

/// Why a GPU of this name gets no counters.
std::string not_in_catalogue(const std::string& gfx_name, const Catalogue& catalogue);

}  // namespace keel::pal
