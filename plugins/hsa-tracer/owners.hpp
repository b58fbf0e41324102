// Whose memory the two ends of a copy are.
#pragma once

#include "events.hpp"
#include "tracer.hpp"

namespace keel::hsa_tracer {

/// The agent whose memory this is. What the runtime did not allocate is the host's.
inline const keel_hsa_agent* owner_of(uint64_t address) {
    hsa_amd_pointer_info_t info{.size = sizeof info};
    hsa::amd::pointer_info.get(queues->original_api())(reinterpret_cast<void*>(address), &info,
                                                       nullptr, nullptr, nullptr);
    const bool is_hosts =
        info.type == HSA_EXT_POINTER_TYPE_UNKNOWN || info.type == HSA_EXT_POINTER_TYPE_LOCKED;
    return is_hosts ? queues->agent_at(0) : queues->agent(info.agentOwner.handle);
}

inline bool is_gpu(const keel_hsa_agent* agent) { return agent != nullptr && agent->is_gpu != 0; }

inline Direction direction_between(const keel_hsa_agent* source,
                                   const keel_hsa_agent* destination) {
    if (is_gpu(source))
        return is_gpu(destination) ? Direction::device_to_device : Direction::device_to_host;
    return is_gpu(destination) ? Direction::host_to_device : Direction::host_to_host;
}

}  // namespace keel::hsa_tracer
