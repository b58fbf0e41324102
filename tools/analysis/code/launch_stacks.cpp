#include "code/launch_stacks.hpp"

namespace keel::analysis {

bool LaunchStacks::calls_backward(const keel_stack* stack) {
    if (stack == nullptr) return false;
    const auto [entry, is_new] = calls_backward_.try_emplace(stack);
    if (is_new)
        entry->second = std::any_of(
            stack->frames, stack->frames + stack->count, [](const keel_location* frame) {
                const std::string_view function = frame->function;
                return std::string_view(frame->file).ends_with("/torch/autograd/__init__.py") &&
                       (function == "backward" || function == "grad");
            });
    return entry->second;
}

const keel_stack* LaunchStacks::sampled_backward_call_near(uint64_t ns) {
    constexpr uint64_t farthest_ns = 1'000'000'000;
    if (!backward_samples_) {
        backward_samples_.emplace();
        for (const trace::Sample& sample : samples_)
            if (calls_backward(sample.stack)) backward_samples_->push_back(&sample);
    }
    const auto& samples = *backward_samples_;
    const auto next = std::ranges::lower_bound(samples, ns, {}, &trace::Sample::time_ns);
    const uint64_t after_ns = next != samples.end() ? (*next)->time_ns - ns : UINT64_MAX;
    const uint64_t before_ns = next != samples.begin() ? ns - next[-1]->time_ns : UINT64_MAX;
    if (std::min(before_ns, after_ns) > farthest_ns) return nullptr;
    return (after_ns < before_ns ? *next : next[-1])->stack;
}

const keel_stack* LaunchStacks::continued(const keel_stack& stack, uint64_t ns,
                                          Activities& activities) {
    // For a scalar loss, backward() first launches a kernel itself, which says exactly where it is.
    const keel_stack* caller = numbered(activities.of_thread(main_tid_).at_time(ns).last_stack);
    if (!calls_backward(caller)) caller = sampled_backward_call_near(ns);
    if (caller == nullptr) return &stack;
    const keel_stack*& joined = continued_[{&stack, caller}];
    if (joined == nullptr) {
        // Its frames inside that first launch are not those of this one.
        keel_stack outer = *caller;
        for (; outer.count > 1 && *outer.frames[0]->module != '\0'; ++outer.frames) --outer.count;
        while (outer.count > 1 && std::string_view(outer.frames[0]->function) == "_make_grads") {
            ++outer.frames;
            --outer.count;
        }
        joined = &reader_.continued(stack, outer);
    }
    return joined;
}

}  // namespace keel::analysis
