// Hardware counters by kernel. Passes merge here, whether they rotated in one process or had a
// process each. GPUs of one chip are taken together, or a large job would have a row for each.
#include <algorithm>
#include <base/name_map.hpp>
#include <cmath>
#include <keel/cpp/analysis.hpp>
#include <map>

namespace keel {
namespace {

using namespace column;
using Row = Conclusion::Row;

constexpr keel_column counter_columns[] = {name("kernel", "kernel"),
                                           key("chip", "chip").hidden_if_same(),
                                           key("name", "counter"),
                                           count("count", "launches"),
                                           most("mean", "mean", KEEL_UNIT_NUMBER),
                                           least("min", "min", KEEL_UNIT_NUMBER),
                                           most("max", "max", KEEL_UNIT_NUMBER),
                                           key("unit", "unit"),
                                           key("pass", nullptr, KEEL_UNIT_COUNT)};
constexpr keel_column value_columns[] = {key("chip"),
                                         key("kernel"),
                                         key("name"),
                                         count("count"),
                                         sum("sum", nullptr, KEEL_UNIT_NUMBER),
                                         least("min", nullptr, KEEL_UNIT_NUMBER),
                                         most("max", nullptr, KEEL_UNIT_NUMBER)};
constexpr keel_column plan_columns[] = {key("chip"), key("name"),
                                        most("unit", nullptr, KEEL_UNIT_TEXT),
                                        least("pass", nullptr, KEEL_UNIT_COUNT)};
constexpr keel_table tables[] = {
    table({"counters", "Hardware counters, for each launch", counter_columns, nullptr, 40,
           KEEL_TABLE_IN_SUMMARY}),
    table({.key = "counter_values", .columns = value_columns, .flags = KEEL_TABLE_PRIVATE}),
    table({.key = "counter_plans", .columns = plan_columns, .flags = KEEL_TABLE_PRIVATE})};

/// One counter over the launches of one kernel. A long double holds any count exactly.
struct Values {
    uint64_t launches = 0;
    long double sum = 0;
    long double min = HUGE_VALL;
    long double max = -HUGE_VALL;
    bool is_count = false;

    [[nodiscard]] Cell cell(long double value) const {
        if (launches == 0) return {};
        return is_count && value < 0x1p64L ? Cell(static_cast<uint64_t>(value))
                                           : Cell(static_cast<double>(value));
    }
};

/// A mean of counts that is whole stays a whole number.
Cell mean_of(const Row& values) {
    const uint64_t launches = values["count"].integer();
    const Cell total = values["sum"];
    if (launches == 0) return {};
    if (total.type == KEEL_CELL_INTEGER && total.integer() % launches == 0)
        return total.integer() / launches;
    return total.real() / static_cast<double>(launches);
}

class Counters {
public:
    static uint32_t wants(const keel_schema& schema) {
        const std::string_view kind = schema.kind;
        return kind == "pal.plan" || (kind == "pal.counter" && Fields(schema).are_all_there())
                   ? KEEL_WANT_EVENTS
                   : 0;
    }

    explicit Counters(Analysis analysis) : analysis_(analysis) {}

    void on_event(const keel_event& event, const keel_moment& /*moment*/) {
        if (event.schema->shape == KEEL_SHAPE_DESCRIPTION) return add_plan(event);
        const Fields& fields = fields_.try_emplace(event.type, *event.schema).first->second;
        if (!fields.are_all_there()) return;
        const keel_field& field = *keel_schema_field(event.schema, fields.value);
        Values& values = agents_[number_at(event, fields.agent)]
                             .kernels[event.values[fields.kernel].text][event.name];
        const keel_value* value = value_at(event, fields.value);
        if (value == nullptr) return;
        const bool is_count = field.type == KEEL_U64;
        const long double reading =
            is_count ? static_cast<long double>(value->u64) : as_real(field, *value);
        values = {values.launches + 1, values.sum + reading, std::min(values.min, reading),
                  std::max(values.max, reading),
                  is_count && (values.is_count || values.launches == 0)};
    }

    void end_process() const {
        for (const auto& [number, agent] : agents_)
            for (const auto& [kernel, counters] : agent.kernels)
                for (const auto& [counter, values] : counters) {
                    analysis_.add_row(
                        "counter_values",
                        {agent.chip, kernel, counter, values.launches, values.cell(values.sum),
                         values.cell(values.min), values.cell(values.max)});
                    analysis_.add_row("counter_plans", {agent.chip, counter, {}, {}});
                }
    }

    static void conclude(Conclusion run) {
        std::map<std::string, std::map<std::string, std::map<std::string, Row>>>
            chips;  // then by kernel and counter
        for (const Row& row : run.rows("counter_values"))
            chips[row["chip"].text()][row["kernel"].text()].emplace(row["name"].text(), row);
        const std::vector<Row> plans = run.rows("counter_plans");
        uint64_t never_counted = 0;
        bool has_unknown = false;
        for (const auto& [chip, kernels] : chips) {
            for (const auto& [kernel, counters] : kernels) {
                for (const Row& plan : plans) {
                    if (plan["chip"].text() != chip) continue;
                    const auto found = counters.find(plan["name"].text());
                    const auto cell = [&](const char* key) {
                        return found != counters.end() ? found->second[key] : Cell();
                    };
                    never_counted += found == counters.end();
                    has_unknown |= cell("count").integer() == 0;
                    run.add_row(
                        "counters",
                        {kernel, chip, plan["name"], cell("count").integer(),
                         found != counters.end() ? mean_of(found->second) : Cell(), cell("min"),
                         cell("max"), plan["unit"].text(), plan["pass"].integer()});
                }
            }
        }
        if (has_unknown) run.footer("counters", "-: not counted, or a division by zero");
        if (never_counted != 0)
            run.notice(
                "pal-counters: " + std::to_string(never_counted) + " of " +
                std::to_string(run.rows("counters").size()) +
                " values were not counted, because the kernel was never launched while their pass "
                "was active. With passes = \"rerun\", every pass counts every launch.");
        if (!plans.empty() && chips.empty())
            run.notice(
                "pal-counters: no launch was counted; see the options kernels and launches.");
    }

private:
    struct Fields {
        explicit Fields(const keel_schema& schema)
            : value(number_field(schema, "value")),
              agent(number_field(schema, "agent")),
              kernel(text_field(schema, "kernel")) {}
        [[nodiscard]] bool are_all_there() const { return std::min({value, agent, kernel}) >= 0; }

        int value;
        int agent;
        int kernel;
    };
    template <class Value>
    using ByName = base::NameMap<Value, std::map<std::string, Value, std::less<>>>;
    struct Agent {
        std::string chip;
        ByName<ByName<Values>> kernels;
    };

    void add_plan(const keel_event& event) {
        const char* chip = text_of(event, "chip");
        if (chip == nullptr) return;
        agents_[number_of(event, "agent")].chip = chip;
        analysis_.add_row("counter_plans",
                          {chip, event.name, text_of(event, "unit"), number_of(event, "pass")});
    }

    Analysis analysis_;
    std::map<uint32_t, Fields> fields_;  // by type
    std::map<uint64_t, Agent> agents_;
};

}  // namespace
}  // namespace keel

KEEL_ANALYSER(keel::analyser<keel::Counters>(keel::tables, KEEL_ANALYSER_NO_PREFIX),
              .name = "counters-analysis", .version = KEEL_VERSION,
              .help = "The report's table of hardware counters")
