#include "runtime.hpp"

#include <algorithm>
#include <base/agents.hpp>
#include <support/earlier_tool.hpp>

namespace keel::hsa_queues {
namespace {

constexpr uint32_t driver_uid_attribute = 0xA112;  // HSA_AMD_AGENT_INFO_DRIVER_UID, from ROCm 5.7

std::vector<uint64_t> copy_of(const ApiTableVersion& table) {
    std::vector<uint64_t> words(table.minor_id / sizeof(uint64_t));
    if (!words.empty()) memcpy(words.data(), &table, words.size() * sizeof(uint64_t));
    return words;
}

}  // namespace

Runtime::Runtime(Host host, const void* live_api) {
    copy_tables(live_api);
    earlier_tool_ = support::tool_with(core().hsa_queue_create_fn, live_api);
    core().hsa_system_get_info_fn(HSA_SYSTEM_INFO_TIMESTAMP_FREQUENCY, &timestamp_hz_);
    const auto add = [](hsa_agent_t handle, void* self) {
        static_cast<Runtime*>(self)->add_agent(handle);
        return HSA_STATUS_SUCCESS;
    };
    core().hsa_iterate_agents_fn(add, this);
    number_as_kfd_does(host);
}

void Runtime::copy_tables(const void* live_api) {
    tables_[0] = copy_of(*static_cast<const ApiTableVersion*>(live_api));
    for (size_t i = 0; i + 1 < tables_.size(); ++i) {
        const ApiTableVersion* table = hsa::table_of(live_api, static_cast<hsa::Table>(i));
        if (table == nullptr) continue;
        tables_[i + 1] = copy_of(*table);
        hsa::slots_of(*static_cast<const ApiTableVersion*>(api()))[i] = tables_[i + 1].data();
    }
}

uint32_t Runtime::agent_info(uint64_t handle, uint32_t attribute) const {
    uint32_t value = 0;  // also for an attribute that this runtime does not know
    core().hsa_agent_get_info_fn({handle}, static_cast<hsa_agent_info_t>(attribute), &value);
    return value;
}

void Runtime::add_agent(hsa_agent_t handle) {
    Agent& agent = agents_.emplace_back();
    agent.size = sizeof(keel_hsa_agent);
    agent.handle = handle.handle;
    agent.node_id = agent_info(agent.handle, HSA_AMD_AGENT_INFO_DRIVER_NODE_ID);
    agent.is_gpu = agent_info(agent.handle, HSA_AGENT_INFO_DEVICE) == HSA_DEVICE_TYPE_GPU;
    core().hsa_agent_get_info_fn(handle, HSA_AGENT_INFO_NAME, agent.name_text);
    agent.name = agent.name_text;
}

// The runtime leaves out the GPUs that it may not open, and numbers the rest without gaps. So its
// number for a GPU is at most KFD's. CPUs come first, and have the same numbers in both.
void Runtime::number_as_kfd_does(Host host) {
    const auto nodes = base::query_agents(*host.service<keel_agents>(KEEL_AGENTS_SERVICE)).agents;
    for (Agent& agent : agents_) {
        if (agent.is_gpu == 0) continue;
        const uint32_t gpu_id = agent_info(agent.handle, driver_uid_attribute);
        const uint32_t domain = agent_info(agent.handle, HSA_AMD_AGENT_INFO_DOMAIN);
        const uint32_t location = agent_info(agent.handle, HSA_AMD_AGENT_INFO_BDFID);
        const auto match = std::ranges::find_if(nodes, [&](const keel_agent* node) {
            if (node->node_id < agent.node_id) return false;
            if (gpu_id != 0) return node->gpu_id == gpu_id;
            return node->location_id == location &&
                   (node->domain == domain || node->domain == KEEL_NONE);
        });
        agent.node_id = match != nodes.end() ? (*match)->node_id : KEEL_HSA_UNKNOWN_NODE;
    }
}

const keel_hsa_agent* Runtime::agent(uint64_t handle) const {
    const auto found = std::ranges::find(agents_, handle, &Agent::handle);
    return found != agents_.end() ? &*found : nullptr;
}

const keel_hsa_agent* Runtime::agent_at(uint32_t index) const {
    return index < agents_.size() ? &agents_[index] : nullptr;
}

}  // namespace keel::hsa_queues
