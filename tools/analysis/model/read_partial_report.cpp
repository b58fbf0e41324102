// Analysing a trace's processes side by side.
#include <base/cores.hpp>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <trace/run_facts.hpp>

#include "code/sampled_only.hpp"
#include "model/passes.hpp"

namespace keel::analysis {
namespace {

/// Each needs some tens of megabytes.
constexpr size_t most_workers = 8;

/// Hands out processes, and merges their partial reports in the order of the processes, so that the
/// result does not depend on which worker is quicker.
class Work {
public:
    Work(const Plan& plan, PartialReport& whole, size_t workers, uint32_t first, uint32_t end)
        : plan_(plan),
          whole_(whole),
          count_(end - first),
          end_(end),
          most_ahead_(4 * workers),
          next_(first),
          merged_(first) {}

    void run() noexcept {
        try {
            while (const std::optional<uint32_t> index = take()) {
                double told = 0;
                const auto progress = [&](double fraction) {
                    if (fraction > told + 0.001) tell(fraction - std::exchange(told, fraction));
                };
                PartialReport partial = analyse_process(plan_, *index, progress);
                tell(1 - told);
                hand_in(*index, std::move(partial));
            }
        } catch (...) {
            const std::lock_guard lock(mutex_);
            failure_ = std::current_exception();
            merged_changed_.notify_all();
        }
    }

    void rethrow_failure() const {
        if (failure_) std::rethrow_exception(failure_);
    }

private:
    std::optional<uint32_t> take() {
        std::unique_lock lock(mutex_);
        merged_changed_.wait(lock, [this] { return failure_ || next_ - merged_ < most_ahead_; });
        return next_ < end_ && !failure_ ? std::optional(next_++) : std::nullopt;
    }

    void tell(double processes_more) {
        const std::lock_guard lock(mutex_);
        plan_.reader.tell_progress((processes_done_ += processes_more) / count_);
    }

    void hand_in(uint32_t index, PartialReport partial) {
        const std::lock_guard lock(mutex_);
        waiting_.emplace(index, std::move(partial));
        while (auto next = waiting_.extract(merged_)) {
            whole_.add(std::move(next.mapped()));
            ++merged_;
        }
        merged_changed_.notify_all();
    }

    const Plan& plan_;
    PartialReport& whole_;
    const uint32_t count_;
    const uint32_t end_;
    const size_t most_ahead_;
    std::mutex mutex_;  // guards the rest, and `whole_`
    std::condition_variable merged_changed_;
    uint32_t next_;
    uint32_t merged_;
    double processes_done_ = 0;
    std::map<uint32_t, PartialReport> waiting_;
    std::exception_ptr failure_;
};

void analyse_all(Plan& plan, PartialReport& whole, uint32_t first, uint32_t end) {
    const size_t workers = std::clamp<size_t>(std::min(base::usable_cores(), most_workers), 1,
                                              std::max(end - first, 1U));
    plan.memory_bytes /= workers;
    plan.reads_ahead = 2 * workers <= base::usable_cores();
    Work work(plan, whole, workers, first, end);
    std::vector<std::jthread> helpers;
    try {
        while (helpers.size() + 1 < workers) helpers.emplace_back([&work] { work.run(); });
    } catch (const std::system_error&) {  // those that did start do the work
    }
    work.run();
    helpers.clear();
    work.rethrow_failure();
}

void note_problems(const trace::Reader& reader, PartialReport& partial) {
    for (const std::string& line : reader.damage()) partial.damage.insert(line);
    for (const std::string& line : reader.symbol_problems()) partial.reading_notices.insert(line);
}

}  // namespace

PartialReport read_part(trace::Reader& reader, const Analysers& analysers,
                        const std::shared_ptr<TrailStore>& store, uint64_t part,
                        uint64_t part_count) {
    Plan plan(reader, analysers);
    plan.trail_store = store;
    PartialReport partial(analysers);
    const uint64_t count = reader.view().process_count;
    if (count != 0) partial.begin_ns = reader.begin_ns();
    analyse_all(plan, partial, static_cast<uint32_t>(count * part / part_count),
                static_cast<uint32_t>(count * (part + 1) / part_count));
    for (const Plan::Type& type : plan.types)
        partial.meanings.try_emplace(type.schema.kind, type.schema.meaning);
    note_problems(reader, partial);
    return partial;
}

PartialReport read_partial_report(trace::Reader& reader, const Analysers& analysers) {
    PartialReport partial =
        read_part(reader, analysers, make_trail_store(reader.view().directory), 0, 1);
    complete(partial, reader, analysers);
    return partial;
}

void complete(PartialReport& partial, trace::Reader& reader, const Analysers& analysers) {
    add_sampled_only(reader, analysers, partial);
    partial.sampling = reader.sampling_totals();

    const trace::Cut& cut = reader.cut();
    partial.run = reader.run();
    partial.clock = reader.clock();
    partial.has_all_ranks = cut.ranks.empty();
    partial.failures = trace::stored_failures(
        reader.view().directory, cut.isolated ? std::optional(*cut.ranks.begin()) : std::nullopt);
    note_problems(reader, partial);
    if (cut.from_ns != 0 && partial.samples == 0 &&
        std::ranges::all_of(partial.processes, [&](const ProcessFacts& process) {
            return process.life.end_ns <= cut.from_ns;
        }))
        partial.reading_notices.insert("the window starts after the end of the trace");
}

}  // namespace keel::analysis
