// The time of each stack of a trace, for the formats that hold a profile and no timeline.
#pragma once

#include <algorithm>
#include <array>
#include <base/text.hpp>
#include <deque>
#include <keel/cpp/trace.hpp>
#include <keel/cpp/values.hpp>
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

    /// An operation has its own stack, or that of the call which is its parent. With neither, it
    /// goes by its name, below that of its operator if it has one.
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
                operations_.push_back(
                    {event.parent, event.end_ns - event.begin_ns, stack_for_name(event)});
            else if (stack != nullptr && meaning == KEEL_MEANING_CALL)
                calls_.emplace_back(event.id, stack);
        });
        join_launches();
    }

    /// In the order in which they first came.
    [[nodiscard]] const std::vector<StackTotal>& all() const { return totals_; }

private:
    using Call = std::pair<keel_id, const keel_stack*>;

    struct Operation {
        keel_id parent;
        uint64_t ns;
        const keel_stack* by_name;
    };
    struct NamedStack {
        std::array<keel_location, 2> locations{};
        std::array<const keel_location*, 2> frames{};
        keel_stack view{};
    };

    const keel_stack* stack_for_name(const keel_event& operation) {
        const char* outer = text_of(operation, "operator");
        const std::array<std::string_view, 2> names{operation.name, outer != nullptr ? outer : ""};
        if (const auto known = named_.find(names); known != named_.end())
            return &known->second.view;
        const std::array texts{texts_.emplace_back(names[0]).c_str(),
                               texts_.emplace_back(names[1]).c_str()};
        NamedStack& stack = named_[{texts[0], texts[1]}];
        for (size_t index = 0; index < texts.size(); ++index) {
            stack.locations[index] = {sizeof(keel_location), 0, texts[index], "", "", 0,
                                      texts[index]};
            stack.frames[index] = &stack.locations[index];
        }
        stack.view = {sizeof(keel_stack), names[1].empty() ? 1U : 2U, stack.frames.data(), -1, 0};
        return &stack.view;
    }

    StackTotal& of(const keel_process* process, const keel_stack* stack) {
        const auto [entry, is_new] = indices_.try_emplace({process, stack}, totals_.size());
        if (is_new) totals_.push_back({process, stack});
        return totals_[entry->second];
    }

    void join_launches() {
        std::ranges::sort(calls_, {}, &Call::first);
        for (const auto& [parent, ns, by_name] : operations_) {
            const auto call = std::ranges::lower_bound(calls_, parent, {}, &Call::first);
            const bool has_stack = call != calls_.end() && call->first == parent;
            of(trace_.process(&trace_, process_), has_stack ? call->second : by_name).gpu_ns += ns;
        }
        calls_.clear();
        operations_.clear();
    }

    const keel_trace& trace_;
    std::vector<StackTotal> totals_;
    std::map<std::pair<const keel_process*, const keel_stack*>, size_t> indices_;
    uint32_t process_ = 0;  // whose calls and operations these are
    std::vector<Call> calls_;
    std::vector<Operation> operations_;
    std::deque<std::string> texts_;
    std::map<std::array<std::string_view, 2>, NamedStack> named_;
};

}  // namespace keel::exporting
