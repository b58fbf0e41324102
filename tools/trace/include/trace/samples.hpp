// The samples of a trace, and the processes that they are of.
#pragma once

#include <keel/ext/analysis.h>

#include <algorithm>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <trace/stretch.hpp>
#include <unordered_map>
#include <vector>

namespace keel::trace {

struct Sample {
    static constexpr uint8_t no_state = KEEL_STATE_COUNT;

    uint64_t time_ns;
    uint64_t weight_ns;
    const keel_stack* stack;
    uint32_t tid;
    uint8_t activity;  ///< keel_activity
    /// It counts only if some process of the program was recording then.
    bool is_conditional = false;
    uint8_t state = no_state;  ///< the keel_state that its thread's events give it, if any
    bool woke = false;         ///< these two as in keel_new_sample
    uint32_t awaited_tid = 0;

    [[nodiscard]] bool is_runnable() const { return activity <= KEEL_WAITING_FOR_CORE; }
};
using Samples = std::vector<Sample>;  ///< in the order of time

struct SampledThread {
    std::string name;
    std::string cores;
};

struct SampledProcess {
    keel_process view{};  ///< its traced process's, if it has one
    std::string key;
    std::string program;
    std::string host;
    std::map<uint32_t, SampledThread> threads;
    std::optional<uint32_t> traced;  ///< its index among the processes that recorded events
    std::optional<uint32_t> parent;  ///< the process that made it, whatever that ran before
    std::vector<uint32_t> children;
    Stretch life;  ///< from its start to its last sample
    uint64_t running_ns = 0;
    /// Whether this is a process whose main thread decides how long the run takes. Its children
    /// count as its workers, and its ancestors are only wrappers that wait, such as a script or
    /// mpirun.
    bool is_main_process = false;
};

/// Of all launchers together.
struct SamplingTotals {
    void add(const SamplingTotals& other);

    std::map<std::string, uint64_t> lost;  ///< by cause
    std::vector<std::string> notes;
    // The peak is 0 if these are not known.
    uint64_t user_ns = 0;
    uint64_t system_ns = 0;
    uint64_t peak_memory_bytes = 0;
};

/// When a process that recorded events lived, and when it was recording.
struct RecordedLife {
    Stretch life;
    std::vector<Stretch> recorded;
};

/// Tells which samples count in a process that recorded no event, and so no pause. It follows the
/// processes that did: it is paused while some of those live and none records.
class SharedPauses {
public:
    explicit SharedPauses(const std::vector<RecordedLife>& processes);

    void remove_from(Samples& samples) const;
    [[nodiscard]] const std::vector<Stretch>& pauses() const { return pauses_; }

private:
    std::vector<Stretch> recorded_;  // both are sorted and disjoint
    std::vector<Stretch> pauses_;
};

/// Finds the samples that lie within each of a series of spans. Few spans have any, and those that
/// come in the order of their ends cost two comparisons.
class SampleCursor {
public:
    void add(Sample& sample) {
        if (samples_.empty()) next_ns_ = sample.time_ns;
        samples_.push_back(&sample);
    }

    std::span<Sample* const> within(uint64_t begin_ns, uint64_t end_ns) {
        if (end_ns < next_ns_ && begin_ns > previous_ns_) [[likely]]
            return {};
        const auto time_of = [](const Sample* sample) { return sample->time_ns; };
        const auto last = std::ranges::upper_bound(samples_, end_ns, {}, time_of);
        next_ns_ = last != samples_.end() ? (*last)->time_ns : UINT64_MAX;
        previous_ns_ = last != samples_.begin() ? last[-1]->time_ns : 0;
        return {std::ranges::lower_bound(samples_.begin(), last, begin_ns, {}, time_of), last};
    }

private:
    std::vector<Sample*> samples_;
    uint64_t previous_ns_ = 0;  // no sample lies between these two
    uint64_t next_ns_ = UINT64_MAX;
};

class Reader;

/// Continues the stacks of a process's workers into the code that began their parallel regions.
class RegionJoin {
public:
    explicit RegionJoin(Samples& samples);

    SampleCursor& cursor_of(uint32_t tid) { return by_thread_[tid]; }

    /// For each thread span that has ended; `inside` are its thread's samples in it.
    void note_span(const keel_event& span, uint32_t meaning, std::span<Sample* const> inside) {
        if (meaning == KEEL_MEANING_REGION && span.stack != 0 &&
            !all_.within(span.begin_ns, span.end_ns).empty())
            region_stacks_[span.id] = span.stack;
        if (meaning == KEEL_MEANING_WORK && (span.flags & KEEL_EVENT_CAUSED) != 0)
            for (Sample* sample : inside)
                causes_[sample] = span.parent;  // the outermost comes last
    }

    /// After the last span.
    void finish(Reader& reader, uint32_t process);

private:
    SampleCursor all_;
    std::unordered_map<uint32_t, SampleCursor> by_thread_;
    std::unordered_map<keel_id, uint32_t> region_stacks_;
    std::unordered_map<Sample*, keel_id> causes_;
};

}  // namespace keel::trace
