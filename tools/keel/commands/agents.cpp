// keel agents: the machine's CPUs and GPUs, and the links between them.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <analysis/table.hpp>
#include <base/agent_fields.hpp>
#include <base/agents.hpp>
#include <nlohmann/json.hpp>
#include <set>

#include "../command.hpp"
#include "../services.hpp"

namespace keel::cli {
namespace {

using analysis::Cell;
using analysis::Table;
using analysis::Unit;
using Agents = std::span<const keel_agent* const>;
using Json = nlohmann::ordered_json;

const char* name_of(const keel_enumerator* names, uint64_t value) {
    while (names->name != nullptr && names->value != value) ++names;
    return names->name;
}

Json number_json(uint64_t number) { return number != KEEL_NONE ? Json(number) : Json(); }

/// An enum or a set of flags keeps its number, and gets its names in a second key.
template <class Record, size_t N>
void add_numbers(Json& object, const Record& record, const base::Number<Record> (&numbers)[N]) {
    for (const auto& number : numbers) {
        const uint64_t value = record.*number.member;
        const std::string key = number.name;
        object[key] = number_json(value);
        if (number.role == KEEL_ROLE_ENUM) {
            const char* name = name_of(number.names, value);
            object[key + "_name"] = name != nullptr ? Json(name) : Json();
        } else if (number.role == KEEL_ROLE_FLAGS) {
            Json& names = object[key + "_names"] = value != KEEL_NONE ? Json::array() : Json();
            for (const keel_enumerator* bit = number.names; bit->name != nullptr; ++bit)
                if (value != KEEL_NONE && (value & bit->value) != 0) names.push_back(bit->name);
        }
    }
}

template <class Record, size_t N>
void add_records(Json& object, const std::string& key, const Record* records, uint64_t count,
                 const base::Number<Record> (&numbers)[N]) {
    object[key + "_count"] = count;
    Json& list = object[key] = Json::array();
    for (const Record& record : std::span(records, count))
        add_numbers(list.emplace_back(), record, numbers);
}

Json dim3_json(const keel_agent_dim3& dim) {
    return dim.x != KEEL_NONE ? Json{{"x", dim.x}, {"y", dim.y}, {"z", dim.z}} : Json();
}

Json agent_json(const keel_agent& agent) {
    Json object = {
        {"size", agent.size}, {"id", agent.id}, {"type", name_of(base::agent_types, agent.type)}};
    for (const auto& [name, member] : base::agent_texts)
        object[name] = *(agent.*member) != '\0' ? Json(agent.*member) : Json();
    for (const keel_enumerator* runtime = base::runtimes; runtime->name != nullptr; ++runtime)
        object["runtime_visibility"][runtime->name] =
            (agent.runtime_visibility & runtime->value) != 0;
    add_numbers(object, agent, base::agent_numbers);
    object["workgroup_max_dim"] = dim3_json(agent.workgroup_max_dim);
    object["grid_max_dim"] = dim3_json(agent.grid_max_dim);
    add_records(object, "mem_banks", agent.mem_banks, agent.mem_banks_count, base::bank_numbers);
    add_records(object, "caches", agent.caches, agent.caches_count, base::cache_numbers);
    add_records(object, "io_links", agent.io_links, agent.io_links_count, base::link_numbers);
    add_records(object, "p2p_links", agent.p2p_links, agent.p2p_links_count, base::link_numbers);
    return object;
}

Cell cell(uint64_t number) { return number != KEEL_NONE ? Cell(number) : Cell(); }
Cell cell(const char* text) { return *text != '\0' ? Cell(std::string(text)) : Cell(); }

uint64_t memory_bytes(const keel_agent& agent) {
    if (agent.type == KEEL_AGENT_GPU) return agent.local_mem_size;
    uint64_t total = 0;
    for (const keel_agent_mem_bank& bank : std::span(agent.mem_banks, agent.mem_banks_count))
        if (bank.size_in_bytes != KEEL_NONE) total += bank.size_in_bytes;
    return total != 0 ? total : KEEL_NONE;
}

std::string title_of(const keel_agent& agent) {
    const std::string_view product = agent.product_name;
    return product.empty() || product == agent.name ? agent.name
                                                    : fmt::format("{} ({})", agent.name, product);
}

Table agent_table(Agents agents, bool has_gpus) {
    Table table{"agents",
                "Agents",
                {{"node", "Node", Unit::count},
                 {"type", "Type"},
                 {"name", "Name", Unit::name},
                 {"cus", has_gpus ? "Cores/CUs" : "Cores", Unit::count},
                 {"memory", "Memory", Unit::bytes}}};
    if (has_gpus) {
        table.columns.insert(table.columns.end(), {{"mhz", "MHz", Unit::count},
                                                   {"hsa", "HSA", Unit::count},
                                                   {"hip", "HIP", Unit::count},
                                                   {"opencl", "OpenCL", Unit::count},
                                                   {"pci", "PCI"},
                                                   {"uuid", "UUID"}});
        table.footer = "HSA, HIP, OpenCL: the GPU's number in that runtime, if it is visible there";
    }
    for (const keel_agent* agent : agents) {
        const bool is_gpu = agent->type == KEEL_AGENT_GPU;
        table.rows.push_back(
            {agent->node_id, cell(name_of(base::agent_types, agent->type)),
             cell(title_of(*agent).c_str()), cell(agent->cu_count), cell(memory_bytes(*agent)),
             cell(is_gpu ? agent->max_engine_clk_fcompute : agent->max_engine_clk_ccompute),
             cell(agent->hsa_device), cell(agent->hip_device), cell(agent->opencl_device),
             is_gpu && agent->location_id != KEEL_NONE
                 ? Cell(base::pci_address(agent->domain, agent->location_id))
                 : Cell(),
             cell(agent->uuid)});
        table.rows.back().resize(table.columns.size());
    }
    return table;
}

/// One letter a type keeps the matrix of a machine with dozens of partitions on a screen.
std::string link_text(const keel_agent_link& link, std::set<std::string>& legend) {
    const char* known = link.type != 0 ? name_of(base::link_types, link.type) : nullptr;
    const std::string name = known != nullptr ? known : "unknown type";
    const char letter = known != nullptr ? name.front() : '?';
    legend.insert(fmt::format("{} {}", letter, name));
    return letter + (link.weight != KEEL_NONE ? std::to_string(link.weight) : "");
}

Table link_matrix(Agents agents) {
    Table table{"links", "Links, from row to column", {{"from", "Node"}}};
    std::set<std::string> legend;
    for (const keel_agent* from : agents) {
        table.columns.push_back({"to", std::to_string(from->node_id)});
        auto& row = table.rows.emplace_back();
        row.emplace_back(
            fmt::format("{} {}", name_of(base::agent_types, from->type), from->node_id));
        for (const keel_agent* to : agents) {
            Cell& link_cell = row.emplace_back(from == to ? Cell(".") : Cell());
            for (const keel_agent_link& link : std::span(from->p2p_links, from->p2p_links_count))
                if (link.node_to == to->node_id) link_cell = link_text(link, legend) + "*";
            for (const keel_agent_link& link : std::span(from->io_links, from->io_links_count))
                if (link.node_to == to->node_id) link_cell = link_text(link, legend);
        }
    }
    if (legend.empty()) table.rows.clear();
    table.footer = fmt::format("{}; then the weight, lower for nearer; * through another node",
                               fmt::join(legend, ", "));
    return table;
}

void print_text(Agents agents) {
    bool has_gpus = false;
    for (const keel_agent* agent : agents) has_gpus |= agent->gpu_id != 0;
    const size_t width = analysis::terminal_width(STDOUT_FILENO);
    fmt::print("{}", analysis::format_table(agent_table(agents, has_gpus), width));
    if (const Table links = link_matrix(agents); !links.rows.empty())
        fmt::print("\n{}", analysis::format_table(links, width));
}

struct AgentsOptions {
    bool json = false;
    std::string topology;
};

int list_agents(const AgentsOptions& options) {
    const auto* service = static_cast<const keel_agents*>(find_service(KEEL_AGENTS_SERVICE).table);
    base::AgentList list;
    try {
        list = base::query_agents(*service, 0,
                                  options.topology.empty() ? nullptr : options.topology.c_str());
    } catch (const std::runtime_error& error) {
        throw UsageError(error.what());
    }
    if (options.json) {
        Json all = Json::array();
        for (const keel_agent* agent : list.agents) all.push_back(agent_json(*agent));
        fmt::print("{}\n", all.dump(2, ' ', false, Json::error_handler_t::replace));
    } else {
        print_text(list.agents);
    }
    std::fflush(stdout);
    for (const std::string& note : list.notes)
        fmt::print(stderr, "keel: note: {}\n", analysis::printable(note));
    return 0;
}

}  // namespace

void add_agents(Command& keel) {
    const auto options = std::make_shared<AgentsOptions>();
    Command command =
        keel.subcommand("agents", "List the CPUs and GPUs, and the links between them");
    command.flag("--json", options->json, "Print every field of every agent, as a JSON list");
    command.option("--topology", "DIR", options->topology,
                   "Read a copy of a machine's KFD topology: the folder that holds nodes/");
    command.action([options] { return list_agents(*options); });
}

}  // namespace keel::cli
