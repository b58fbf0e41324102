// Utilisation over time, and the machine, for the HTML page.
#include <fmt/format.h>

#include <algorithm>
#include <analysis/gpu_events.hpp>
#include <analysis/html.hpp>
#include <span>

#include "fields.hpp"

namespace keel::analysis {
namespace {

constexpr size_t steps = 400;
constexpr size_t most_lanes_of_a_kind = 256;

/// What a span says of its thread. One that says nothing leaves it as the span around it had it.
enum class Effect { none, works, waits };

Effect effect_of(const keel_schema& schema) {
    const std::string_view kind = schema.kind;
    const std::string_view name = schema.name;
    if (kind == "ompt.sync_region_wait" || kind == "ompt.mutex_acquire" || kind == "mpi.api")
        return Effect::waits;
    if (kind == "ompt.thread") return Effect::waits;  // unless it is in a task, as the main one is
    if (kind == "ompt.implicit_task" || kind == "ompt.task") return Effect::works;
    if (!kind.ends_with(".api")) return Effect::none;
    return name.find("Synchronize") != name.npos || name.find("signal_wait") != name.npos
               ? Effect::waits
               : Effect::none;
}

/// Busy time in equal steps, from intervals in time order.
class Busy {
public:
    Busy(uint64_t begin_ns, uint64_t duration_ns)
        : origin_ns_(begin_ns), step_ns_(duration_ns / steps + 1) {}

    /// Moves on to `ns`, busy or not since the last call.
    void advance(uint64_t ns, bool busy) {
        ns = std::min(ns - std::min(ns, origin_ns_), steps * step_ns_);
        for (uint64_t next_ns = 0; busy && now_ns_ < ns; now_ns_ = next_ns) {
            next_ns = std::min(ns, (now_ns_ / step_ns_ + 1) * step_ns_);
            busy_ns_[now_ns_ / step_ns_] += next_ns - now_ns_;
        }
        now_ns_ = std::max(now_ns_, ns);
    }

    [[nodiscard]] std::vector<uint8_t> percent() const {
        std::vector<uint8_t> values;
        for (const uint64_t ns : busy_ns_)
            values.push_back(static_cast<uint8_t>((100 * ns + step_ns_ / 2) / step_ns_));
        return values;
    }

private:
    uint64_t origin_ns_;
    uint64_t step_ns_;
    uint64_t now_ns_ = 0;
    std::array<uint64_t, steps> busy_ns_{};
};

/// A thread works from its first event to its last, except where a span says that it waits.
struct Thread {
    Busy busy;
    uint64_t last_ns = 0;
    std::vector<std::pair<uint64_t, bool>> open = {};  // the end of each span, and whether it works

    void advance(uint64_t ns) {
        for (; !open.empty() && open.back().first <= ns; open.pop_back())
            busy.advance(open.back().first, open.back().second);
        busy.advance(ns, open.empty() || open.back().second);
    }
};

class Painter {
public:
    Painter(const keel_trace& trace, uint64_t begin_ns, uint64_t duration_ns)
        : trace_(trace), blank_(begin_ns, duration_ns), end_ns_(begin_ns + duration_ns) {
        for (uint32_t type = 0; type < trace.schema_count; ++type) {
            layouts_.push_back(gpu_layout(*trace.schema(&trace, type)));
            effects_.push_back(effect_of(*trace.schema(&trace, type)));
        }
        picture_.agents = {.columns = {{"agent", "agent"},
                                       {"name", "name"},
                                       {"cu_count", "cores or CUs", Unit::count},
                                       {"memory", "memory", Unit::bytes}}};
    }

    void add(const keel_event& event) {
        if (event.schema->shape == KEEL_SHAPE_SPAN) add_span(event);
        if (event.schema->shape == KEEL_SHAPE_DESCRIPTION &&
            std::string_view(event.schema->kind) == "agent.device")
            add_agent(event);
        if (!layouts_[event.type]) return;
        if (const auto agent = number(event, layouts_[event.type]->device)) {
            if (Busy* gpu = lane_in(gpus_, {event.process, *agent}, blank_)) {
                gpu->advance(event.begin_ns, false);
                gpu->advance(event.end_ns, true);
            }
        }
    }

    Picture finish() {
        for (const auto& [key, gpu] : gpus_)
            picture_.lanes.push_back({trace_.agent_name(&trace_, key.first, key.second),
                                      group_of(key.first), true, gpu.percent()});
        for (auto& [key, thread] : threads_) {
            thread.advance(thread.last_ns);
            picture_.lanes.push_back(
                {thread_name(key), group_of(key.first), false, thread.busy.percent()});
        }
        picture_.lanes_left_out = left_out_.size();
        return std::move(picture_);
    }

private:
    using Key = std::pair<uint32_t, uint64_t>;  // a process, and an agent or a thread

    template <class T, class Blank>
    T* lane_in(std::map<Key, T>& lanes, const Key& key, const Blank& blank) {
        if (const auto known = lanes.find(key); known != lanes.end()) return &known->second;
        if (lanes.size() < most_lanes_of_a_kind) return &lanes.emplace(key, T{blank}).first->second;
        left_out_.insert(key);
        return nullptr;
    }

    void add_span(const keel_event& event) {
        Thread* thread = lane_in(threads_, {event.process, event.tid}, blank_);
        if (thread == nullptr) return;
        if (thread->last_ns == 0) thread->busy.advance(event.begin_ns, false);
        const uint64_t end_ns = (event.flags & KEEL_EVENT_OPEN) != 0 ? end_ns_ : event.end_ns;
        thread->last_ns = std::max(thread->last_ns, end_ns);
        if (const Effect effect = effects_[event.type]; effect != Effect::none) {
            thread->advance(event.begin_ns);
            thread->open.emplace_back(end_ns, effect == Effect::works);
        }
    }

    void add_agent(const keel_event& event) {
        if (!described_process_) described_process_ = event.process;
        const uint64_t node = number_of(event, "node_id");
        if (event.process != described_process_ || !described_.insert(node).second) return;
        const auto cell = [&](const char* name) {
            return number_of(event, name) != 0 ? Cell(number_of(event, name)) : Cell();
        };
        const auto agent = [&](uint64_t number) {
            return trace_.agent_name(&trace_, event.process, number);
        };
        const char* name = text_of(event, "name");
        picture_.agents.rows.push_back({agent(node), name != nullptr ? Cell(name) : Cell(),
                                        cell("cu_count"), cell("local_mem_size")});

        const keel_list types = list_of(event, "link_type");
        const keel_list targets = list_of(event, "link_node_to");
        const keel_list rates = list_of(event, "link_max_bandwidth");
        for (size_t i = 0; i < std::min({types.count, targets.count, rates.count}); ++i) {
            const char* type = keel_enum_name(
                keel_schema_field(event.schema, keel_schema_find(event.schema, "link_type")),
                types.items[i].u64);
            const uint64_t mb_per_s = rates.items[i].u64;
            picture_.links.push_back(
                {agent(node), agent(targets.items[i].u64),
                 (type != nullptr ? type : "link") +
                     (mb_per_s != 0
                          ? fmt::format(" {:g} GB/s", static_cast<double>(mb_per_s) / 1000)
                          : "")});
        }
    }

    [[nodiscard]] std::string group_of(uint32_t index) const {
        const keel_process& process = *trace_.process(&trace_, index);
        return process.rank >= 0 ? fmt::format("rank {}", process.rank)
                                 : fmt::format("pid {}", process.pid);
    }

    [[nodiscard]] std::string thread_name(const Key& key) const {
        const keel_process& process = *trace_.process(&trace_, key.first);
        for (const keel_thread* thread : std::span(process.threads, process.thread_count))
            if (thread->tid == key.second) return thread->name;
        return fmt::format("thread {}", key.second);
    }

    const keel_trace& trace_;
    Busy blank_;
    uint64_t end_ns_;
    std::vector<std::optional<GpuLayout>> layouts_;
    std::vector<Effect> effects_;
    std::map<Key, Busy> gpus_;
    std::map<Key, Thread> threads_;
    std::set<Key> left_out_;
    std::optional<uint32_t> described_process_;
    std::set<uint64_t> described_;
    Picture picture_;
};

}  // namespace

Picture draw_picture(trace::Reader& reader, uint64_t duration_ns) {
    Painter painter(reader.view(), reader.begin_ns(), duration_ns);
    reader.for_each(KEEL_ORDER_TIME, [&](const keel_event& event) {
        painter.add(event);
        return true;
    });
    return painter.finish();
}

}  // namespace keel::analysis
