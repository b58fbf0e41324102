// Hardware counters by kernel. Passes merge here, whether they rotated in one process or had a
// process each.
#include <fmt/format.h>

#include <algorithm>
#include <analysis/section.hpp>
#include <cstring>
#include <map>
#include <tuple>

#include "by_name.hpp"
#include "fields.hpp"

namespace keel::analysis {
namespace {

/// One counter over the launches of one kernel. A long double holds any count exactly.
struct Values {
    uint64_t launches = 0;
    long double sum = 0;
    long double min = 0;
    long double max = 0;
    bool whole = false;

    void merge(const Values& other) {
        whole = other.whole;
        if (other.launches == 0) return;
        min = launches == 0 ? other.min : std::min(min, other.min);
        max = launches == 0 ? other.max : std::max(max, other.max);
        sum += other.sum;
        launches += other.launches;
    }

    [[nodiscard]] Cell cell(long double value) const {
        if (launches == 0) return {};
        if (whole && value == static_cast<long double>(saturated(value))) return saturated(value);
        return static_cast<double>(value);
    }
};

struct Planned {
    std::string name;
    std::string unit;
    uint64_t pass;
};

class Counters final : public Section {
public:
    bool wants(uint32_t type, const keel_schema& schema) override {
        if (strcmp(schema.kind, "pal.plan") == 0) return true;
        const int value = keel_schema_find(&schema, "value");
        const int agent = keel_schema_find(&schema, "agent");
        const int kernel = text_field(schema, "kernel");
        if (strcmp(schema.kind, "pal.counter") != 0 || std::min({value, agent, kernel}) < 0)
            return false;
        readings_[type] = {value, agent, kernel};
        return true;
    }

    void add(const keel_event& event) override {
        const auto layout = readings_.find(event.type);
        if (layout == readings_.end()) return add_plan(event);
        const auto [value, agent, kernel] = layout->second;
        Values one{.whole = keel_schema_field(event.schema, value)->type == KEEL_U64};
        if (keel_event_has(&event, value)) {
            one.launches = 1;
            one.sum = one.min = one.max = one.whole
                                              ? static_cast<long double>(event.values[value].u64)
                                              : event.values[value].f64;
        }
        auto& kernels = agents_[event.values[agent].u64].kernels;
        kernels[event.values[kernel].text][event.name].merge(one);
    }

    /// GPUs of one chip are taken together, or a large job would have a row for each.
    void end_process(uint32_t /*process*/, uint64_t /*end_ns*/) override {
        for (const auto& [number, agent] : agents_) {
            Chip& chip = chips_[agent.chip];
            for (const auto& [kernel, counters] : agent.kernels)
                for (const auto& [name, values] : counters) {
                    chip.kernels[kernel][name].merge(values);
                    chip.plan_for({name, "", 0});
                }
        }
        agents_.clear();
    }

    void finish(Results& results) override {
        Table table{.key = "counters",
                    .title = "Hardware counters, for each launch",
                    .columns = {{"kernel", "kernel", Unit::name},
                                {"chip", chips_.size() > 1 ? "chip" : ""},
                                {"name", "counter"},
                                {"count", "launches", Unit::count},
                                {"mean", "mean", Unit::number},
                                {"min", "min", Unit::number},
                                {"max", "max", Unit::number},
                                {"unit", "unit"},
                                {"pass", "", Unit::count}},
                    .rank = 40,
                    .in_summary = true};
        size_t never_counted = 0;
        for (const auto& [chip_name, chip] : chips_) {
            for (const auto& [kernel, counters] : chip.kernels) {
                for (const Planned& planned : chip.plan) {
                    const auto found = counters.find(planned.name);
                    never_counted += found == counters.end();
                    const Values values = found != counters.end() ? found->second : Values();
                    if (values.launches == 0)
                        table.footer = "-: not counted, or a division by zero";
                    table.rows.push_back(
                        {kernel, chip_name, planned.name, values.launches,
                         values.cell(values.sum / std::max<uint64_t>(values.launches, 1)),
                         values.cell(values.min), values.cell(values.max), planned.unit,
                         planned.pass});
                }
            }
        }
        if (never_counted != 0)
            results.notices.push_back(fmt::format(
                "pal-counters: {} of {} values were not counted, because their pass never met the "
                "kernel. With passes = \"rerun\", every pass meets every launch.",
                never_counted, table.rows.size()));
        if (!chips_.empty() && table.rows.empty())
            results.notices.emplace_back(
                "pal-counters: no launch was counted; see the options kernels and launches.");
        results.tables.push_back(std::move(table));
    }

private:
    struct Agent {
        std::string chip;
        ByName<ByName<Values>> kernels;
    };

    struct Chip {
        std::vector<Planned> plan;
        std::map<std::string, std::map<std::string, Values>> kernels;

        void plan_for(const Planned& counter) {
            if (std::none_of(plan.begin(), plan.end(),
                             [&](const Planned& known) { return known.name == counter.name; }))
                plan.push_back(counter);
        }
    };

    void add_plan(const keel_event& event) {
        const char* chip = text_of(event, "chip");
        const char* unit = text_of(event, "unit");
        if (chip == nullptr || unit == nullptr) return;
        agents_[number_of(event, "agent")].chip = chip;
        chips_[chip].plan_for({event.name, unit, number_of(event, "pass")});
    }

    std::map<uint32_t, std::tuple<int, int, int>> readings_;  // field indices by type
    std::map<uint64_t, Agent> agents_;                        // of this process
    std::map<std::string, Chip> chips_;
};

}  // namespace

std::unique_ptr<Section> make_counters(const keel_trace& /*trace*/) {
    return std::make_unique<Counters>();
}

}  // namespace keel::analysis
