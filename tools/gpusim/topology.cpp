#include "topology.hpp"

#include <cinttypes>
#include <cstdio>
#include <memory>
#include <stdexcept>

namespace keel::gpusim {
namespace {

using File = std::unique_ptr<FILE, int (*)(FILE*)>;

File open_file(const std::string& path) { return {fopen(path.c_str(), "re"), fclose}; }

Node read_node(const std::string& folder, uint32_t node_id) {
    Node node{.node_id = node_id, .properties = Properties(folder + "/properties")};
    if (node.properties.empty()) return node;
    const File id = open_file(folder + "/gpu_id");
    if (!id || fscanf(id.get(), "%u", &node.gpu_id) != 1)
        throw std::runtime_error(folder + "/gpu_id is missing or holds no number");
    node.memory = Properties(folder + "/mem_banks/0/properties");
    for (const std::string kind : {"io_links", "p2p_links"})
        for (uint64_t i = 0; i < node.properties.get(kind + "_count"); ++i) {
            Properties link(folder + "/" + kind + "/" + std::to_string(i) + "/properties");
            if (link.empty()) break;
            node.links.push_back(std::move(link));
        }
    return node;
}

}  // namespace

Properties::Properties(const std::string& path) {
    const File file = open_file(path);
    char key[64];
    uint64_t value = 0;
    while (file && fscanf(file.get(), "%63s %" SCNu64, key, &value) == 2) values_[key] = value;
}

uint64_t Properties::get(const std::string& key, uint64_t otherwise) const {
    const auto found = values_.find(key);
    return found != values_.end() ? found->second : otherwise;
}

std::vector<Node> read_topology(const std::string& folder) {
    std::vector<Node> nodes;
    for (uint32_t node_id = 0;; ++node_id) {
        Node node = read_node(folder + "/nodes/" + std::to_string(node_id), node_id);
        if (node.properties.empty()) break;
        nodes.push_back(std::move(node));
    }
    if (nodes.empty())
        throw std::runtime_error(folder + " is not a topology: it has no nodes/0/properties");
    return nodes;
}

}  // namespace keel::gpusim
