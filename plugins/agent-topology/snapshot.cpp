#include "snapshot.hpp"

#include <fcntl.h>

#include <atomic>
#include <base/agent_fields.hpp>
#include <cerrno>
#include <cstring>
#include <memory>
#include <stdexcept>

#include "files.hpp"

namespace keel::topology {

Node::Node(uint64_t node_id) {
    for (const auto& number : base::agent_numbers) agent.*number.member = KEEL_NONE;
    agent.workgroup_max_dim = agent.grid_max_dim = {KEEL_NONE, KEEL_NONE, KEEL_NONE};
    agent.size = sizeof(keel_agent);
    agent.id = agent.node_id = node_id;
}

void Notes::add(uint64_t node_id, const std::string& text) {
    for (Note& note : notes_) {
        if (note.text != text) continue;
        if (note.nodes.back() != node_id) note.nodes.push_back(node_id);
        return;
    }
    notes_.push_back({text, {node_id}});
}

std::vector<std::string> Notes::lines() const {
    std::vector<std::string> lines;
    for (const auto& [text, nodes] : notes_) {
        std::string line = nodes.size() > 1 ? "nodes " : "node ";
        for (size_t first = 0, last = 0; first < nodes.size(); first = ++last) {
            while (last + 1 < nodes.size() && nodes[last + 1] == nodes[last] + 1) ++last;
            line += (first > 0 ? ", " : "") + std::to_string(nodes[first]);
            if (last > first) line += "-" + std::to_string(nodes[last]);
        }
        lines.push_back(nodes.empty() ? text : line + ": " + text);
    }
    return lines;
}

namespace {

// Both only grow and take no lock, so a fork at any moment leaves the child a usable copy.
constinit std::atomic<const Snapshot*> newest{nullptr};
constinit std::atomic<const Selection*> pinned{nullptr};

std::string generation_of(const std::string& root) {
    return read_file(root + "/generation_id").text;
}

/// Reads again if the topology changed meanwhile, as it does when a GPU is repartitioned.
void read_steady_tree(const std::string& root, Snapshot& snapshot) {
    constexpr int max_attempts = 3;
    for (int attempt = 0; attempt < max_attempts; ++attempt) {
        snapshot.machine = read_kfd_tree(root, snapshot.flags);
        const std::string after = generation_of(root);
        if (after == snapshot.generation) return;
        snapshot.generation = after;
    }
    snapshot.machine.notes.add("the topology kept changing while it was read");
}

/// A container that was given only some GPUs still sees all of them in sysfs.
void find_unusable_gpus(Machine& machine) {
    for (Node& node : machine.nodes) {
        // O_PATH does not reach the driver, so it wakes no sleeping GPU.
        if (!node.has_gpu() || open_error(node.render_path(), O_PATH) != ENOENT) continue;
        node.usable = false;
        machine.notes.add(node.agent.node_id, "no render node in /dev/dri, so no runtime sees it");
    }
}

void read_this_host(Snapshot& snapshot) {
    // Asked first because the first exception of a process costs more than all the rest here.
    snapshot.has_kfd = !list_numbered(system_topology + std::string("/nodes")).numbers.empty();
    if (snapshot.has_kfd) {
        read_steady_tree(system_topology, snapshot);
        find_unusable_gpus(snapshot.machine);
        if ((snapshot.flags & KEEL_AGENTS_NO_DRM) == 0) ask_libdrm(snapshot.machine);
    } else {
        snapshot.machine = read_host_cpus(snapshot.flags);
        snapshot.machine.notes.add(std::string("no AMD GPU driver: ") + system_topology +
                                   " cannot be read, so only the CPUs are listed");
    }
    const std::string model = host_cpu_model();
    for (Node& node : snapshot.machine.nodes)
        if (!node.has_gpu()) node.name = node.product_name = model;
}

void rank_nodes(Machine& machine) {
    uint64_t cpus = 0;
    uint64_t gpus = 0;
    for (Node& node : machine.nodes) {
        node.agent.logical_node_id = cpus + gpus;
        node.agent.logical_node_type_id = node.agent.type == KEEL_AGENT_CPU ? cpus++ : gpus++;
    }
}

const keel_agent* finish_record(Node& node) {
    keel_agent& agent = node.agent;
    agent.label = node.label.c_str();
    agent.name = node.name.c_str();
    agent.vendor_name = node.has_gpu() ? "AMD" : "CPU";
    agent.product_name = node.product_name.c_str();
    agent.model_name = node.model_name.c_str();
    agent.uuid = node.uuid.c_str();
    agent.mem_banks = node.banks.data();
    agent.mem_banks_count = node.banks.size();
    agent.caches = node.caches.data();
    agent.caches_count = node.caches.size();
    agent.io_links = node.io_links.data();
    agent.io_links_count = node.io_links.size();
    agent.p2p_links = node.p2p_links.data();
    agent.p2p_links_count = node.p2p_links.size();
    return &agent;
}

bool answers(const Snapshot& kept, const Snapshot& wanted) {
    return kept.of_this_host && wanted.of_this_host && (kept.flags & ~wanted.flags) == 0 &&
           kept.generation == wanted.generation && kept.selection == wanted.selection;
}

int query_with(const keel_agents_request* request, uint32_t version, keel_agents_callback callback,
               size_t agent_size, void* user) {
    if (version != KEEL_AGENT_VERSION_0 || callback == nullptr || request == nullptr)
        return KEEL_AGENTS_INVALID_ARGUMENT;
    if (agent_size > sizeof(keel_agent) || request->size < sizeof(keel_agents_request))
        return KEEL_AGENTS_INCOMPATIBLE_ABI;
    const auto note = [&](const char* message) {
        if (request->note != nullptr) request->note(message, user);
    };
    const Snapshot* snapshot = nullptr;
    const int program_errno = errno;
    try {
        snapshot = &take_snapshot(request->topology_dir, request->flags);
    } catch (const std::exception& error) {
        note(error.what());
    }
    errno = program_errno;
    if (snapshot == nullptr) return KEEL_AGENTS_UNREADABLE;
    for (const std::string& line : snapshot->notes) note(line.c_str());
    return callback(version, snapshot->agents.data(), snapshot->agents.size(), user);
}

int query(uint32_t version, keel_agents_callback callback, size_t agent_size, void* user) {
    const keel_agents_request everything{sizeof(keel_agents_request)};
    return query_with(&everything, version, callback, agent_size, user);
}

}  // namespace

const Snapshot& take_snapshot(const char* folder, uint32_t flags) {
    auto snapshot = std::make_unique<Snapshot>();
    const Selection* fixed = pinned.load();
    snapshot->of_this_host = folder == nullptr;
    snapshot->flags = flags;
    snapshot->selection = fixed != nullptr ? *fixed : Selection::of_this_process();
    snapshot->generation = generation_of(folder != nullptr ? folder : system_topology);
    for (const Snapshot* kept = newest.load(); kept != nullptr; kept = kept->older)
        if (answers(*kept, *snapshot)) return *kept;

    if (folder == nullptr)
        read_this_host(*snapshot);
    else
        read_steady_tree(folder, *snapshot);
    Machine& machine = snapshot->machine;
    rank_nodes(machine);
    apply_selection(snapshot->selection, machine);
    for (Node& node : machine.nodes) snapshot->agents.push_back(finish_record(node));
    snapshot->notes = machine.notes.lines();

    while (!newest.compare_exchange_weak(snapshot->older, snapshot.get())) {
    }
    return *snapshot.release();
}

void pin_selection() {
    // An earlier one stays allocated, since another thread may be copying it.
    pinned.store(new Selection(Selection::of_this_process()));
}

constinit const keel_agents agents_service{sizeof(keel_agents), query, query_with};

}  // namespace keel::topology
