// Where each call has the arguments that matter, worked out at compile time from functions.h.
#pragma once

#include <array>
#include <string_view>

#include "calls.h"

namespace keel::mpi {

using Word = keel_mpi_word;

class Signature {
public:
    constexpr Signature(std::string_view name, std::string_view letters, keel_mpi_role call_role)
        : role(call_role),
          has_wide_counts(name.ends_with("_c")),
          is_persistent(call_role != KEEL_MPI_STARTS_MPI &&
                        (name.ends_with("_init") || name.ends_with("_init_c"))) {
        for (size_t i = 0; i < letters.size(); ++i)
            places_[index_of(letters[i])] = static_cast<uint8_t>(i + 1);
    }
    /// From 1; 0 if the call has no such argument.
    [[nodiscard]] constexpr uint8_t place(char letter) const { return places_[index_of(letter)]; }
    [[nodiscard]] constexpr bool has(char letter) const { return place(letter) != 0; }

    [[nodiscard]] constexpr bool is_collective() const { return role >= KEEL_MPI_FOR_ALL; }
    [[nodiscard]] constexpr bool returns_request() const { return has('r') || has('R'); }

    keel_mpi_role role;
    bool has_wide_counts;
    bool is_persistent;

private:
    static constexpr size_t index_of(char letter) {
        return letter == '.' ? 0 : static_cast<size_t>(letter) - 'A' + 1;
    }
    std::array<uint8_t, 'z' - 'A' + 2> places_{};
};

#define KEEL_MPI_SIGNATURE(name, count, letters, role) Signature(#name, letters, KEEL_MPI_##role),
inline constexpr Signature signatures[] = {KEEL_MPI_CALLS(KEEL_MPI_SIGNATURE)};

constexpr bool is_poll(keel_mpi_call call) {
    return signatures[call].has('f') || call == KEEL_MPI_Testsome;
}

/// The arguments of one call, by their letters.
class Arguments {
public:
    Arguments(keel_mpi_call call, Word* words) : signature(signatures[call]), words_(words) {}

    [[nodiscard]] bool has(char letter) const { return signature.has(letter); }
    [[nodiscard]] Word& word(char letter) const { return words_[signature.place(letter) - 1]; }
    [[nodiscard]] int integer(char letter) const { return static_cast<int>(word(letter)); }
    template <class T = void>
    [[nodiscard]] T* pointer(char letter) const {
        return reinterpret_cast<T*>(word(letter));
    }
    [[nodiscard]] int64_t count(char letter) const {
        return signature.has_wide_counts ? static_cast<int64_t>(word(letter)) : integer(letter);
    }
    /// One of an array of counts.
    [[nodiscard]] int64_t count(char letter, int index) const {
        return signature.has_wide_counts ? pointer<int64_t>(letter)[index]
                                         : pointer<int>(letter)[index];
    }

    const Signature& signature;

private:
    Word* words_;
};

}  // namespace keel::mpi
