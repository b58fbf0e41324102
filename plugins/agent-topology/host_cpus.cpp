// The CPUs of a host that has no KFD, from the kernel's NUMA files.
#include <unistd.h>

#include <base/agent_fields.hpp>

#include "files.hpp"
#include "machine.hpp"

namespace keel::topology {
namespace {

constexpr const char* numa_root = "/sys/devices/system/node";

/// What follows "key :" on its line.
std::string_view value_after(std::string_view text, std::string_view key) {
    const size_t at = text.find(key);
    if (at == std::string_view::npos) return {};
    text.remove_prefix(at);
    take_until(text, ':');
    return trim(take_until(text, '\n'));
}

/// The length of a list such as "0-3,8,10-11".
uint64_t count_cpus(std::string_view list) {
    uint64_t count = 0;
    while (!list.empty()) {
        std::string_view range = take_until(list, ',');
        const uint64_t first = parse_number(take_until(range, '-'));
        count += range.empty() ? 1 : parse_number(range) - first + 1;
    }
    return count;
}

Node cpu_node(uint64_t id, uint64_t cores, uint64_t first_core, uint64_t memory_bytes) {
    Node node(id);
    node.agent.type = KEEL_AGENT_CPU;
    node.agent.gpu_id = node.agent.simd_count = 0;
    node.agent.cpu_cores_count = node.agent.cu_count = cores;
    node.agent.cpu_core_id_base = first_core;
    node.banks = {{base::heap_system, 0, KEEL_NONE, KEEL_NONE, memory_bytes}};
    return node;
}

/// The kernel's distances, which KFD too gives as the weights of links between CPUs.
std::vector<keel_agent_link> links_of(uint64_t from, std::string_view distances,
                                      const std::vector<uint64_t>& numa_nodes) {
    std::vector<keel_agent_link> links;
    for (const uint64_t to : numa_nodes) {
        const uint64_t weight = parse_number(take_until(distances, ' '));
        if (to != from) links.push_back({.node_from = from, .node_to = to, .weight = weight});
    }
    return links;
}

}  // namespace

std::string host_cpu_model() {
    // Only the first CPU's entry: the whole file takes milliseconds on a large host, and the
    // sockets of one machine hold one model.
    return std::string(value_after(read_file("/proc/cpuinfo").text, "model name"));
}

Machine read_host_cpus(uint32_t flags) {
    Machine machine;
    const std::vector<uint64_t> numa_nodes = list_numbered(numa_root, "node").numbers;
    for (const uint64_t id : numa_nodes) {
        const std::string folder = numa_root + ("/node" + std::to_string(id));
        const std::string cpus(trim(read_file(folder + "/cpulist").text));
        if (cpus.empty()) continue;
        const File memory = read_file(folder + "/meminfo");
        std::string_view total = value_after(memory.text, "MemTotal");
        const uint64_t kib = parse_number(take_until(total, ' '));
        Node& node = machine.nodes.emplace_back(
            cpu_node(id, count_cpus(cpus), parse_number(cpus.substr(0, cpus.find_first_of(",-"))),
                     kib == KEEL_NONE ? KEEL_NONE : kib * 1024));
        if ((flags & KEEL_AGENTS_NO_LINKS) == 0 && numa_nodes.size() > 1)
            node.io_links = links_of(id, trim(read_file(folder + "/distance").text), numa_nodes);
    }
    if (machine.nodes.empty()) {  // a kernel without NUMA, or a sandbox without sysfs
        const auto limit = [](int name) { return static_cast<uint64_t>(sysconf(name)); };
        machine.nodes.push_back(cpu_node(0, limit(_SC_NPROCESSORS_ONLN), 0,
                                         limit(_SC_PHYS_PAGES) * limit(_SC_PAGESIZE)));
    }
    return machine;
}

}  // namespace keel::topology
