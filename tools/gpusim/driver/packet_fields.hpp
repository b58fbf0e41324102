// Named fields of the GPU's packets and registers, which are made of 32-bit words.
#pragma once

#include <cstdint>

namespace keel::gpusim {

/// `width` bits from `first_bit` on, in the word with the index `word`.
struct PacketField {
    uint32_t word;
    uint32_t first_bit = 0;
    uint32_t width = 32;

    [[nodiscard]] constexpr uint64_t of(const uint32_t* packet) const {
        return packet[word] >> first_bit & ((uint64_t{1} << width) - 1);
    }
    /// For a register, which is one word.
    [[nodiscard]] constexpr uint32_t in(uint32_t value) const {
        return static_cast<uint32_t>(of(&value));
    }
};

/// A 64-bit field: the word with the index `word`, and the next.
struct WideField {
    uint32_t word;

    [[nodiscard]] constexpr uint64_t of(const uint32_t* packet) const {
        return packet[word] | uint64_t{packet[word + 1]} << 32;
    }
};

/// The header of a PM4 packet, which the command processor runs.
namespace pm4 {
inline constexpr PacketField opcode{0, 8, 8}, count{0, 16, 14}, type{0, 30, 2};
inline constexpr uint32_t command_type = 3;

/// `count` is the words after the header, less one.
constexpr uint32_t length_words(const uint32_t* packet) {
    return static_cast<uint32_t>(count.of(packet)) + 2;
}
}  // namespace pm4

}  // namespace keel::gpusim
