// Where each call has the arguments that matter, worked out at compile time from functions.h.
#pragma once

#include <array>
#include <string_view>

#include "calls.h"

namespace keel::mpi {

using Word = keel_mpi_word;

/// The arguments that Keel reads. Each value is the letter that marks it in functions.h.
enum class Arg : char {
    unread = '.',

    // What the call works on.
    communicator = 'm',
    window = 'W',
    file = 'F',
    window_to_free = 'Y',  ///< a pointer to it
    file_to_free = 'Z',    ///< a pointer to it

    // What it makes.
    new_communicator = 'O',
    pending_communicator = 'J',  ///< a new one that is not yet usable
    new_window = 'X',
    new_file = 'G',
    new_session = 'E',

    // Its other side.
    destination = 'd',  ///< or the root
    target = 'e',       ///< a rank in a window
    source = 's',
    tag = 'g',
    receive_source = 'u',  ///< of the receiving half of a call that also sends
    receive_tag = 'h',     ///< of the same

    // The size of its data.
    count = 'c',
    count_per_rank = 'n',
    counts = 'v',  ///< one for each rank
    count_per_part = 'k',
    parts = 'x',
    datatype = 't',
    datatypes = 'w',  ///< one for each rank

    // If this buffer is MPI_IN_PLACE, the three after it give the size instead.
    buffer = 'b',
    in_place_count = 'C',
    in_place_counts = 'V',  ///< this rank's element counts
    in_place_datatype = 'T',

    // Requests and their results.
    new_request = 'r',
    new_receive = 'R',  ///< the new request of a receive
    requests = 'Q',
    request_count = 'N',
    statuses = 'S',  ///< of what was received
    probe_status = 'P',
    poll_flag = 'f',
    completed_index = 'i',
    completed_indices = 'I',
    completed_count = 'o',
};

class Signature {
public:
    constexpr Signature(std::string_view name, std::string_view letters, keel_mpi_role call_role)
        : role(call_role),
          has_wide_counts(name.ends_with("_c")),
          is_persistent(call_role != KEEL_MPI_STARTS_MPI &&
                        (name.ends_with("_init") || name.ends_with("_init_c"))) {
        for (size_t i = 0; i < letters.size(); ++i)
            places_[index_of(static_cast<Arg>(letters[i]))] = static_cast<uint8_t>(i + 1);
    }
    /// From 1; 0 if the call has no such argument.
    [[nodiscard]] constexpr uint8_t place(Arg which) const { return places_[index_of(which)]; }
    [[nodiscard]] constexpr bool has(Arg which) const { return place(which) != 0; }

    [[nodiscard]] constexpr bool is_collective() const { return role >= KEEL_MPI_FOR_ALL; }
    [[nodiscard]] constexpr bool returns_request() const {
        return has(Arg::new_request) || has(Arg::new_receive);
    }

    keel_mpi_role role;
    bool has_wide_counts;
    bool is_persistent;

private:
    static constexpr size_t index_of(Arg which) {
        return which == Arg::unread ? 0 : static_cast<size_t>(which) - 'A' + 1;
    }
    std::array<uint8_t, 'z' - 'A' + 2> places_{};
};

#define KEEL_MPI_SIGNATURE(name, count, letters, role) Signature(#name, letters, KEEL_MPI_##role),
inline constexpr Signature signatures[] = {KEEL_MPI_CALLS(KEEL_MPI_SIGNATURE)};

constexpr bool is_poll(keel_mpi_call call) {
    return signatures[call].has(Arg::poll_flag) || call == KEEL_MPI_Testsome;
}

/// The arguments of one call.
class Arguments {
public:
    Arguments(keel_mpi_call call, Word* words) : signature(signatures[call]), words_(words) {}

    [[nodiscard]] bool has(Arg which) const { return signature.has(which); }
    [[nodiscard]] Word& word(Arg which) const { return words_[signature.place(which) - 1]; }
    [[nodiscard]] int integer(Arg which) const { return static_cast<int>(word(which)); }
    template <class T = void>
    [[nodiscard]] T* pointer(Arg which) const {
        return reinterpret_cast<T*>(word(which));
    }
    [[nodiscard]] int64_t count(Arg which) const {
        return signature.has_wide_counts ? static_cast<int64_t>(word(which)) : integer(which);
    }
    /// One of an array of counts.
    [[nodiscard]] int64_t count(Arg which, int index) const {
        return signature.has_wide_counts ? pointer<int64_t>(which)[index]
                                         : pointer<int>(which)[index];
    }

    const Signature& signature;

private:
    Word* words_;
};

}  // namespace keel::mpi
