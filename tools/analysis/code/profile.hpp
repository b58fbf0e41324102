// One process's time, by function and by line.
#pragma once

#include <analysis/partial_report.hpp>

#include "code/tables.hpp"

namespace keel::analysis {

inline keel::Cell unless_empty(std::string_view text) {
    return text.empty() ? keel::Cell() : keel::Cell(text.data());
}

/// Adds to the tables of one of Keel's own parts in a partial report: by default, those of
/// code/tables.hpp.
class PartTables {
public:
    PartTables(PartialReport& partial, const Analysers& analysers,
               const char* part = code::analyser_name);

    void add(const char* table, std::initializer_list<keel::Cell> cells) const;

    PartialReport& partial;

private:
    const Analysers& analysers_;
    const Analyser& analyser_;
};

/// A blocked thread with no line of the user's is an idle helper, unless the run waits for it.
inline bool counts_as_blocked(const trace::SampledProcess& process, const trace::Sample& sample) {
    if (sample.is_runnable()) return false;
    const keel_stack& stack = *sample.stack;
    if (process.is_main_process) return stack.own >= 0 || sample.tid == process.view.pid;
    // Libraries such as multiprocessing start their helpers with `python -c`, whose file has this
    // name.
    return stack.own >= 0 && stack.frames[stack.own]->file != std::string_view("<string>");
}

class Profile {
public:
    void add_samples(const trace::SampledProcess& process, const trace::Samples& samples,
                     const PartTables& rows);
    void add_gpu_time(const keel_stack& launch, uint64_t ns) { by_stack_[&launch].gpu_ns += ns; }
    /// Adds the rows of functions and lines.
    void finish(const PartTables& rows) const;

    struct Times {
        uint64_t running_ns = 0;
        uint64_t blocked_ns = 0;
        uint64_t gpu_ns = 0;
    };

private:
    std::unordered_map<const keel_stack*, Times> by_stack_;
};

}  // namespace keel::analysis
