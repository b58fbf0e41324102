// MPI's communicators.
//
// A trace has a number for each communicator, and names peers by their ranks in MPI_COMM_WORLD. So
// a communicator's members are the ranks that used it or were named on it, and its group has the
// flag by which OTF2 takes ranks as they are, with no translation.
#pragma once

#include "definitions.hpp"
#include "ranks.hpp"

namespace keel::otf2 {

class Communicators {
public:
    /// A communicator, and a rank as OTF2's records give it for that communicator.
    struct Endpoint {
        OTF2_CommRef communicator;
        uint32_t rank;
    };

    Communicators(const Ranks& ranks, Definitions& definitions)
        : ranks_(ranks), definitions_(definitions) {}

    /// For a call of the process in `slot`. `id` is KEEL_NONE if the communicator was not recorded.
    /// Empty if `world_rank` is no rank of the job.
    std::optional<Endpoint> find(uint32_t slot, uint64_t id, uint64_t world_rank) {
        const uint32_t job_index = ranks_.slots()[slot].job;
        const Ranks::Job& job = ranks_.jobs()[job_index];
        if (world_rank >= job.size) return std::nullopt;
        const auto peer = static_cast<uint32_t>(world_rank);
        // OTF2 allows only one group like MPI_COMM_SELF's.
        const auto [entry, is_new] = known_.try_emplace({id == self_id ? 0 : job_index, id});
        Known& known = entry->second;
        if (is_new) known.communicator = definitions_.add(define(id, job));
        if (id == self_id) return Endpoint{known.communicator, 0};
        if (id == world_id) return Endpoint{known.communicator, peer};
        known.members.insert({slot, job.first_slot + peer});
        return Endpoint{known.communicator, job.first_slot + peer};
    }

    void finish() {
        for (const auto& [key, known] : known_)
            for (const uint32_t slot : known.members)
                definitions_.communicators[known.communicator].members.push_back(slot);
    }

private:
    struct Known {
        OTF2_CommRef communicator = 0;
        std::set<uint32_t> members;  // slots
    };

    Communicator define(uint64_t id, const Ranks::Job& job) {
        Strings& strings = definitions_.strings;
        if (id == self_id)
            return {strings.add("MPI_COMM_SELF"), OTF2_PARADIGM_MPI, OTF2_GROUP_TYPE_COMM_SELF};
        if (id != world_id)
            return {strings.add(id == KEEL_NONE ? "unknown" : "Comm " + std::to_string(id)),
                    OTF2_PARADIGM_MPI, OTF2_GROUP_TYPE_COMM_GROUP, OTF2_GROUP_FLAG_GLOBAL_MEMBERS};
        Communicator world{strings.add("MPI_COMM_WORLD"), OTF2_PARADIGM_MPI};
        for (uint32_t rank = 0; rank < job.size; ++rank)
            world.members.push_back(job.first_slot + rank);
        return world;
    }

    const Ranks& ranks_;
    Definitions& definitions_;
    std::map<std::pair<uint32_t, uint64_t>, Known> known_;  // by job and number
};

}  // namespace keel::otf2
