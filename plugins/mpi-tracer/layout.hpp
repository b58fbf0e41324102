// For those who read this plugin's events, as any release may have stored them.
#pragma once

#include <keel/cpp/values.hpp>

namespace keel::mpi {

/// A schema's kind and the indices of its fields; -1 for those that it lacks.
struct Layout {
    enum class Kind { other, call, request, polling };

    explicit Layout(const keel_schema& schema)
        : kind(kind_of(schema)),
          comm_size(number_field(schema, "comm_size")),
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

    [[nodiscard]] bool is_call() const { return kind == Kind::call; }
    [[nodiscard]] bool is_request() const { return kind == Kind::request; }

    Kind kind;
    int comm_size;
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

}  // namespace keel::mpi
