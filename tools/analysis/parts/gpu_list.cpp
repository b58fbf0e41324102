// The GPUs that the run could use, of any vendor. A machine with none gets no table.
#include "model/agent_facts.hpp"
#include "parts/part.hpp"

namespace keel::parts::gpu_list {
namespace {

using namespace column;

constexpr keel_column columns[] = {
    name("host", "Host"),
    key("node_id", "Node", KEEL_UNIT_COUNT).hidden_if_zero(),
    list("label", "Seen as"),  // ranks often number one GPU differently
    most("name", "Name", KEEL_UNIT_TEXT),
    most("cu_count", "CUs", KEEL_UNIT_COUNT),
    most("local_mem_size", "Memory", KEEL_UNIT_BYTES),
    most("pci_address", "PCI", KEEL_UNIT_TEXT).hidden_if_zero(),
    most("uuid", nullptr, KEEL_UNIT_TEXT),
    key("identity").unseen()};
constexpr keel_table tables[] = {table({"gpus", "GPUs", columns, "host", 890})};

class GpuList {
public:
    static uint32_t wants(const keel_schema& schema) {
        return analysis::describes_hardware(schema) ? KEEL_WANT_EVENTS : 0;
    }

    explicit GpuList(Analysis analysis) : analysis_(analysis) {}

    /// A later description of an agent replaces an earlier one.
    void on_event(const keel_event& event, const keel_moment& moment) {
        const analysis::AgentFacts facts(event);
        gpus_.erase(facts.agent);
        if (moment.meaning == KEEL_MEANING_GPU) gpus_.emplace(facts.agent, facts);
    }

    void end_process() const {
        const auto known = [](uint64_t number) {
            return number != KEEL_NONE ? Cell(number) : Cell();
        };
        for (const auto& [agent, gpu] : gpus_) {
            const std::string identity = gpu.node != KEEL_NONE ? ""
                                         : !gpu.uuid.empty()   ? gpu.uuid
                                                               : std::to_string(agent);
            analysis_.add_row(
                "gpus",
                {analysis_.process().host, known(gpu.node), gpu.label,
                 unless_empty(gpu.name.c_str()), known(gpu.compute_units), known(gpu.memory_bytes),
                 unless_empty(gpu.pci_address.c_str()), unless_empty(gpu.uuid.c_str()), identity});
        }
    }

private:
    Analysis analysis_;
    std::map<uint64_t, analysis::AgentFacts> gpus_;
};

}  // namespace
}  // namespace keel::parts::gpu_list

KEEL_PART_OF_REPORT(gpu_list, GpuList, 0)
