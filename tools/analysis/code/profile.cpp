#include "code/profile.hpp"

#include <fmt/format.h>

#include <base/text.hpp>
#include <utility>

#include "code/lines.hpp"

namespace keel::analysis {
namespace {

using base::base_name;
using Times = Profile::Times;

void operator+=(Times& sum, const Times& more) {
    sum = {sum.running_ns + more.running_ns, sum.blocked_ns + more.blocked_ns,
           sum.gpu_ns + more.gpu_ns};
}

/// What a function or a line has of all stacks.
struct Tally {
    /// A recursive function is in a stack many times, and counts once.
    void add_total(const keel_stack* stack, const Times& times) {
        if (std::exchange(last_stack, stack) != stack) total += times;
    }

    Times self;
    Times total;
    uint64_t with_inlined_ns = 0;
    const keel_stack* last_stack = nullptr;
};

/// By a function's name, its source file, its library, and for a line its number.
using Key = std::tuple<std::string_view, std::string_view, std::string_view, uint32_t>;

void add_functions(const std::map<Key, Tally>& functions, const PartTables& rows) {
    const bool has_samples = rows.partial.samples != 0;
    for (const auto& [key, tally] : functions) {
        const auto& [function, file, library, line] = key;
        rows.add("functions",
                 {function.empty() ? no_name : function.data(),
                  unless_empty(base_name(file.empty() ? library : file)), unless_empty(file),
                  unless_empty(library), tally.self.running_ns, tally.total.running_ns,
                  tally.with_inlined_ns, tally.total.blocked_ns, tally.total.gpu_ns,
                  has_samples ? tally.self.running_ns : tally.total.gpu_ns});
    }
}

void add_lines(const std::map<Key, Tally>& lines, const PartTables& rows) {
    for (const auto& [key, tally] : lines) {
        const auto& [function, file, library, line] = key;
        const Times& self = tally.self;
        rows.add("lines",
                 {function.data(), fmt::format("{}:{}", base_name(file), line), file.data(), line,
                  self.running_ns, tally.total.running_ns, self.blocked_ns, self.gpu_ns,
                  tally.total.gpu_ns, self.running_ns + self.blocked_ns + self.gpu_ns});
    }
}

}  // namespace

PartTables::PartTables(PartialReport& target, const Analysers& analysers, const char* part)
    : partial(target),
      analysers_(analysers),
      analyser_(*std::ranges::find(analysers.all, part, &Analyser::name)) {}

void PartTables::add(const char* table, std::initializer_list<keel::Cell> cells) const {
    const keel_cell* first = cells.begin();
    partial.tables[analysers_.table_of(analyser_, table)].add({first, cells.size()});
}

void Profile::add_samples(const trace::SampledProcess& process, const trace::Samples& samples,
                          const PartTables& rows) {
    struct Thread {
        uint64_t running_ns = 0;
        uint64_t core_wait_ns = 0;
    };
    std::map<uint32_t, Thread> threads;
    uint64_t whole_ns = 0;
    for (const trace::Sample& sample : samples) {
        Thread& thread = threads[sample.tid];
        if (sample.activity == KEEL_WAITING_FOR_CORE) {
            thread.core_wait_ns += sample.weight_ns;
        } else if (sample.activity == KEEL_RUNNING) {
            thread.running_ns += sample.weight_ns;
            by_stack_[sample.stack].running_ns += sample.weight_ns;
            whole_ns += sample.stack->is_whole != 0 ? sample.weight_ns : 0;
        } else if (counts_as_blocked(process, sample)) {
            by_stack_[sample.stack].blocked_ns += sample.weight_ns;
        }
    }
    if (samples.empty()) return;
    rows.partial.samples += samples.size();

    Thread all;
    const uint64_t life_ns = samples.back().time_ns - samples.front().time_ns;
    for (const auto& [tid, thread] : threads) {
        all = {all.running_ns + thread.running_ns, all.core_wait_ns + thread.core_wait_ns};
        if (const auto known = process.threads.find(tid); known != process.threads.end())
            rows.add("core_waits", {process.host, known->second.cores,
                                    thread.core_wait_ns > life_ns / 20 &&
                                        4 * thread.core_wait_ns > thread.running_ns,
                                    thread.running_ns, thread.core_wait_ns});
    }
    rows.add("sampled_programs", {std::string(base_name(process.program)), 1, threads.size(),
                                  samples.size(), all.running_ns, all.core_wait_ns, whole_ns});
}

void Profile::finish(const PartTables& rows) const {
    std::map<Key, Tally> functions;
    std::map<Key, Tally> lines;
    for (const auto& [stack, times] : by_stack_) {
        if (stack->count == 0) {
            Tally& unknown = functions[{"(not sampled)", "", "", 0}];
            unknown.self += times;
            unknown.total += times;
            unknown.with_inlined_ns += times.running_ns;
        }
        bool has_symbol = false;
        for (int32_t index = 0; index < static_cast<int32_t>(stack->count); ++index) {
            const keel_location& frame = *stack->frames[index];
            Tally& function = functions[{frame.function, frame.file, frame.module, 0}];
            function.add_total(stack, times);
            if (index == 0) function.self += times;
            if (frame.is_inlined == 0 && !std::exchange(has_symbol, true))
                function.with_inlined_ns += times.running_ns;
            if (index == stack->own && *frame.file == '\0')
                rows.partial.without_lines[std::string(base_name(frame.module))] +=
                    times.running_ns + times.blocked_ns + times.gpu_ns;
            if (frame.line == 0 || (frame.is_own == 0 && index != stack->own)) continue;
            Tally& line = lines[{frame.function, frame.file, "", frame.line}];
            line.add_total(stack, times);
            if (index == stack->own) line.self += times;
        }
    }
    add_functions(functions, rows);
    add_lines(lines, rows);
}

}  // namespace keel::analysis
