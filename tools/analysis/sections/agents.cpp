// The GPUs that the run could use. A machine with none gets no table.
#include <analysis/section.hpp>
#include <map>
#include <set>
#include <base/agent_fields.hpp>

#include "fields.hpp"

namespace keel::analysis {
namespace {

class Agents : public Section {
public:
    explicit Agents(const keel_trace& trace) : trace_(trace) {}

    bool wants(uint32_t /*type*/, const keel_schema& schema) override {
        return std::string_view(schema.kind) == "agent.device";
    }

    /// A later description of an agent replaces an earlier one.
    void add(const keel_event& event) override {
        const auto number = [&](const char* name) { return number_of(event, name, KEEL_NONE); };
        const auto cell = [&](const char* name) {
            return number(name) != KEEL_NONE ? Cell(number(name)) : Cell();
        };
        const auto text = [&](const char* name) {
            const char* value = text_of(event, name);
            return value != nullptr && *value != '\0' ? Cell(value) : Cell();
        };
        const uint64_t node = number("node_id");
        in_process_.erase(node);
        if (number("hsa_device") == KEEL_NONE) return;
        in_process_[node] = {
            event.name,
            {trace_.process(&trace_, event.process)->host, node, Cell(), text("name"),
             cell("cu_count"), cell("local_mem_size"),
             base::pci_address(number("domain"), number("location_id")), text("uuid")}};
    }

    void end_process(uint32_t /*process*/, uint64_t /*end_ns*/) override {
        for (auto& [node, described] : in_process_) {
            if (!described.label.starts_with("GPU ")) continue;  // hidden from this program
            Gpu& gpu = gpus_[{std::get<std::string>(described.row[0]), node}];
            gpu.row = std::move(described.row);
            gpu.labels.insert(described.label);
        }
        in_process_.clear();
    }

    void finish(Results& results) override {
        Table table{"gpus",
                    "GPUs",
                    {{"host", "Host", Unit::name},
                     {"node_id", "Node", Unit::count},
                     {"label", "Seen as", Unit::name},
                     {"name", "Name"},
                     {"cu_count", "CUs", Unit::count},
                     {"local_mem_size", "Memory", Unit::bytes},
                     {"pci_address", "PCI"},
                     {"uuid", ""}}};
        table.rank = 900;
        for (auto& [place, gpu] : gpus_) {
            // The ranks of a job often number one GPU differently.
            std::string labels;
            for (const std::string& label : gpu.labels)
                labels += (labels.empty() ? "" : ", ") + label;
            gpu.row[2] = labels;
            table.rows.push_back(std::move(gpu.row));
        }
        results.tables.push_back(std::move(table));
    }

private:
    struct Described {
        std::string label;
        std::vector<Cell> row;
    };
    struct Gpu {
        std::set<std::string> labels;
        std::vector<Cell> row;
    };

    const keel_trace& trace_;
    std::map<uint64_t, Described> in_process_;              // by node
    std::map<std::pair<std::string, uint64_t>, Gpu> gpus_;  // by host and node
};

}  // namespace

std::unique_ptr<Section> make_agents(const keel_trace& trace) {
    return std::make_unique<Agents>(trace);
}

}  // namespace keel::analysis
