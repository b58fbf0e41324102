// Utilisation over time, and the machine, for the HTML page.
#include <fmt/format.h>

#include <analysis/html.hpp>
#include <cmath>

#include "model/agent_facts.hpp"
#include "model/passes.hpp"

namespace keel::analysis {
namespace {

constexpr size_t steps = 400;
constexpr size_t most_lanes_of_a_kind = 256;

bool is_busy(uint32_t state) {
    return state == KEEL_STATE_COMPUTING || state == KEEL_STATE_OVERHEAD ||
           state == KEEL_STATE_GPU_KERNEL || state == KEEL_STATE_GPU_COMMUNICATION ||
           state == KEEL_STATE_GPU_COPY;
}

/// One thread's or GPU's states, in equal steps.
class Strip {
public:
    Strip(uint64_t begin_ns, uint64_t duration_ns)
        : origin_ns_(begin_ns), step_ns_(duration_ns / steps + 1) {}

    void add(const keel_stretch& stretch) {
        if (stretch.state == KEEL_STATE_NOT_RECORDED) return;
        const auto offset = [this](uint64_t ns) { return ns - std::min(ns, origin_ns_); };
        const uint64_t end_ns = offset(stretch.end_ns);
        for (uint64_t ns = offset(stretch.begin_ns); ns < end_ns && ns / step_ns_ < steps;) {
            const uint64_t length_ns = std::min(end_ns - ns, step_ns_ - ns % step_ns_);
            known_ns_[ns / step_ns_] += length_ns;
            if (is_busy(stretch.state)) busy_ns_[ns / step_ns_] += length_ns;
            ns += length_ns;
        }
    }

    [[nodiscard]] Lane to_lane(std::string name, std::string group, bool is_gpu) const {
        Lane lane{std::move(name), std::move(group), is_gpu};
        for (size_t step = 0; step < steps; ++step) {
            const double share = static_cast<double>(busy_ns_[step]) /
                                 static_cast<double>(std::max<uint64_t>(known_ns_[step], 1));
            lane.percent.push_back(known_ns_[step] != 0
                                       ? static_cast<int8_t>(std::lround(100 * share))
                                       : Lane::not_recorded);
            lane.busy_ns += busy_ns_[step];
            lane.recorded_ns += known_ns_[step];
        }
        return lane;
    }

private:
    uint64_t origin_ns_;
    uint64_t step_ns_;
    std::array<uint64_t, steps> known_ns_{};
    std::array<uint64_t, steps> busy_ns_{};
};

std::string thread_name(const keel_process& process, uint32_t tid) {
    for (const keel_thread* thread : std::span(process.threads, process.thread_count))
        if (thread->tid == tid) return thread->name;
    return fmt::format("thread {}", tid);
}

void add_lanes(Picture& picture, const Plan& plan, const Report& report) {
    const keel_trace& trace = plan.reader.view();
    const Strip blank(report.begin_ns, report.duration_ns);
    std::array<size_t, 2> counts{};  // of threads, and of GPUs
    for (uint32_t index = 0; index < trace.process_count; ++index) {
        std::map<std::pair<bool, uint64_t>, std::unique_ptr<Strip>> strips;  // null if left out
        observe_states(plan, index, [&](const keel_stretch& stretch) {
            const bool is_gpu = stretch.agent != KEEL_NONE;
            const auto [entry, is_new] =
                strips.try_emplace({is_gpu, is_gpu ? stretch.agent : stretch.tid});
            if (is_new && counts[is_gpu]++ < most_lanes_of_a_kind)
                entry->second = std::make_unique<Strip>(blank);
            if (entry->second) entry->second->add(stretch);
        });
        const keel_process& process = *trace.process(&trace, index);
        const std::string group = process.rank >= 0 ? fmt::format("rank {}", process.rank)
                                                    : fmt::format("pid {}", process.pid);
        for (const auto& [key, strip] : strips) {
            const auto [is_gpu, number] = key;
            if (strip)
                picture.lanes.push_back(
                    strip->to_lane(is_gpu ? trace.agent_name(&trace, index, number)
                                          : thread_name(process, static_cast<uint32_t>(number)),
                                   group, is_gpu));
        }
        plan.reader.tell_progress((index + 1.0) / trace.process_count);
    }
    std::ranges::stable_partition(picture.lanes, &Lane::is_gpu);
    picture.lanes_left_out = counts[0] + counts[1] - picture.lanes.size();
}

void add_agent(Picture& picture, const keel_trace& trace, const keel_event& event) {
    const AgentFacts facts(event);
    const auto known = [](uint64_t number) {
        return number != 0 && number != KEEL_NONE ? Cell(number) : Cell();
    };
    const auto agent = [&](uint64_t number) {
        return trace.agent_name(&trace, event.process, number);
    };
    picture.agents.rows.push_back({agent(facts.agent),
                                   facts.name.empty() ? Cell() : Cell(facts.name),
                                   known(facts.compute_units), known(facts.memory_bytes)});

    const keel_list types = list_of(event, "link_type");
    const keel_list targets = list_of(event, "link_node_to");
    const keel_list rates = list_of(event, "link_max_bandwidth");
    for (size_t i = 0; i < std::min({types.count, targets.count, rates.count}); ++i) {
        const char* type = keel_enum_name(
            keel_schema_field(event.schema, keel_schema_find(event.schema, "link_type")),
            types.items[i].u64);
        const uint64_t mb_per_s = rates.items[i].u64;
        picture.links.push_back(
            {agent(facts.agent), agent(targets.items[i].u64),
             (type != nullptr ? type : "link") +
                 (mb_per_s != 0 ? fmt::format(" {:g} GB/s", static_cast<double>(mb_per_s) / 1000)
                                : "")});
    }
}

void add_machine(Picture& picture, trace::Reader& reader) {
    const keel_trace& trace = reader.view();
    picture.agents = {.columns = {{"agent", "agent"},
                                  {"name", "name"},
                                  {"cu_count", "cores or CUs", Unit::count},
                                  {"memory", "memory", Unit::bytes}}};
    std::set<uint64_t> described;
    for (uint32_t index = 0; index < trace.process_count && described.empty(); ++index)
        reader.read_process(index, [&](const keel_event& event) {
            if (describes_hardware(*event.schema) && described.insert(number_at(event, 0)).second)
                add_agent(picture, trace, event);
            return event.schema->shape == KEEL_SHAPE_DESCRIPTION;  // those come first
        });
}

}  // namespace

Picture draw_picture(trace::Reader& reader, const Analysers& analysers, const Report& report) {
    Picture picture;
    add_lanes(picture, Plan(reader, analysers), report);
    add_machine(picture, reader);
    return picture;
}

}  // namespace keel::analysis
