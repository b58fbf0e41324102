// The time of each stack of a trace, for the formats that hold a profile and no timeline.
#pragma once

#include <algorithm>
#include <base/text.hpp>
#include <keel/cpp/trace.hpp>
#include <map>
#include <vector>

namespace keel::exporting {

struct StackTotal {
    const keel_process* process;
    const keel_stack* stack;
    uint64_t samples = 0;  ///< of running threads
    uint64_t running_ns = 0;
    /// Of main threads, and of others in the user's own code. The rest are idle helpers.
    uint64_t blocked_ns = 0;
    uint64_t gpu_ns = 0;  ///< of the kernels and copies that it launched
};

/// A frame with no name goes by its library's.
inline std::string function_of(const keel_location& frame) {
    return *frame.function != '\0' ? frame.function
                                   : "[" + std::string(base::base_name(frame.module)) + "]";
}

/// What stands for the outer frames of a stack that is not whole.
inline constexpr const char* unknown_callers = "[unknown]";

class StackTotals {
public:
    explicit StackTotals(const keel_trace& trace) : trace_(trace) {}

    void add_samples() {
        for_each_sample(trace_, [this](const keel_sample& sample) {
            if (sample.activity == KEEL_RUNNING) {
                StackTotal& total = of(sample.process, sample.stack);
                ++total.samples;
                total.running_ns += sample.weight_ns;
            } else if (sample.activity != KEEL_WAITING_FOR_CORE &&
                       (sample.tid == sample.process->pid || sample.stack->own >= 0)) {
                of(sample.process, sample.stack).blocked_ns += sample.weight_ns;
            }
        });
    }

    /// An operation has its own stack, or that of the call which is its parent.
    void add_gpu_time() {
        for_each_event(trace_, KEEL_ORDER_ANY, [this](const keel_event& event) {
            if (event.process != process_) join_launches();
            process_ = event.process;
            const uint32_t meaning = event.schema->meaning;
            const bool is_on_gpu =
                event.schema->shape == KEEL_SHAPE_ASYNC &&
                (meaning == KEEL_MEANING_KERNEL || meaning == KEEL_MEANING_COPY ||
                 meaning == KEEL_MEANING_FILL || meaning == KEEL_MEANING_COMMUNICATION);
            const keel_stack* stack = trace_.stack(&trace_, &event);
            if (is_on_gpu && stack != nullptr)
                of(trace_.process(&trace_, process_), stack).gpu_ns +=
                    event.end_ns - event.begin_ns;
            else if (is_on_gpu)
                operations_.emplace_back(event.parent, event.end_ns - event.begin_ns);
            else if (stack != nullptr && meaning == KEEL_MEANING_CALL)
                calls_.emplace_back(event.id, stack);
        });
        join_launches();
    }

    /// In the order in which they first came.
    [[nodiscard]] const std::vector<StackTotal>& all() const { return totals_; }

private:
    using Call = std::pair<keel_id, const keel_stack*>;

    StackTotal& of(const keel_process* process, const keel_stack* stack) {
        const auto [entry, is_new] = indices_.try_emplace({process, stack}, totals_.size());
        if (is_new) totals_.push_back({process, stack});
        return totals_[entry->second];
    }

    void join_launches() {
        std::ranges::sort(calls_, {}, &Call::first);
        for (const auto& [parent, ns] : operations_)
            if (const auto call = std::ranges::lower_bound(calls_, parent, {}, &Call::first);
                call != calls_.end() && call->first == parent)
                of(trace_.process(&trace_, process_), call->second).gpu_ns += ns;
        calls_.clear();
        operations_.clear();
    }

    const keel_trace& trace_;
    std::vector<StackTotal> totals_;
    std::map<std::pair<const keel_process*, const keel_stack*>, size_t> indices_;
    uint32_t process_ = 0;  // whose calls and operations these are
    std::vector<Call> calls_;
    std::vector<std::pair<keel_id, uint64_t>> operations_;
};

}  // namespace keel::exporting
