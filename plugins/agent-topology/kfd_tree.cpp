// The kernel's topology tree: nodes/N/{gpu_id,name,properties} and a numbered folder for each
// bank, cache and link.
#include <algorithm>
#include <base/agent_fields.hpp>
#include <cerrno>
#include <cinttypes>
#include <cstring>
#include <span>
#include <stdexcept>

#include "files.hpp"
#include "machine.hpp"

namespace keel::topology {
namespace {

using base::Number;

/// The "key decimal" lines of a file. Unknown keys are ignored, as kernels keep adding them.
class Properties {
public:
    explicit Properties(std::string_view text) {
        while (!text.empty()) {
            std::string_view line = trim(take_until(text, '\n'));
            const std::string_view key = take_until(line, ' ');
            lines_.emplace_back(key, trim(line));
        }
    }

    [[nodiscard]] uint64_t operator[](std::string_view key) const {
        const std::string_view* value = find(key);
        return value != nullptr ? parse_number(*value) : KEEL_NONE;
    }

    /// Sets every number of `record`, and notes those that are there but are no numbers.
    template <class Record, size_t N>
    void fill(Record& record, const Number<Record> (&numbers)[N], uint64_t node_id,
              Notes& notes) const {
        for (const Number<Record>& number : numbers) {
            record.*number.member = (*this)[number.name];
            if (record.*number.member == KEEL_NONE && find(number.name) != nullptr)
                notes.add(node_id, std::string(number.name) + " is not a 64-bit decimal number");
        }
    }

private:
    [[nodiscard]] const std::string_view* find(std::string_view key) const {
        for (const auto& [name, value] : lines_)
            if (name == key) return &value;
        return nullptr;
    }

    std::vector<std::pair<std::string_view, std::string_view>> lines_;
};

uint64_t quotient(uint64_t a, uint64_t b) {
    return a != KEEL_NONE && is_set(b) ? a / b : KEEL_NONE;
}

uint64_t product(uint64_t a, uint64_t b) {
    uint64_t result = 0;
    return a == KEEL_NONE || b == KEEL_NONE || __builtin_mul_overflow(a, b, &result) ? KEEL_NONE
                                                                                     : result;
}

/// Kernels before 5.15 have no gfx_target_version. These are the compute chips of their time.
const char* gfx_name_of_device(uint64_t device_id) {
    constexpr struct {
        uint64_t first, last;
        const char* name;
    } chips[] = {{0x6860, 0x687f, "gfx900"},
                 {0x66a0, 0x66af, "gfx906"},
                 {0x7388, 0x7390, "gfx908"},
                 {0x7408, 0x7410, "gfx90a"}};
    for (const auto& chip : chips)
        if (device_id >= chip.first && device_id <= chip.last) return chip.name;
    return "";
}

std::string gfx_name(uint64_t version) {
    char text[32];
    std::snprintf(text, sizeof text, "gfx%" PRIu64 "%" PRIx64 "%" PRIx64, version / 10000 % 100,
                  version / 100 % 100, version % 100);
    return text;
}

std::string uuid_text(uint64_t unique_id) {
    char text[32];
    std::snprintf(text, sizeof text, "GPU-%016" PRIx64, unique_id);
    return text;
}

/// The key of this name has been 0 for years, so it counts only if there are no banks.
uint64_t local_memory(const Node& node) {
    uint64_t total = 0;
    for (const keel_agent_mem_bank& bank : node.banks)
        if ((bank.heap_type == base::heap_public || bank.heap_type == base::heap_private) &&
            (bank.size_in_bytes == KEEL_NONE ||
             __builtin_add_overflow(total, bank.size_in_bytes, &total)))
            return KEEL_NONE;
    if (!node.banks.empty()) return total;
    return is_set(node.agent.local_mem_size) ? node.agent.local_mem_size : KEEL_NONE;
}

void derive_gpu_fields(Node& node, uint64_t unique_id, Notes& notes) {
    keel_agent& agent = node.agent;
    agent.cu_count = quotient(agent.simd_count, agent.simd_per_cu);
    agent.max_waves_per_cu = product(agent.simd_per_cu, agent.max_waves_per_simd);
    agent.num_shader_banks = quotient(agent.array_count, agent.simd_arrays_per_engine);
    agent.cu_per_engine = quotient(agent.cu_count, agent.num_shader_banks);
    agent.local_mem_size = local_memory(node);
    if (!is_set(agent.num_xcc)) agent.num_xcc = 1;

    // The kernel does not report these: the HSA runtime fixes them for every chip.
    constexpr uint32_t max_items = 1024;
    agent.workgroup_max_size = max_items;
    agent.workgroup_max_dim = {max_items, max_items, max_items};
    agent.grid_max_size = UINT32_MAX;
    agent.grid_max_dim = {INT32_MAX, UINT16_MAX, UINT16_MAX};

    if (is_set(unique_id)) node.uuid = uuid_text(unique_id);
    if (is_set(agent.gfx_target_version)) {
        node.name = gfx_name(agent.gfx_target_version);
    } else {
        node.name = gfx_name_of_device(agent.device_id);
        notes.add(agent.node_id, node.name.empty()
                                     ? "no gfx_target_version, so the name is not known"
                                     : "no gfx_target_version; named by the PCI device id");
    }
}

class NodeReader {
public:
    NodeReader(const std::string& root, uint64_t node_id, Notes& notes)
        : folder_(root + "/nodes/" + std::to_string(node_id) + "/"), id_(node_id), notes_(notes) {}

    std::optional<Node> read(uint32_t flags) {
        const File file = read_file(folder_ + "properties");
        const File gpu_id = read_file(folder_ + "gpu_id");
        if (file.error == EPERM || gpu_id.error == EPERM)
            return leave_out("denied to this process, as a container's or a job's limits do");
        if (file.error != 0)
            return leave_out(std::string("cannot read properties: ") + std::strerror(file.error));

        const Properties properties(file.text);
        Node node(id_);
        keel_agent& agent = node.agent;
        properties.fill(agent, base::agent_numbers, id_, notes_);
        agent.node_id = id_;
        const bool has_cpu = is_set(agent.cpu_cores_count);
        if (!has_cpu && !node.has_gpu()) return leave_out("neither CPU cores nor SIMDs");
        agent.type = has_cpu ? KEEL_AGENT_CPU : KEEL_AGENT_GPU;
        agent.gpu_id = node.has_gpu() ? parse_number(trim(gpu_id.text)) : 0;
        if (agent.gpu_id == KEEL_NONE) notes_.add(id_, "no readable gpu_id");

        node.banks = read_all("mem_banks", properties, base::bank_numbers);
        if ((flags & KEEL_AGENTS_NO_CACHES) == 0)
            node.caches = read_all("caches", properties, base::cache_numbers);
        if ((flags & KEEL_AGENTS_NO_LINKS) == 0) {
            node.io_links = read_all("io_links", properties, base::link_numbers);
            node.p2p_links = read_all("p2p_links", properties, base::link_numbers);
        }
        if (node.has_gpu()) {
            node.model_name = trim(read_file(folder_ + "name").text);
            derive_gpu_fields(node, properties["unique_id"], notes_);
        } else {
            agent.cu_count = agent.cpu_cores_count;
        }
        return node;
    }

private:
    std::nullopt_t leave_out(const std::string& cause) {
        notes_.add(id_, "left out: " + cause);
        return std::nullopt;
    }

    template <class Record, size_t N>
    std::vector<Record> read_all(const std::string& kind, const Properties& of_node,
                                 const Number<Record> (&numbers)[N]) {
        std::vector<Record> records;
        for (const uint64_t index : list_numbered(folder_ + kind).numbers) {
            const File file =
                read_file(folder_ + kind + "/" + std::to_string(index) + "/properties");
            if (!trim(file.text).empty())
                Properties(file.text).fill(records.emplace_back(), numbers, id_, notes_);
        }
        const uint64_t declared = of_node[kind + "_count"];
        if (declared != KEEL_NONE && records.size() < declared)
            notes_.add(id_, kind + ": " + std::to_string(declared) + " declared, " +
                                std::to_string(records.size()) + " present");
        return records;
    }

    std::string folder_;
    uint64_t id_;
    Notes& notes_;
};

}  // namespace

Machine read_kfd_tree(const std::string& root, uint32_t flags) {
    const Listing listing = list_numbered(root + "/nodes");
    if (listing.error != 0)
        throw std::runtime_error(root + " is no KFD topology: cannot read its nodes/ folder: " +
                                 std::strerror(listing.error));
    if (listing.numbers.empty())
        throw std::runtime_error(root + " is no KFD topology: its nodes/ folder holds no node");

    Machine machine;
    uint64_t expected = 0;  // the kernel numbers its nodes from 0, without gaps
    for (const uint64_t id : listing.numbers) {
        if (id == expected + 1) machine.notes.add(expected, "missing from the tree");
        if (id > expected + 1)
            machine.notes.add("nodes " + std::to_string(expected) + "-" + std::to_string(id - 1) +
                              ": missing from the tree");
        expected = id + 1;
        if (std::optional<Node> node = NodeReader(root, id, machine.notes).read(flags))
            machine.nodes.push_back(std::move(*node));
    }
    return machine;
}

}  // namespace keel::topology
