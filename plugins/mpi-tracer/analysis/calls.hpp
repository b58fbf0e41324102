// What the analysis knows of each of MPI's functions.
#pragma once

#include <keel/cpp/analysis.hpp>
#include <optional>
#include <unordered_map>

#include "layout.hpp"
#include "signatures.hpp"

namespace keel::ranks {

using mpi::Layout;

/// One of MPI's functions, and the totals of its calls in one process.
struct Function {
    std::string name;
    const mpi::Signature* signature = nullptr;  ///< null for one that is not in the table
    bool is_poll = false;
    bool is_partitioned = false;
    uint64_t count = 0;
    uint64_t total_ns = 0;
    uint64_t max_ns = 0;
    std::optional<uint64_t> bytes;

    static Function named(std::string_view name) {
#define KEEL_MPI_ENTRY(name, count, letters, role) {"MPI_" #name, KEEL_MPI_##name},
        static const std::unordered_map<std::string_view, keel_mpi_call> known{
            KEEL_MPI_CALLS(KEEL_MPI_ENTRY)};
        const auto found = known.find(name);
        if (found == known.end()) return {std::string(name)};
        const keel_mpi_call call = found->second;
        return {std::string(name), &mpi::signatures[call], mpi::is_poll(call),
                call == KEEL_MPI_Psend_init || call == KEEL_MPI_Precv_init};
    }
    [[nodiscard]] bool has_role(keel_mpi_role role) const {
        return signature != nullptr && signature->role == role;
    }
};

}  // namespace keel::ranks
