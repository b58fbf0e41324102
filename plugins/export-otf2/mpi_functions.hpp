// What each MPI function means to OTF2. A schema says only that a call communicates, so the
// function's name in the MPI standard decides.
#pragma once

#include <fnmatch.h>
#include <otf2/otf2.h>

#include <mpi-tracer/layout.hpp>
#include <string>

namespace keel::otf2 {

/// mpi-tracer's numbers for the two predefined communicators.
inline constexpr uint64_t world_id = 1;
inline constexpr uint64_t self_id = 2;

enum class MpiAction : uint8_t {
    none,
    send,
    receive,
    send_and_receive,
    matching_probe,
    receive_probed,
    start_requests,
    complete_requests,
    collective,
    unsupported_transfer,
};

struct MpiFunction {
    /// A shell pattern for the name, without "MPI_", "_init" and "_c".
    const char* pattern = "";
    OTF2_RegionRole role = OTF2_REGION_ROLE_FUNCTION;
    MpiAction action = MpiAction::none;
    OTF2_CollectiveOp operation = 0;
    bool is_nonblocking = false;
    bool is_persistent = false;

    static MpiFunction named(std::string_view full_name);
};

constexpr MpiFunction point_to_point(const char* pattern, MpiAction action) {
    return {pattern, OTF2_REGION_ROLE_POINT2POINT, action};
}
constexpr MpiFunction collective(const char* name, OTF2_RegionRole role,
                                 OTF2_CollectiveOp operation) {
    return {name, role, MpiAction::collective, operation};
}

/// In lower case, and without the "I" of a nonblocking form. The first that matches holds.
inline constexpr MpiFunction mpi_functions[] = {
    point_to_point("send", MpiAction::send),
    point_to_point("[bprs]send", MpiAction::send),
    point_to_point("recv", MpiAction::receive),
    point_to_point("precv", MpiAction::receive),
    point_to_point("sendrecv*", MpiAction::send_and_receive),
    point_to_point("mprobe", MpiAction::matching_probe),
    point_to_point("mrecv", MpiAction::receive_probed),
    point_to_point("probe", MpiAction::none),
    point_to_point("start*", MpiAction::start_requests),
    point_to_point("wait*", MpiAction::complete_requests),
    point_to_point("test*", MpiAction::complete_requests),
    collective("barrier", OTF2_REGION_ROLE_BARRIER, OTF2_COLLECTIVE_OP_BARRIER),
    collective("bcast", OTF2_REGION_ROLE_COLL_ONE2ALL, OTF2_COLLECTIVE_OP_BCAST),
    collective("scatter", OTF2_REGION_ROLE_COLL_ONE2ALL, OTF2_COLLECTIVE_OP_SCATTER),
    collective("scatterv", OTF2_REGION_ROLE_COLL_ONE2ALL, OTF2_COLLECTIVE_OP_SCATTERV),
    collective("gather", OTF2_REGION_ROLE_COLL_ALL2ONE, OTF2_COLLECTIVE_OP_GATHER),
    collective("gatherv", OTF2_REGION_ROLE_COLL_ALL2ONE, OTF2_COLLECTIVE_OP_GATHERV),
    collective("reduce", OTF2_REGION_ROLE_COLL_ALL2ONE, OTF2_COLLECTIVE_OP_REDUCE),
    collective("allgather", OTF2_REGION_ROLE_COLL_ALL2ALL, OTF2_COLLECTIVE_OP_ALLGATHER),
    collective("allgatherv", OTF2_REGION_ROLE_COLL_ALL2ALL, OTF2_COLLECTIVE_OP_ALLGATHERV),
    collective("alltoall", OTF2_REGION_ROLE_COLL_ALL2ALL, OTF2_COLLECTIVE_OP_ALLTOALL),
    collective("alltoallv", OTF2_REGION_ROLE_COLL_ALL2ALL, OTF2_COLLECTIVE_OP_ALLTOALLV),
    collective("alltoallw", OTF2_REGION_ROLE_COLL_ALL2ALL, OTF2_COLLECTIVE_OP_ALLTOALLW),
    collective("allreduce", OTF2_REGION_ROLE_COLL_ALL2ALL, OTF2_COLLECTIVE_OP_ALLREDUCE),
    collective("reduce_scatter", OTF2_REGION_ROLE_COLL_ALL2ALL, OTF2_COLLECTIVE_OP_REDUCE_SCATTER),
    collective("reduce_scatter_block", OTF2_REGION_ROLE_COLL_ALL2ALL,
               OTF2_COLLECTIVE_OP_REDUCE_SCATTER_BLOCK),
    collective("scan", OTF2_REGION_ROLE_COLL_OTHER, OTF2_COLLECTIVE_OP_SCAN),
    collective("exscan", OTF2_REGION_ROLE_COLL_OTHER, OTF2_COLLECTIVE_OP_EXSCAN),
    {"neighbor_*", OTF2_REGION_ROLE_COLL_OTHER, MpiAction::unsupported_transfer},
    {"file_*read*", OTF2_REGION_ROLE_FILE_IO},
    {"file_*write*", OTF2_REGION_ROLE_FILE_IO},
    {"file_*", OTF2_REGION_ROLE_FILE_IO_METADATA},
    {"win_*", OTF2_REGION_ROLE_RMA},
    {"*put", OTF2_REGION_ROLE_RMA, MpiAction::unsupported_transfer},
    {"*get", OTF2_REGION_ROLE_RMA, MpiAction::unsupported_transfer},
    {"*accumulate", OTF2_REGION_ROLE_RMA, MpiAction::unsupported_transfer},
    {"*_and_*", OTF2_REGION_ROLE_RMA, MpiAction::unsupported_transfer},
};

inline MpiFunction MpiFunction::named(std::string_view full_name) {
    constexpr std::string_view prefix = "MPI_";
    if (!full_name.starts_with(prefix)) return {};
    std::string name(full_name.substr(prefix.size()));
    const auto remove_suffix = [&](std::string_view suffix) {
        const bool has_it = name.ends_with(suffix);
        if (has_it) name.resize(name.size() - suffix.size());
        return has_it;
    };
    remove_suffix("_c");
    const bool is_persistent = remove_suffix("_init");
    const bool is_nonblocking = name.starts_with('I');
    if (is_nonblocking) name.erase(0, 1);
    for (MpiFunction function : mpi_functions) {
        if (fnmatch(function.pattern, name.c_str(), FNM_CASEFOLD) != 0) continue;
        function.is_nonblocking = is_nonblocking;
        function.is_persistent = is_persistent;
        return function;
    }
    return {};
}

struct CollectiveBytes {
    uint64_t sent = 0;
    uint64_t received = 0;
};

/// What one rank gave to a collective and got from it. `bytes` is mpi-tracer's field. Where the
/// ranks' blocks can differ, the side that it does not cover is unknown, and stays 0.
inline CollectiveBytes collective_bytes(OTF2_CollectiveOp operation, uint64_t bytes,
                                        uint64_t rank_count, bool is_root) {
    switch (operation) {
        case OTF2_COLLECTIVE_OP_BCAST:
            return {is_root ? bytes : 0, is_root ? 0 : bytes};
        case OTF2_COLLECTIVE_OP_REDUCE:
            return {bytes, is_root ? bytes : 0};
        case OTF2_COLLECTIVE_OP_GATHER:
            return {bytes, is_root ? bytes * rank_count : 0};
        case OTF2_COLLECTIVE_OP_SCATTER:
            return {is_root ? bytes * rank_count : 0, bytes};
        case OTF2_COLLECTIVE_OP_ALLGATHER:
            return {bytes, bytes * rank_count};
        case OTF2_COLLECTIVE_OP_REDUCE_SCATTER_BLOCK:
            return {bytes, rank_count != 0 ? bytes / rank_count : 0};
        case OTF2_COLLECTIVE_OP_GATHERV:
        case OTF2_COLLECTIVE_OP_ALLGATHERV:
        case OTF2_COLLECTIVE_OP_REDUCE_SCATTER:
            return {bytes, 0};
        case OTF2_COLLECTIVE_OP_SCATTERV:
        case OTF2_COLLECTIVE_OP_ALLTOALLV:
        case OTF2_COLLECTIVE_OP_ALLTOALLW:
            return {0, bytes};
        default:
            return {bytes, bytes};
    }
}

}  // namespace keel::otf2
