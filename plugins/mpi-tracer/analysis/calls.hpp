// The mpi-tracer plugin's events, as any release may have stored them.
#pragma once

#include <keel/cpp/analysis.hpp>
#include <optional>
#include <unordered_map>

#include "signatures.hpp"

namespace keel::ranks {

/// A schema's kind and the indices of its fields; -1 for those that it lacks.
struct Layout {
    enum class Kind { other, call, request, polling };

    explicit Layout(const keel_schema& schema)
        : kind(kind_of(schema)),
          size(number_field(schema, "comm_size")),
          peer(number_field(schema, "peer")),
          tag(number_field(schema, "tag")),
          bytes(number_field(schema, "bytes")),
          result(number_field(schema, "result")),
          comm(number_field(schema, "comm")),
          sequence(number_field(schema, "sequence")),
          request(number_field(schema, "request")),
          source(number_field(schema, "source")),
          source_tag(number_field(schema, "source_tag")) {}

    static Kind kind_of(const keel_schema& schema) {
        const std::string_view name = schema.kind;
        if (name == "mpi.request") return Kind::request;
        if (schema.shape != KEEL_SHAPE_SPAN) return Kind::other;
        return name == "mpi.api" ? Kind::call : name == "mpi.polling" ? Kind::polling : Kind::other;
    }

    Kind kind;
    int size;
    int peer;
    int tag;
    int bytes;
    int result;
    int comm;
    int sequence;
    int request;
    int source;
    int source_tag;
};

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
