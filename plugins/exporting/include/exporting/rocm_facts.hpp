// What rocprofv3 writes of a kernel or a copy, but Keel keeps in other events: the HIP call behind
// it, and facts of its code and its GPU. A first pass gathers them, in any order.
#pragma once

#include <algorithm>
#include <array>
#include <exporting/activity.hpp>
#include <keel/cpp/trace.hpp>
#include <optional>
#include <unordered_map>
#include <unordered_set>

namespace keel::exporting {

/// The HIP call around each HSA call of one process. IDs come in runs and a call's parent is seldom
/// far back, so pages of distances hold this in about two bytes an event.
class CallNesting {
public:
    void add_hip_call(keel_id id) { cell(id) = hip_call; }

    void add_hsa_call(keel_id id, keel_id parent) {
        if (parent == 0) return;
        const bool is_near = parent < id && id - parent < far;
        cell(id) = is_near ? static_cast<uint16_t>(id - parent) : far;
        if (!is_near) far_parents_[id] = parent;
    }

    /// The HIP call that `id` is or, through HSA calls alone, lies in.
    [[nodiscard]] std::optional<keel_id> hip_call_around(keel_id id) const {
        constexpr int most_depth = 16;  // the parents of a damaged trace may form a ring
        for (int depth = 0; depth < most_depth; ++depth) {
            const auto page = pages_.find(id / page_size);
            const uint16_t step = page != pages_.end() ? page->second[id % page_size] : no_call;
            if (step == no_call) break;
            if (step == hip_call) return id;
            id = step == far ? far_parents_.at(id) : id - step;
        }
        return std::nullopt;
    }

private:
    static constexpr size_t page_size = 256;
    // Any other value of a cell is the distance from an HSA call back to its parent.
    static constexpr uint16_t no_call = 0, far = 0xfffe, hip_call = 0xffff;

    uint16_t& cell(keel_id id) { return pages_[id / page_size][id % page_size]; }

    std::unordered_map<uint64_t, std::array<uint16_t, page_size>> pages_;
    std::unordered_map<keel_id, keel_id> far_parents_;
};

class RocmFacts {
public:
    explicit RocmFacts(const keel_trace& trace) : processes_(trace.process_count) {
        for (uint32_t type = 0; type < trace.schema_count; ++type)
            sources_.push_back(source_of(*trace.schema(&trace, type)));
    }

    /// Whether the first pass could find anything that bears on a kernel or a copy.
    [[nodiscard]] bool needs_first_pass() const {
        return std::ranges::any_of(sources_, [](Source source) {
            return source == Source::hsa_call || source == Source::kernel_symbol;
        });
    }

    /// The first pass.
    void note(const keel_event& event) {
        Process& process = processes_[event.process];
        switch (sources_[event.type]) {
            case Source::hip_call:
                return process.calls.add_hip_call(event.id);
            case Source::hsa_call:
                return process.calls.add_hsa_call(event.id, event.parent);
            case Source::kernel_symbol:
                return note_symbol(process, event);
            case Source::agent:
                return note_agent(process, event);
            case Source::none:
                return;
        }
    }

    /// The ID that work on a device shares with the call that asked for it. If HIP made that call,
    /// it is the ID of the program's call to HIP.
    [[nodiscard]] keel_id launch_id(const keel_event& event) const {
        if (event.parent == 0) return event.id;
        return processes_[event.process].calls.hip_call_around(event.parent).value_or(event.parent);
    }

    /// The LDS that the kernel's code declares, in whole blocks, without what its launch adds. For
    /// a kernel with no symbol in the trace, it is the launch's size.
    [[nodiscard]] uint64_t lds_block_bytes(const gpu::Fields& fields,
                                           const keel_event& event) const {
        constexpr uint64_t block_bytes = 512;
        const auto& sizes = processes_[event.process].static_lds_bytes;
        const auto found = sizes.find(fields.number(event, gpu::Fact::kernel_id, KEEL_NONE));
        if (found == sizes.end() || prefix_of(*event.schema) != "hsa")
            return fields.number(event, gpu::Fact::lds_bytes, 0);
        return (found->second + block_bytes - 1) / block_bytes * block_bytes;
    }

    /// From gfx10 on a kernel declares no scalar registers, since every wave gets all of them.
    [[nodiscard]] uint64_t sgpr_count(const gpu::Fields& fields, const keel_event& event,
                                      uint64_t otherwise) const {
        constexpr uint64_t all_registers = 128;
        const uint64_t count = fields.number(event, gpu::Fact::sgpr_count, otherwise);
        const bool gets_all = processes_[event.process].gfx10_agents.contains(
            fields.number(event, gpu::Fact::agent, KEEL_NONE));
        return count == 0 && gets_all ? all_registers : count;
    }

private:
    enum class Source : uint8_t { none, hip_call, hsa_call, kernel_symbol, agent };

    struct Process {
        CallNesting calls;
        std::unordered_map<uint64_t, uint64_t> static_lds_bytes;  ///< by kernel_id
        std::unordered_set<uint64_t> gfx10_agents;                ///< and later ones
    };

    static Source source_of(const keel_schema& schema) {
        if (describes_agents(schema)) return Source::agent;
        const bool is_call = activity_of(schema) == Activity::call;
        if (prefix_of(schema) == "hip") return is_call ? Source::hip_call : Source::none;
        if (prefix_of(schema) != "hsa") return Source::none;
        if (is_call) return Source::hsa_call;
        return schema.shape == KEEL_SHAPE_DESCRIPTION ? Source::kernel_symbol : Source::none;
    }

    static void note_symbol(Process& process, const keel_event& event) {
        const keel_value* kernel = argument(event, "kernel_id");
        const keel_value* bytes = argument(event, "lds_bytes");
        if (kernel != nullptr && bytes != nullptr)
            process.static_lds_bytes[kernel->u64] = bytes->u64;
    }

    static void note_agent(Process& process, const keel_event& event) {
        constexpr uint64_t gfx10 = 100'000;
        const keel_value* version = argument(event, "gfx_target_version");
        if (version != nullptr && version->u64 >= gfx10)
            process.gfx10_agents.insert(event.values[0].u64);
    }

    std::vector<Source> sources_;  // by keel_event.type
    std::vector<Process> processes_;
};

}  // namespace keel::exporting
