#include "page/machine.hpp"

#include <fmt/format.h>

#include "model/agent_facts.hpp"

namespace keel::analysis::page {
namespace {

void add_links(Table& machine, std::vector<std::map<uint64_t, std::string>>& links,
               const std::vector<uint64_t>& agents) {
    constexpr size_t most_columns = 64;
    if (std::ranges::all_of(links, [](const auto& each) { return each.empty(); })) return;
    for (size_t target = 0; target < std::min(agents.size(), most_columns); ++target) {
        machine.columns.push_back({fmt::format("to_{}", agents[target]),
                                   "to " + std::get<std::string>(machine.rows[target][0])});
        for (size_t row = 0; row < agents.size(); ++row)
            machine.rows[row].emplace_back(links[row][agents[target]]);
    }
}

std::map<uint64_t, std::string> links_of(const keel_event& event) {
    const keel_list types = list_of(event, "link_type");
    const keel_list targets = list_of(event, "link_node_to");
    const keel_list rates = list_of(event, "link_max_bandwidth");
    std::map<uint64_t, std::string> links;
    for (size_t i = 0; i < std::min({types.count, targets.count, rates.count}); ++i) {
        const char* type = keel_enum_name(
            keel_schema_field(event.schema, keel_schema_find(event.schema, "link_type")),
            types.items[i].u64);
        const uint64_t mb_per_s = rates.items[i].u64;
        links[targets.items[i].u64] =
            (type != nullptr ? type : "link") +
            (mb_per_s != 0 ? fmt::format(" {:g} GB/s", static_cast<double>(mb_per_s) / 1000) : "");
    }
    return links;
}

}  // namespace

Table machine_of(trace::Reader& reader) {
    const keel_trace& view = reader.view();
    Table machine{.key = "machine",
                  .title = "The machine",
                  .columns = {{"agent", "agent"},
                              {"name", "name"},
                              {"cu_count", "cores or CUs", Unit::count},
                              {"memory", "memory", Unit::bytes}}};
    std::vector<uint64_t> agents;
    std::vector<std::map<uint64_t, std::string>> links;
    const auto add_agent = [&](const keel_event& event) {
        const AgentFacts facts(event);
        if (std::ranges::count(agents, facts.agent) != 0) return;
        const auto known = [](uint64_t number) {
            return number != 0 && number != KEEL_NONE ? Cell(number) : Cell();
        };
        agents.push_back(facts.agent);
        links.push_back(links_of(event));
        machine.rows.push_back({std::string(view.agent_name(&view, event.process, facts.agent)),
                                facts.name.empty() ? Cell() : Cell(facts.name),
                                known(facts.compute_units), known(facts.memory_bytes)});
    };
    for (uint32_t index = 0; index < view.process_count && agents.empty(); ++index)
        reader.read_process(index, [&](const keel_event& event) {
            if (describes_hardware(*event.schema)) add_agent(event);
            return event.schema->shape == KEEL_SHAPE_DESCRIPTION;  // those come first
        });
    add_links(machine, links, agents);
    return machine;
}

}  // namespace keel::analysis::page
