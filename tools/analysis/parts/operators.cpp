// GPU time by the framework's operator that launched it, and by the line that called that. Unlike
// kernels, these are the same on every GPU. It takes any GPU operation that has the KEEL_STRING
// fields "operator" and "caller".
#include "parts/part.hpp"

namespace keel::parts::operators {
namespace {

using namespace column;

constexpr keel_column operator_columns[] = {
    name("name", "operator").limited(),
    count("count", "GPU operations"),
    time("total_ns", "GPU time"),
    ratio("fraction", "share", KEEL_UNIT_FRACTION, "total_ns"),
    most("kernel_ns", nullptr, KEEL_UNIT_NS).unseen(),
    at_most("kernel", "most in", KEEL_UNIT_NAME, "kernel_ns")};
constexpr keel_column line_columns[] = {
    name("location", "line"), name("name", "operator").limited(), count("count", "GPU operations"),
    time("total_ns", "GPU time"), ratio("fraction", "share", KEEL_UNIT_FRACTION, "total_ns")};
constexpr keel_table tables[] = {
    table({"operators", "GPU time by operator", operator_columns, "total_ns", 11}),
    table({"operator_lines", "GPU time by the function that called the operator", line_columns,
           "total_ns", 11})};

/// A profile may begin while the GPU still works on what was launched before it.
constexpr const char no_launch[] = "(launch not recorded)";

int string_field(const keel_schema& schema, const char* field) {
    const int index = keel_schema_find(&schema, field);
    return index >= 0 && keel_schema_field(&schema, index)->type == KEEL_STRING ? index : -1;
}

class Operators {
public:
    static uint32_t wants(const keel_schema& schema) {
        return analysis::may_run_on_gpu(schema) && string_field(schema, "operator") >= 0 &&
                       string_field(schema, "caller") >= 0
                   ? KEEL_WANT_EVENTS
                   : 0;
    }

    explicit Operators(Analysis analysis) : analysis_(analysis), model_(model_of(analysis)) {}

    void on_event(const keel_event& event, const keel_moment& /*moment*/) {
        if (is_open(event)) return;
        if (event.schema != schema_) {
            schema_ = event.schema;
            fields_ = {string_field(*schema_, "operator"), string_field(*schema_, "caller")};
        }
        const keel_value* name = value_at(event, fields_.first);
        const keel_value* caller = value_at(event, fields_.second);
        if (name == nullptr || caller == nullptr) return;
        const bool is_known = event.parent != 0;
        totals_[{is_known ? name->text : no_launch, is_known ? caller->text : no_launch,
                 model_.label->number}] += {1, event.end_ns - event.begin_ns};
    }

    /// A profile may have been made without operators, or without Python's calls.
    void end_process() const {
        bool has_operators = false;
        bool has_callers = false;
        std::map<std::pair<std::string, uint32_t>, Total> by_kernel;
        for (const auto& [key, total] : totals_) {
            const auto [name, caller, label] = key;
            has_operators |= *name != '\0' && name != no_launch;
            has_callers |= *caller != '\0' && caller != no_launch;
            by_kernel[{or_none(name), label}] += total;
        }
        if (has_operators)
            for (const auto& [key, total] : by_kernel)
                analysis_.add_row("operators", {key.first, total.count, total.ns, total.ns,
                                                model_.labels[key.second].name});
        if (has_callers)
            for (const auto& [key, total] : totals_)
                analysis_.add_row(
                    "operator_lines",
                    {or_none(std::get<1>(key)), or_none(std::get<0>(key)), total.count, total.ns});
    }

private:
    struct Total {
        uint64_t count = 0;
        uint64_t ns = 0;

        void operator+=(const Total& other) {
            count += other.count;
            ns += other.ns;
        }
    };

    static const char* or_none(const char* text) { return *text != '\0' ? text : "(none)"; }

    Analysis analysis_;
    ProcessModel& model_;
    const keel_schema* schema_ = nullptr;  // of the latest event
    std::pair<int, int> fields_;
    // By operator, caller and label. A KEEL_STRING stays at one address.
    std::map<std::tuple<const char*, const char*, uint32_t>, Total> totals_;
};

}  // namespace
}  // namespace keel::parts::operators

KEEL_PART_OF_REPORT(operators, Operators, 0)
