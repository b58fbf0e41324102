// The stack that launched each GPU operation.
#pragma once

#include "model/activities.hpp"

namespace keel::analysis {

class LaunchStacks {
public:
    /// `samples` are the process's, and may be empty.
    LaunchStacks(trace::Reader& reader, uint32_t process, uint32_t main_tid,
                 const trace::Samples& samples)
        : reader_(reader), process_(process), main_tid_(main_tid), samples_(samples) {}

    /// Null if the process has none of that number.
    const keel_stack* numbered(uint32_t number) {
        if (number == 0) return nullptr;
        const keel_stack& stack = reader_.stack(process_, number);
        return stack.count != 0 ? &stack : nullptr;
    }

    /// PyTorch's backward pass has a thread of its own, with no line of the user's. Its stacks are
    /// continued into the line that called backward(). Any other stack stays as it is.
    const keel_stack* for_user(const keel_stack* stack, uint32_t tid, uint64_t ns,
                               Activities& activities) {
        return stack == nullptr || stack->own >= 0 || tid == main_tid_
                   ? stack
                   : continued(*stack, ns, activities);
    }

private:
    const keel_stack* continued(const keel_stack& stack, uint64_t ns, Activities& activities);
    const keel_stack* sampled_backward_call_near(uint64_t ns);
    bool calls_backward(const keel_stack* stack);

    trace::Reader& reader_;
    uint32_t process_;
    uint32_t main_tid_;
    const trace::Samples& samples_;
    std::optional<std::vector<const trace::Sample*>> backward_samples_;
    std::unordered_map<const keel_stack*, bool> calls_backward_;
    std::map<std::pair<const keel_stack*, const keel_stack*>, const keel_stack*> continued_;
};

}  // namespace keel::analysis
