// agent-topology: describes the machine in every trace, so that events can name their GPU.
#include <keel/ext/hooks.h>
#include <keel/ext/late_start.h>
#include <unistd.h>

#include <atomic>
#include <base/agent_fields.hpp>
#include <deque>
#include <keel/keel.hpp>
#include <support/slow_steps.hpp>

#include "doctor.hpp"
#include "snapshot.hpp"

namespace keel::topology {
namespace {

using base::agent_numbers;
using base::agent_texts;

constexpr keel_field leading_fields[] = {
    agent("agent"),
    text("label").label(),
    enumeration("type", base::agent_types),
    flags("runtime_visibility", base::runtimes),
    u64("workgroup_max_dim_x").optional(),
    u64("workgroup_max_dim_y").optional(),
    u64("workgroup_max_dim_z").optional(),
    u64("grid_max_dim_x").optional(),
    u64("grid_max_dim_y").optional(),
    u64("grid_max_dim_z").optional(),
};

// Lists keep an agent to one event, and so to one system call, however many links it has.
constexpr keel_field list_fields[] = {
    enumeration("bank_heap_type", base::heap_types).list(),
    u64("bank_size").in("bytes").list(),
    u64("link_node_to").list(),
    enumeration("link_type", base::link_types).list(),
    u64("link_weight").list(),
    u64("link_max_bandwidth").in("MB/s").list(),
    u64("cache_level").list(),
    u64("cache_size").in("KiB").list(),
};

constexpr auto device_fields = [] {
    std::array<keel_field, std::size(leading_fields) + std::size(agent_texts) +
                               std::size(agent_numbers) + std::size(list_fields)>
        fields{};
    auto* next = fields.data();
    for (const keel_field& field : leading_fields) *next++ = field;
    for (const auto& field : agent_texts) *next++ = text(field.name);
    // The capability word stays a number: it holds small integers among its flags.
    for (const auto& field : agent_numbers) *next++ = u64(field.name).in(field.unit).optional();
    for (const keel_field& field : list_fields) *next++ = field;
    return fields;
}();

constexpr keel_enumerator device_cases[] = {
    {KEEL_MEANING_PLAIN, "CPU *"}, {KEEL_MEANING_PLAIN, "hidden *"}, {}};
constexpr Schema device = description("device", device_fields, "A CPU or a GPU of this host")
                              .means(KEEL_MEANING_GPU, device_cases);

/// The values of one event, in the order of device_fields.
class DeviceValues {
public:
    explicit DeviceValues(const Node& node) {
        const keel_agent& record = node.agent;
        values_ = {{.u64 = record.id},
                   {.text = record.label},
                   {.u64 = record.type},
                   {.u64 = record.runtime_visibility}};
        for (const keel_agent_dim3& limit : {record.workgroup_max_dim, record.grid_max_dim})
            for (const uint64_t axis : {limit.x, limit.y, limit.z})
                values_.push_back({.u64 = axis});
        for (const auto& field : agent_texts) values_.push_back({.text = record.*field.member});
        for (const auto& field : agent_numbers) values_.push_back({.u64 = record.*field.member});
        add_list(node.banks, &keel_agent_mem_bank::heap_type);
        add_list(node.banks, &keel_agent_mem_bank::size_in_bytes);
        add_list(node.io_links, &keel_agent_link::node_to);
        add_list(node.io_links, &keel_agent_link::type);
        add_list(node.io_links, &keel_agent_link::weight);
        add_list(node.io_links, &keel_agent_link::max_bandwidth);
        add_list(node.caches, &keel_agent_cache::level);
        add_list(node.caches, &keel_agent_cache::size);
    }

    [[nodiscard]] const keel_value* data() const { return values_.data(); }

private:
    struct List : keel_list {
        std::vector<keel_value> storage;
    };

    template <class Record>
    void add_list(const std::vector<Record>& records, uint64_t Record::* member) {
        List& list = lists_.emplace_back();
        for (const Record& record : records)
            list.storage.push_back({.u64 = record.*member != KEEL_NONE ? record.*member : 0});
        list.count = list.storage.size();
        list.items = list.storage.data();
        values_.push_back({.list = &list});
    }

    std::vector<keel_value> values_;
    std::deque<List> lists_;
};

uint32_t flags_for(std::string_view detail) {
    if (detail == "full") return 0;
    return detail == "links" ? KEEL_AGENTS_NO_CACHES | KEEL_AGENTS_NO_DRM : KEEL_AGENTS_BRIEF;
}

class AgentTopology {
public:
    explicit AgentTopology(Host host)
        : host_(host), slow_(host), flags_(flags_for(host.option("detail").text)) {
        host.service<keel_hooks>(KEEL_HOOKS_SERVICE)->claim_hsa(on_hsa_load, nullptr);
    }

    void trace_opened() {
        described_ = nullptr;
        described_in_ = getpid();
        describe();
    }

private:
    /// A script may record its first event, and only then choose its GPUs and load HIP.
    static void on_hsa_load(void* /*api_table*/) {
        AgentTopology& self = *instance<AgentTopology>;
        self.slow_.run([&self] {
            pin_selection();
            if (self.described_in_ == getpid()) self.describe();
        });
    }

    void describe() {
        const Snapshot& snapshot = take_snapshot(nullptr, flags_);
        const Snapshot* earlier = described_.exchange(&snapshot);
        if (earlier != nullptr && numbers_alike(*earlier, snapshot)) return;
        for (const Node& node : snapshot.machine.nodes)
            keel_instant(Event<device>::handle, DeviceValues(node).data());
        if (snapshot.has_kfd)
            for (const std::string& note : snapshot.notes) host_.note(note);
    }

    static bool numbers_alike(const Snapshot& a, const Snapshot& b) {
        return std::equal(a.agents.begin(), a.agents.end(), b.agents.begin(), b.agents.end(),
                          [](const keel_agent* x, const keel_agent* y) {
                              return std::string_view(x->label) == y->label &&
                                     x->hsa_device == y->hsa_device &&
                                     x->hip_device == y->hip_device &&
                                     x->opencl_device == y->opencl_device;
                          });
    }

    Host host_;
    support::SlowSteps slow_;
    uint32_t flags_;
    std::atomic<const Snapshot*> described_{nullptr};
    std::atomic<pid_t> described_in_{0};  ///< a forked child has no trace until its first event
};

constexpr const char* details[] = {"agents", "links", "full", nullptr};
constexpr keel_option options[] = {
    option("detail", KEEL_OPTION_TEXT, "\"links\"",
           "What a trace holds: the agents and their memory; their links too; or also their "
           "caches and libdrm's product names",
           details),
};

constexpr keel_late_start late_start{sizeof(keel_late_start)};
constexpr keel_service services[] = {{KEEL_AGENTS_SERVICE, &agents_service},
                                     {KEEL_DOCTOR_SERVICE, &doctor_service},
                                     {KEEL_LATE_START_SERVICE, &late_start},
                                     {}};

}  // namespace
}  // namespace keel::topology

KEEL_PLUGIN(keel::describe<keel::topology::AgentTopology>({
    .name = "agent-topology",
    .version = KEEL_VERSION,
    .help = "Describes the CPUs and GPUs, and names each GPU as the program numbers it",
    .prefix = "agent",
    .flags = KEEL_PLUGIN_DEFAULT,
    .options = keel::topology::options,
    .events = keel::events<keel::topology::device>,
    .provides = keel::topology::services,
}))
