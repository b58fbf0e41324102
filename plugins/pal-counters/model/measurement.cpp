#include "measurement.hpp"

#include <strings.h>

#include <algorithm>
#include <array>
#include <base/numbers.hpp>
#include <cmath>
#include <cstring>
#include <set>
#include <stdexcept>

namespace keel::pal {
namespace {

using Kind = Term::Kind;
using Summary = Reading::Summary;

constexpr size_t max_steps = 256;
constexpr size_t max_metric_depth = 16;

struct Constant {
    std::string_view name;
    uint32_t Geometry::* member;
};
constexpr Constant constants[] = {{"CU_NUM", &Geometry::cus},
                                  {"SIMD_NUM", &Geometry::simds},
                                  {"SE_NUM", &Geometry::engines},
                                  {"XCC_NUM", &Geometry::xccs},
                                  {"MAX_WAVE_SIZE", &Geometry::wave_size}};

/// Spelled as in AMD's profilers.
constexpr std::pair<std::string_view, Summary> suffixes[] = {{"_sum", Summary::sum},
                                                             {"_max", Summary::max},
                                                             {"_min", Summary::min},
                                                             {"_avr", Summary::mean}};

[[noreturn]] void fail(const std::string& message) { throw std::runtime_error(message); }

class Resolver {
public:
    explicit Resolver(const Target& target) : target_(target), chip_(*target.chip) {}

    Measurement resolve(const std::string& request) {
        result_.name = request;
        if (request.starts_with("orca:"))
            add_orca(std::string_view(request).substr(strlen("orca:")));
        else if (const size_t bracket = request.find('[');
                 bracket != std::string::npos && request.ends_with(']'))
            add_instance(request.substr(0, bracket),
                         request.substr(bracket + 1, request.size() - bracket - 2));
        else
            describe(add_name(request));
        if (result_.inputs.empty()) fail(request + " reads no counter");
        check_registers();
        return std::move(result_);
    }

private:
    void describe(const Definition& definition) {
        result_.description = definition.description;
        result_.unit = definition.unit;
    }

    const Definition* find(const std::string& name) const {
        const auto found = chip_.counters.find(name);
        return found != chip_.counters.end() ? &found->second : nullptr;
    }

    [[noreturn]] void unknown(const std::string& name) const {
        std::string message = chip_.name + " has no counter \"" + name + "\"";
        const std::string* closest = nullptr;
        for (const auto& [known, definition] : chip_.counters)
            if (!name.empty() && strcasestr(known.c_str(), name.c_str()) != nullptr &&
                (closest == nullptr || known.size() < closest->size()))
                closest = &known;
        fail(closest != nullptr ? message + " (it has " + *closest + ")" : message);
    }

    const Block& block_of(const std::string& name) const {
        const auto found = chip_.blocks.find(name);
        if (found == chip_.blocks.end())
            fail("the block " + name + " cannot be counted on " + chip_.name);
        return found->second;
    }

    void add_step(const Measurement::Step& step) {
        if (result_.steps.size() == max_steps)
            fail(result_.name + " has more than " + std::to_string(max_steps) + " terms");
        result_.steps.push_back(step);
    }

    void add_input(const Selection& selection, Summary summary) {
        auto& inputs = result_.inputs;
        auto known = std::find(inputs.begin(), inputs.end(), selection);
        if (known == inputs.end()) known = inputs.insert(known, selection);
        add_step({Kind::name, 0, static_cast<size_t>(known - inputs.begin()), summary});
    }

    void add_everywhere(const Definition& counter, Summary summary) {
        add_input({counter.block, counter.event,
                   instances_summed(InstanceRule::all, 0, block_of(counter.block).instances, 0)},
                  summary);
    }

    const Definition& add_name(const std::string& name) {
        if (const Definition* definition = find(name)) {
            if (definition->formula.empty())
                add_everywhere(*definition, Summary::sum);
            else
                add_formula(name, definition->formula);
            return *definition;
        }
        for (const auto& [suffix, summary] : suffixes) {
            if (!name.ends_with(suffix)) continue;
            const Definition* counter = find(name.substr(0, name.size() - suffix.size()));
            if (counter == nullptr || !counter->formula.empty()) continue;
            add_everywhere(*counter, summary);
            return *counter;
        }
        unknown(name);
    }

    void add_formula(const std::string& name, const std::string& formula) {
        if (!expanding_.insert(name).second) fail(name + " is defined through itself");
        if (expanding_.size() > max_metric_depth)
            fail(result_.name + " goes through more than " + std::to_string(max_metric_depth) +
                 " metrics");
        for (const Term& term : parse_formula(formula)) {
            const auto* constant =
                std::find_if(std::begin(constants), std::end(constants),
                             [&](const Constant& known) { return known.name == term.name; });
            if (term.kind != Kind::name)
                add_step({term.kind, term.number});
            else if (constant != std::end(constants))
                add_step({Kind::number, static_cast<double>(target_.geometry.*constant->member)});
            else
                add_name(term.name);
        }
        expanding_.erase(name);
    }

    /// PAL numbers a compute unit's blocks across the GPU, and a Selection within one array.
    void add_indexed(const std::string& block_name, uint64_t index, uint64_t event) {
        const Block& block = block_of(block_name);
        if (event > block.max_event)
            fail("the events of " + block_name + " end at " + std::to_string(block.max_event));
        const InstanceRule rule = instance_rule(block_name);
        const bool per_cu = rule == InstanceRule::compute_unit;
        const uint32_t period =
            per_cu ? std::min(target_.geometry.cus_per_array, block.instances) : block.instances;
        std::set<uint32_t> instances;
        for (const uint32_t instance :
             instances_summed(rule, static_cast<uint32_t>(std::min<uint64_t>(index, UINT32_MAX)),
                              per_cu ? period * target_.geometry.arrays : period, period))
            instances.insert(instance % period);
        if (instances.empty())
            fail("this " + chip_.name + " has no " + block_name + std::to_string(index) +
                 ", only " + std::to_string(period) + " of them from 0");
        add_input({block_name, static_cast<uint32_t>(event), {instances.begin(), instances.end()}},
                  Summary::sum);
    }

    void add_instance(const std::string& name, const std::string& index_text) {
        const Definition* counter = find(name);
        if (counter == nullptr) unknown(name);
        const std::optional<uint64_t> index = base::parse_number(index_text);
        if (!index) fail("an instance is a number, as in " + name + "[0]");
        if (!counter->formula.empty() || instance_rule(counter->block) == InstanceRule::all)
            fail(name + " cannot be counted by instance");
        add_indexed(counter->block, *index, counter->event);
        describe(*counter);
    }

    void add_orca(std::string_view numbers) {
        const size_t colon = std::min(numbers.find(':'), numbers.size());
        const std::optional<uint64_t> number = base::parse_number(numbers.substr(0, colon));
        const std::optional<uint64_t> event =
            base::parse_number(numbers.substr(std::min(colon + 1, numbers.size())));
        if (!number || !event) fail("write orca:BLOCK:EVENT with two numbers, as in orca:14:4");
        const std::string& name =
            target_.orca_numbering.empty() ? chip_.orca_numbering : target_.orca_numbering;
        const std::vector<OrcaBlock> numbering = orca_numbering(name);
        if (numbering.empty()) fail(chip_.name + " has no ORCA numbering; set orca_numbering");
        if (*number >= numbering.size())
            fail("the ORCA blocks of " + name + " end at " + std::to_string(numbering.size() - 1));
        const std::string block(numbering[*number].block);
        const uint32_t index = numbering[*number].index;
        add_indexed(block, index, *event);
        result_.description =
            "Event " + std::to_string(*event) + " of " + block +
            (instance_rule(block) == InstanceRule::all ? "" : std::to_string(index));
    }

    /// A ratio of counts from different launches would mean nothing.
    void check_registers() const {
        std::map<std::string, uint32_t> events;
        for (const Selection& input : result_.inputs) ++events[input.block];
        for (const auto& [name, count] : events)
            if (const uint32_t registers = block_of(name).registers; count > registers)
                fail(result_.name + " needs " + std::to_string(count) + " events of " + name +
                     " at once, and " + chip_.name + " counts " + std::to_string(registers));
    }

    const Target& target_;
    const Chip& chip_;
    Measurement result_;
    std::set<std::string> expanding_;
};

}  // namespace

bool Measurement::is_count() const {
    return steps.size() == 1 && steps[0].summary != Summary::mean;
}

std::optional<uint64_t> Measurement::count(std::span<const Reading> readings) const {
    return readings[0].exact(steps[0].summary);
}

std::optional<double> Measurement::value(std::span<const Reading> readings) const {
    std::array<double, max_steps> stack;
    size_t size = 0;
    for (const Step& step : steps) {
        if (step.kind == Kind::number) {
            stack[size++] = step.number;
        } else if (step.kind == Kind::name) {
            const std::optional<double> input = readings[step.input].value(step.summary);
            if (!input) return std::nullopt;
            stack[size++] = *input;
        } else {
            const double right = stack[--size];
            double& left = stack[size - 1];
            if (step.kind == Kind::add) left += right;
            if (step.kind == Kind::subtract) left -= right;
            if (step.kind == Kind::multiply) left *= right;
            if (step.kind == Kind::divide) left /= right;
            if (!std::isfinite(left)) return std::nullopt;
        }
    }
    return size == 1 ? std::optional(stack[0]) : std::nullopt;
}

Measurement resolve(const std::string& request, const Target& target) {
    return Resolver(target).resolve(request);
}

bool is_constant(std::string_view name) {
    return std::any_of(std::begin(constants), std::end(constants),
                       [name](const Constant& constant) { return constant.name == name; });
}

}  // namespace keel::pal
