// Notices for the author of an accelerator's plugin, whose events almost say what the GPU tables
// need. The reader has those about impossible times.
#include <set>

#include "model/agent_facts.hpp"
#include "parts/part.hpp"

namespace keel::parts::gpu_near_misses {
namespace {

constexpr std::span<const keel_table> tables;

std::string_view plugin_of(const keel_schema& schema) {
    const std::string_view kind = schema.kind;
    return kind.substr(0, kind.find('.'));
}

class GpuNearMisses : public WithoutEvents, analysis::GpuObserver {
public:
    explicit GpuNearMisses(Analysis analysis) : analysis_(analysis), model_(model_of(analysis)) {
        model_.gpu_observers.push_back(this);
    }

    void end_process() {
        std::set<uint32_t> types;
        for (size_t number = 1; number < model_.labels.size(); ++number)
            if (model_.labels[number].count != 0) types.insert(model_.labels[number].type);
        for (const uint32_t type : types) check_schema(model_.plan.types[type]);
        for (const uint32_t type : early_types_)
            tell(model_.plan.types[type].schema,
                 "sometimes begins well before the call that launched it, so its plugin's clock is "
                 "off, and the idle times around its work are wrong");
        for (const auto& [agent, type] : kernel_types_)
            if (const char* name = analysis_.agent_name(agent);
                std::string_view(name).starts_with("CPU "))
                tell(model_.plan.types[type].schema,
                     fmt::format("runs on agent {}, which is {}; if that is another device, its "
                                 "plugin must describe it, under a number from keel/ext/devices.h",
                                 agent, name));
    }

private:
    void tell(const keel_schema& schema, const std::string& what) const {
        model_.facts.notices.push_back(schema.kind + (" " + what));
    }

    void check_schema(const analysis::EventType& type) const {
        const keel_schema& schema = type.schema;
        if (analysis::may_run_on_gpu(schema) && schema.meaning != KEEL_MEANING_COMMUNICATION &&
            type.gpu.gpu < 0)
            tell(schema,
                 "names no device, so it counts in no GPU's busy or idle time; its plugin must "
                 "give it a field with KEEL_ROLE_AGENT and KEEL_FIELD_TRACK");
        if (schema.meaning == KEEL_MEANING_COPY && type.gpu.bytes < 0)
            tell(schema,
                 "has no size, so its bytes and rates are unknown; its plugin must give it a "
                 "field with KEEL_ROLE_BYTES");
        if (schema.meaning == KEEL_MEANING_PLAIN && is_span(schema) && type.gpu.gpu >= 0 &&
            has_gpu_but_no_kernels(plugin_of(schema)))
            tell(schema,
                 "runs on a device but is no kernel, so the device seems idle meanwhile; a kernel "
                 "is a KEEL_SHAPE_ASYNC with KEEL_MEANING_KERNEL");
    }

    [[nodiscard]] bool has_gpu_but_no_kernels(std::string_view plugin) const {
        bool has_gpu = false;
        for (const analysis::EventType& type : model_.plan.types) {
            if (plugin_of(type.schema) != plugin) continue;
            if (analysis::may_mean(type.schema, KEEL_MEANING_KERNEL)) return false;
            has_gpu |= analysis::describes_hardware(type.schema);
        }
        return has_gpu;
    }

    void on_operation(const analysis::Gpu& gpu, const analysis::Operation& operation,
                      const analysis::LaunchRanges& ranges) override {
        constexpr uint64_t tolerated_ns = 1'000'000;  // vendors' own conversions can be nearly so
        if (ranges.call != 0 && operation.begin_ns + tolerated_ns < ranges.launched_ns)
            early_types_.insert(model_.labels[operation.label].type);
        if (operation.is_kernel() && gpu.agent != KEEL_NONE)
            kernel_types_.try_emplace(gpu.agent, model_.labels[operation.label].type);
    }

    Analysis analysis_;
    ProcessModel& model_;
    std::set<uint32_t> early_types_;
    std::map<uint64_t, uint32_t> kernel_types_;  // of each agent's first kernel
};

}  // namespace
}  // namespace keel::parts::gpu_near_misses

KEEL_PART_OF_REPORT(gpu_near_misses, GpuNearMisses, KEEL_ANALYSER_EVERY_PROCESS)
