#include "page/flames.hpp"

#include "code/profile.hpp"

namespace keel::analysis::page {
namespace {

/// Null if the thread does not wait, or is only an idle helper.
const char* wait_of(const trace::SampledProcess& process, const trace::Sample& sample) {
    constexpr const char* by_state[] = {"(waiting for a GPU)", "(waiting for other threads)",
                                        "(waiting for tasks)", "(waiting for a lock)",
                                        "(waiting for other ranks)"};
    constexpr const char* by_activity[KEEL_ACTIVITY_COUNT] = {nullptr,
                                                              "(waiting for a core)",
                                                              "(sleeping)",
                                                              "(waiting for a lock or a thread)",
                                                              "(waiting for a child process)",
                                                              "(waiting at a pipe or a socket)",
                                                              "(waiting for a file)",
                                                              "(blocked in the operating system)"};
    if (is_waiting(sample.state) && sample.activity != KEEL_WAITING_FOR_CORE)
        return by_state[sample.state - KEEL_STATE_WAITING_FOR_GPU];
    return sample.is_runnable() || counts_as_blocked(process, sample) ? by_activity[sample.activity]
                                                                      : nullptr;
}

}  // namespace

/// Where there are no samples, the recorded waits stand in for them.
void Flames::on_event(const keel_event& event, uint32_t meaning) {
    const uint32_t state = state_of(meaning);
    if (event.schema->shape != KEEL_SHAPE_SPAN || state < KEEL_STATE_WAITING_FOR_GPU ||
        state > KEEL_STATE_WAITING_FOR_SYSTEM)
        return;
    auto& by_name = waits_[event.stack];
    auto entry = by_name.find(std::string_view(event.name));
    if (entry == by_name.end())
        entry = by_name.try_emplace(by_name.size() < most_names ? event.name : other_names).first;
    entry->second +=
        std::min(event.self_ns,
                 overlap_of(process->recorded, process->clock({event.begin_ns, event.end_ns})));
}

void Flames::on_operation(const Gpu& /*gpu*/, const Operation& operation,
                          const LaunchRanges& ranges) {
    const uint64_t ns = model->unrecorded.recorded_ns(operation.begin_ns, operation.end_ns);
    if (operation.is_open != 0 || ns == 0) return;
    const keel_stack* stack = operation.stack;
    const uint32_t range = stack != nullptr ? 0 : ranges.nodes[0];
    const auto [entry, is_new] = launch_nodes_.try_emplace({stack, range, operation.label});
    if (is_new)
        entry->second = gpu_.child(stack != nullptr ? node_of(gpu_, stack) : node_of_range(range),
                                   frames_.of_label(model->labels[operation.label].name));
    gpu_.add(entry->second, run_, ns);
}

void Flames::on_samples(const trace::SampledProcess& sampled, const trace::Samples& samples,
                        const std::vector<BlamedSample>& /*blamed_samples*/) {
    if (!samples.empty()) waits_.clear();
    using Key = std::pair<const keel_stack*, const char*>;  // with null for running
    boost::unordered_flat_map<Key, uint32_t> nodes;
    const auto add = [&](CallTree& tree, const trace::Sample& sample, const char* wait) {
        const auto [entry, is_new] = nodes.try_emplace({sample.stack, wait});
        if (is_new) {
            uint32_t node = node_of(tree, sample.stack);
            if (node == CallTree::root) node = tree.child(node, frames_.of_label("(not sampled)"));
            entry->second = wait != nullptr ? tree.child(node, frames_.of_label(wait)) : node;
        }
        tree.add(entry->second, run_, sample.weight_ns);
    };
    for (const trace::Sample& sample : samples) {
        if (sample.activity == KEEL_RUNNING) add(cpu_, sample, nullptr);
        if (const char* wait = wait_of(sampled, sample)) add(waiting_, sample, wait);
    }
}

void Flames::end_process() {
    for (const auto& [stack, by_name] : waits_) {
        const uint32_t caller =
            node_of(waiting_, stack != 0 ? &reader_->stack(*process->traced, stack) : nullptr);
        for (const auto& [name, ns] : by_name)
            if (ns != 0) waiting_.add(waiting_.child(caller, frames_.of_label(name)), run_, ns);
    }
    waits_.clear();
    launch_nodes_.clear();
}

uint32_t Flames::node_of(CallTree& tree, const keel_stack* stack) {
    uint32_t node = CallTree::root;
    for (uint32_t depth = stack != nullptr ? stack->count : 0; depth > 0; --depth)
        node = tree.child(node, frames_.of(*stack->frames[depth - 1]));
    return node;
}

/// A launch without a stack still has the ranges around it.
uint32_t Flames::node_of_range(uint32_t range) {
    const std::vector<RangeTree::Node>& ranges = model->activities->tree.nodes();
    std::vector<uint32_t> labels;
    for (; range != 0; range = ranges[range].outer) labels.push_back(ranges[range].label);
    uint32_t node = CallTree::root;
    for (; !labels.empty(); labels.pop_back())
        node = gpu_.child(node, frames_.of_label(model->labels[labels.back()].name));
    return node;
}

Json Flames::to_json(Names& names, size_t most_nodes) const {
    return {{"cpu", cpu_.to_json(frames_, names, most_nodes, run_ + 1)},
            {"waiting", waiting_.to_json(frames_, names, most_nodes, run_ + 1)},
            {"gpu", gpu_.to_json(frames_, names, most_nodes, run_ + 1)}};
}

}  // namespace keel::analysis::page
