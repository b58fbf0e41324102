// The plugin's events.
#pragma once

#include <keel/keel.hpp>

#include "calls.h"

namespace keel::mpi {

#define KEEL_MPI_NAME(name, count, letters, role) {KEEL_MPI_##name, "MPI_" #name},
inline constexpr keel_enumerator functions[] = {KEEL_MPI_CALLS(KEEL_MPI_NAME){}};

inline constexpr Field function_field = enumeration("function", functions).label();
inline constexpr Field size_field = u64("comm_size").optional();
inline constexpr Field peer_field = u64("peer").optional();
inline constexpr Field tag_field = u64("tag").optional();
inline constexpr Field bytes_field = u64("bytes").in("bytes").optional();
inline constexpr Field result_field = i64("result").at_end();
inline constexpr Field comm_field = u64("comm").optional();
inline constexpr Field sequence_field = u64("sequence").optional();
inline constexpr Field request_field = address("request").optional();

// The peer goes first where it can, so that a call that hangs says whom it waits for.
inline constexpr keel_field early_fields[] = {
    function_field, size_field,           peer_field,
    tag_field,      bytes_field.at_end(), result_field,
    comm_field,     sequence_field,       request_field.at_end()};
inline constexpr keel_field late_fields[] = {
    function_field, size_field, peer_field.at_end(), tag_field.at_end(),    bytes_field.at_end(),
    result_field,   comm_field, sequence_field,      request_field.at_end()};
inline constexpr keel_field two_way_fields[] = {function_field,
                                                size_field,
                                                peer_field,
                                                tag_field,
                                                bytes_field.at_end(),
                                                result_field,
                                                comm_field,
                                                sequence_field,
                                                request_field.at_end(),
                                                u64("source").optional(),
                                                u64("source_tag").optional()};
inline constexpr keel_enumerator call_cases[] = {
    {KEEL_MEANING_COMMUNICATION_SET_UP, "MPI_Init*"},
    {KEEL_MEANING_COMMUNICATION_SET_UP, "MPI_Finalize"},
    {KEEL_MEANING_COMMUNICATION_SET_UP, "MPI_Session_*"},
    {KEEL_MEANING_COMMUNICATION_SET_UP, "MPI_Abort"},
    {}};

constexpr Schema call_with(Fields fields, const char* help) {
    return span("api", fields, help).means(KEEL_MEANING_COMMUNICATION, call_cases).with_stack();
}
// These are declared at the first call, since the names would weigh on every process's trace.
inline constexpr Schema early_call = call_with(early_fields, "An MPI call");
inline constexpr Schema late_call =
    call_with(late_fields, "A wait, or a receive from any source: its result names the peer");
inline constexpr Schema two_way_call = call_with(two_way_fields, "A call that sends and receives");

/// Stands for those three wherever a plugin's events are listed.
inline constexpr keel_enumerator no_functions[] = {{}};
inline constexpr keel_field listed_fields[] = {enumeration("function", no_functions).label(),
                                               size_field,
                                               peer_field,
                                               tag_field,
                                               bytes_field.at_end(),
                                               result_field,
                                               comm_field,
                                               sequence_field,
                                               request_field.at_end()};
inline constexpr Schema listed_call = call_with(listed_fields, "An MPI call");

inline constexpr keel_field request_fields[] = {request_field, comm_field, peer_field, tag_field,
                                                bytes_field};
inline constexpr Schema request_event =
    instant("request", request_fields,
            "The call around it started or completed this request, or received this message");

inline constexpr keel_field polling_fields[] = {u64("polls").at_end()};
/// For polls that are only known to have ended once the thread is somewhere else.
inline constexpr Schema bare_polling_event =
    span("polling", polling_fields, "Polls in quick succession that found nothing")
        .means(KEEL_MEANING_COMMUNICATION)
        .named("MPI polling");
inline constexpr Schema polling_event = bare_polling_event.with_stack();

constexpr uint64_t if_known(int64_t value) {
    return value >= 0 ? static_cast<uint64_t>(value) : KEEL_NONE;
}

}  // namespace keel::mpi
