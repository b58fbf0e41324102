// The "keel.agents/1" service, from C++.
#pragma once

#include <keel/ext/agents.h>

#include <span>
#include <stdexcept>
#include <string>
#include <vector>

namespace keel::base {

struct AgentList {
    std::span<const keel_agent* const> agents;  ///< they live as long as the process
    std::vector<std::string> notes;
};

/// Throws if `topology_dir` is given and holds no topology.
inline AgentList query_agents(const keel_agents& service, uint32_t flags = KEEL_AGENTS_BRIEF,
                              const char* topology_dir = nullptr) {
    AgentList list;
    const keel_agents_request request{
        sizeof(keel_agents_request), flags, topology_dir, [](const char* message, void* user) {
            static_cast<AgentList*>(user)->notes.emplace_back(message);
        }};
    const auto keep = [](uint32_t, const keel_agent* const* agents, size_t count, void* user) {
        static_cast<AgentList*>(user)->agents = {agents, count};
        return 0;
    };
    if (service.query_with(&request, KEEL_AGENT_VERSION_0, keep, sizeof(keel_agent), &list) != 0)
        throw std::runtime_error(list.notes.empty() ? "agent-topology is older than this program"
                                                    : list.notes.back());
    return list;
}

}  // namespace keel::base
