// A machine's nodes while they are being read, and the steps that fill them in.
#pragma once

#include <keel/ext/agents.h>

#include <optional>
#include <string>
#include <vector>

namespace keel::topology {

inline constexpr const char* system_topology = "/sys/class/kfd/kfd/topology";

inline bool is_set(uint64_t number) { return number != 0 && number != KEEL_NONE; }

/// Owns what its record points to. The pointers are set last, when the node no longer moves.
struct Node {
    /// Every number starts as KEEL_NONE.
    explicit Node(uint64_t node_id);

    [[nodiscard]] bool has_gpu() const { return is_set(agent.simd_count); }
    [[nodiscard]] std::string render_path() const {
        return "/dev/dri/renderD" + std::to_string(agent.drm_render_minor);
    }

    keel_agent agent{};
    bool usable = true;  ///< false for a GPU that the HSA runtime drops before it numbers the rest
    std::string label, name, product_name, model_name, uuid;
    std::vector<keel_agent_mem_bank> banks;
    std::vector<keel_agent_cache> caches;
    std::vector<keel_agent_link> io_links, p2p_links;
};

/// What is wrong with a tree. A fault that many nodes share is told once.
class Notes {
public:
    void add(const std::string& text) { notes_.push_back({text, {}}); }
    /// Nodes must come in ascending order.
    void add(uint64_t node_id, const std::string& text);
    /// "nodes 2-5, 7: text"
    [[nodiscard]] std::vector<std::string> lines() const;

private:
    struct Note {
        std::string text;
        std::vector<uint64_t> nodes;
    };
    std::vector<Note> notes_;
};

struct Machine {
    std::vector<Node> nodes;
    Notes notes;
};

/// What decides which GPUs a program sees, and how it numbers them.
struct Selection {
    /// From the environment, and from which runtimes are loaded.
    static Selection of_this_process();
    bool operator==(const Selection&) const = default;

    std::optional<std::string> rocr, hip, cuda, ordinal;
    uint64_t keel_agent::* numbering = &keel_agent::hsa_device;
};

/// Throws if `root` has no "nodes". `flags` are keel_agents_flags.
Machine read_kfd_tree(const std::string& root, uint32_t flags);
/// One node for each NUMA node with CPUs, as KFD would have them.
Machine read_host_cpus(uint32_t flags);
std::string host_cpu_model();
/// Sets each node's visibility, device numbers and label.
void apply_selection(const Selection& selection, Machine& machine);
/// Sets product_name and family_id where libdrm and the GPU's render node can be had.
void ask_libdrm(Machine& machine);

}  // namespace keel::topology
