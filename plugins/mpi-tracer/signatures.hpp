// Where each call has the arguments that matter, worked out at compile time from calls.h.
#pragma once

#include <array>
#include <string_view>

#include "calls.h"

namespace keel::mpi {

using Word = keel_mpi_word;

class Signature {
public:
    constexpr explicit Signature(std::string_view letters) {
        for (size_t i = 0; i < letters.size(); ++i)
            places_[index_of(letters[i])] = static_cast<uint8_t>(i + 1);
    }
    /// From 1; 0 if the call has no such argument.
    [[nodiscard]] constexpr uint8_t place(char letter) const { return places_[index_of(letter)]; }

private:
    static constexpr size_t index_of(char letter) {
        return letter == '.' ? 0 : static_cast<size_t>(letter) % 64;
    }
    std::array<uint8_t, 64> places_{};
};

#define KEEL_MPI_SIGNATURE(name, count, letters) Signature(letters),
inline constexpr Signature signatures[] = {KEEL_MPI_CALLS(KEEL_MPI_SIGNATURE)};

/// The arguments of one call, by their letters.
class Arguments {
public:
    Arguments(keel_mpi_call call, Word* words) : signature_(signatures[call]), words_(words) {}

    [[nodiscard]] bool has(char letter) const { return signature_.place(letter) != 0; }
    [[nodiscard]] Word& word(char letter) const { return words_[signature_.place(letter) - 1]; }
    [[nodiscard]] int integer(char letter) const { return static_cast<int>(word(letter)); }
    template <class T = void>
    [[nodiscard]] T* pointer(char letter) const {
        return reinterpret_cast<T*>(word(letter));
    }

private:
    const Signature& signature_;
    Word* words_;
};

}  // namespace keel::mpi
