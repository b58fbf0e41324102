// The self-test's GPU code. Its kernels end at once, so their code object is small enough to write
// here, and the test needs no compiler that knows the GPU, when Keel is built or when it runs.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace keel::self_test {

inline constexpr std::array kernel_names{"keel_self_test_even", "keel_self_test_odd"};
inline constexpr uint32_t workgroup_items = 256;

struct Chip {
    std::string_view name;
    uint32_t elf_flags;  ///< the machine's number, and "any" for each feature that it has
    int generation;      ///< 9 for gfx942, 11 for gfx1100
    uint32_t user_sgprs;

    [[nodiscard]] uint32_t wave_items() const { return generation == 9 ? 64 : 32; }
};

std::span<const Chip> known_chips();
/// Null if there is no code for it.
const Chip* find_chip(std::string_view name);

/// In version 4, which every runtime from ROCm 5 on loads.
std::vector<char> code_object_for(const Chip& chip);

}  // namespace keel::self_test
