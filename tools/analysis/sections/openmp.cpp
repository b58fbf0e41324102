// Where the time of OpenMP's threads went: work, waits, imbalance and serial stretches.
//
// A thread's spans come inner first, so each passes what it found up to the span around it. Only
// imbalance needs several threads, and so memory for the runs that some have not yet reported.
#include <unordered_map>
#include <unordered_set>

#include "openmp_totals.hpp"
#include "pauses.hpp"

namespace keel::analysis {
namespace openmp {
namespace {

enum class Kind : uint8_t {
    other_span,
    initial_task,
    parallel,
    implicit_task,
    wait,
    reduction,
    task,
    acquire,
    task_create,
    acquired,
    released,
    pause,
};

/// A schema's kind and the indices of its fields; -1 for those that it lacks.
struct Layout {
    Kind kind = Kind::other_span;
    int code = -1;
    int sub_kind = -1;
    int team_size = -1;
    int index = -1;
    int nested = -1;
    int internal = -1;
    int lock = -1;
};

struct Span {
    Kind kind;
    keel_id id;
    keel_id parent;
    uint64_t begin_ns;
    uint64_t end_ns;
    Site* site = nullptr;
    std::string_view sub_kind = {};
    uint64_t team_size = 0;
    bool on_worker = false;
    bool nested = false;
    bool internal = false;
};

/// What the spans inside some span add up to.
struct Inside {
    keel_id parent = 0;
    uint64_t begin_ns = 0;
    Waits waits;
    uint64_t busy_ns = 0;  ///< in the outermost tasks and reductions
    uint64_t idle_ns = 0;  ///< waiting, outside those

    void add(const Inside& other) {
        waits += other.waits;
        busy_ns += other.busy_ns;
        idle_ns += other.idle_ns;
    }
};

struct Held {
    Site::Wait* lock;
    uint64_t since_ns;
};

/// The span that ended last.
struct Ended {
    keel_id parent = 0;
    uint64_t begin_ns = 0;
    uint64_t end_ns = 0;
};

struct Thread {
    std::vector<Inside> unclaimed;  ///< one for each span that has not ended yet
    std::vector<Span> open;
    std::unordered_map<uint64_t, Held> held;
    /// Whether the trace reaches back to the runtime's start. If not, the time before the first
    /// region that it holds need not have been serial.
    bool has_start = false;
    Tally before_first;
    Ended last;
    Tally* serial = nullptr;       ///< where the time since serial_since_ns goes
    uint64_t serial_since_ns = 0;  ///< the end of the last outermost region
};

/// One run of a region, until all of its team have reported.
struct Run {
    uint64_t reported = 0;
    uint64_t work_ns = 0;
    uint64_t busiest_ns = 0;
    uint64_t end_ns = 0;
};

/// Serial time, unless the recording was paused in it.
struct Stretch {
    Tally* tally;
    uint64_t begin_ns;
    uint64_t end_ns;
};

uint64_t less(uint64_t ns, uint64_t part) { return ns > part ? ns - part : 0; }

class OpenMp : public Section {
public:
    explicit OpenMp(const keel_trace& trace) : trace_(trace), layouts_(trace.schema_count) {
        for (uint32_t type = 0; type < trace.schema_count; ++type)
            has_openmp_ |= std::string_view(trace.schema(&trace, type)->kind).starts_with("ompt.");
    }

    bool wants(uint32_t type, const keel_schema& schema) override {
        static const std::map<std::string_view, Kind> kinds{
            {"ompt.parallel", Kind::parallel},
            {"ompt.implicit_task", Kind::implicit_task},
            {"ompt.sync_region_wait", Kind::wait},
            {"ompt.reduction", Kind::reduction},
            {"ompt.task", Kind::task},
            {"ompt.mutex_acquire", Kind::acquire},
            {"ompt.task_create", Kind::task_create},
            {"ompt.mutex_acquired", Kind::acquired},
            {"ompt.mutex_released", Kind::released}};
        const auto field = [&schema](const char* name) { return keel_schema_find(&schema, name); };
        const auto found = kinds.find(schema.kind);
        if (Pauses::is_pause(schema)) {
            layouts_.at(type).kind = Kind::pause;
            return true;
        }
        // Other plugins' spans may lie between ours.
        if (found == kinds.end()) return schema.shape == KEEL_SHAPE_SPAN && has_openmp_;
        if (field("codeptr_ra") < 0) {
            layouts_.at(type).kind = Kind::initial_task;
            return true;
        }
        layouts_.at(type) = {
            found->second,  field("codeptr_ra"), field("kind"),     field("actual_parallelism"),
            field("index"), field("nested"),     field("internal"), field("wait_id")};
        return true;
    }

    void add(const keel_event& event) override {
        const Layout& layout = layouts_[event.type];
        if (layout.kind == Kind::pause) return pauses_.add(event);
        const auto value = [&event](int index) {
            return index >= 0 && keel_event_has(&event, static_cast<uint32_t>(index))
                       ? event.values[index].u64
                       : 0;
        };
        Thread& thread = thread_of(event);
        const bool is_open = (event.flags & KEEL_EVENT_OPEN) != 0;
        if (layout.kind == Kind::other_span && !is_open && thread.unclaimed.empty()) {
            thread.last = {event.parent, event.begin_ns, event.end_ns};
            return;
        }
        if (layout.kind == Kind::released)
            return release(thread, value(layout.lock), event.begin_ns);

        if (layout.kind == Kind::initial_task) {
            thread.has_start = true;
            return;
        }

        Span span{layout.kind, event.id, event.parent, event.begin_ns, event.end_ns};
        if (layout.kind != Kind::other_span) {
            span.site = &site_at(event, value(layout.code));
            span.team_size = value(layout.team_size);
            span.on_worker = value(layout.index) != 0;
            span.nested = value(layout.nested) != 0;
            span.internal = value(layout.internal) != 0;
        }
        if (layout.sub_kind >= 0) {
            const char* name = keel_enum_name(
                keel_schema_field(event.schema, static_cast<uint32_t>(layout.sub_kind)),
                value(layout.sub_kind));
            span.sub_kind = name != nullptr ? name : "other";
        }

        if (layout.kind == Kind::task_create)
            ++span.site->tasks_created;
        else if (layout.kind == Kind::acquired)
            acquired(thread, span, value(layout.lock));
        else if (!is_open)
            close(thread, span);
        else if (thread.open.size() < most_per_thread)
            thread.open.push_back(span);
    }

    void end_process(uint32_t process, uint64_t end_ns) override {
        std::unordered_set<keel_id> running;
        for (auto& [tid, thread] : threads_) {
            keep_running_spans(thread);
            for (const Span& span : thread.open)
                if (span.kind == Kind::parallel) running.insert(span.id);
        }
        const uint32_t main_tid = trace_.process(&trace_, process)->pid;
        for (auto& [tid, thread] : threads_) {
            const uint64_t stop_ns = activity_end(thread, running, end_ns);
            for (Span span : thread.open) {
                span.end_ns = std::max(span.begin_ns, stop_ns);
                if (span.kind == Kind::acquire)
                    span.site->locks[span.sub_kind].unfinished_ns += span.end_ns - span.begin_ns;
                close(thread, span);
            }
            for (const auto& [lock, held] : thread.held)
                held.lock->held_ns += less(end_ns, held.since_ns);
            if (tid == main_tid && thread.serial_since_ns < end_ns &&
                thread.serial != &thread.before_first)
                add_serial(thread, end_ns);
        }
        for (const Stretch& stretch : long_stretches_) settle(stretch);
        for (const auto& [tid, thread] : threads_)
            if (thread.has_start && thread.before_first.count != 0)
                totals_.serial_at_start.add(thread.before_first.total_ns);
        long_stretches_.clear();
        pauses_.clear();
        threads_.clear();
        runs_.clear();
        sample_mask_ = 0;
        latest_thread_ = nullptr;
    }

    void finish(Results& results) override { totals_.add_tables(results); }

private:
    /// Lost events can leave entries that nothing claims.
    static constexpr size_t most_per_thread = 1 << 16;
    static constexpr size_t most_runs = 1 << 18;

    Thread& thread_of(const keel_event& event) {
        if (latest_thread_ != nullptr && latest_tid_ == event.tid) return *latest_thread_;
        const auto [entry, is_new] = threads_.try_emplace(event.tid);
        const keel_process& process = *trace_.process(&trace_, event.process);
        if (is_new && event.tid == process.pid) {
            entry->second.serial = &entry->second.before_first;
            entry->second.serial_since_ns = process.begin_ns;
        }
        latest_tid_ = event.tid;
        return *(latest_thread_ = &entry->second);
    }

    Site& site_at(const keel_event& event, uint64_t code) {
        const keel_location* location = code != 0 ? trace_.locate(&trace_, &event, code) : nullptr;
        Site*& site = sites_[location];
        if (site == nullptr)
            site = &totals_.sites[location != nullptr ? Place{location->text, location->function,
                                                              location->file, location->line}
                                                      : Place{"(unknown)"}];
        return *site;
    }

    static void acquired(Thread& thread, const Span& event, uint64_t lock) {
        Site::Wait& totals = event.site->locks[event.sub_kind];
        ++totals.acquisitions;
        if (thread.held.size() < most_per_thread) thread.held[lock] = {&totals, event.begin_ns};
    }

    static void release(Thread& thread, uint64_t lock, uint64_t now_ns) {
        const auto found = thread.held.find(lock);
        if (found == thread.held.end()) return;
        found->second.lock->held_ns += less(now_ns, found->second.since_ns);
        thread.held.erase(found);
    }

    void close(Thread& thread, const Span& span) {
        thread.last = {span.parent, span.begin_ns, span.end_ns};
        Inside inside;
        for (auto& stack = thread.unclaimed;
             !stack.empty() &&
             (stack.back().parent == span.id || stack.back().begin_ns > span.begin_ns);
             stack.pop_back())
            inside.add(stack.back());

        const uint64_t ns = less(span.end_ns, span.begin_ns);
        switch (span.kind) {
            case Kind::parallel:
                if (!span.internal) add_region(thread, span, ns);
                break;
            case Kind::implicit_task:
                if (!span.internal) add_share(span, ns, inside.waits);
                // To an outer region, all of an inner one is work.
                inside = {.busy_ns = span.on_worker ? 0 : inside.busy_ns};
                break;
            case Kind::wait:
                add_wait(span, less(ns, inside.busy_ns), inside);
                break;
            case Kind::acquire:
                span.site->locks[span.sub_kind].waits.add(ns);
                inside.waits.lock_ns += ns;
                inside.idle_ns += ns;
                break;
            case Kind::task:
                span.site->task_parts.add(less(ns, inside.busy_ns + inside.idle_ns));
                [[fallthrough]];
            case Kind::reduction:
                inside.busy_ns = ns;
                inside.idle_ns = 0;
                break;
            default:
                break;
        }
        if (inside.busy_ns == 0 && inside.waits.total() == 0) return;
        auto& stack = thread.unclaimed;
        if (stack.empty() || (stack.back().parent != span.parent && stack.size() < most_per_thread))
            stack.push_back({span.parent, span.begin_ns});
        stack.back().add(inside);
    }

    static void add_wait(const Span& span, uint64_t idle_ns, Inside& inside) {
        span.site->barriers[span.sub_kind].waits.add(idle_ns);
        (span.sub_kind.starts_with("task") ? inside.waits.task_ns : inside.waits.barrier_ns) +=
            idle_ns;
        inside.idle_ns += idle_ns;
    }

    void add_region(Thread& thread, const Span& span, uint64_t ns) {
        span.site->runs.add(ns);
        if (const auto run = runs_.find(span.id); run != runs_.end())
            run->second.end_ns = span.end_ns;
        if (span.nested) return;
        totals_.parallel_ns += ns;
        if (thread.serial != nullptr) add_serial(thread, span.begin_ns);
        thread.serial = &span.site->serial_after;
        thread.serial_since_ns = span.end_ns;
    }

    /// A pause that Keel's own thread recorded may be yet to come. It lasts a millisecond or more.
    void add_serial(const Thread& thread, uint64_t end_ns) {
        constexpr uint64_t long_ns = 1'000'000;
        const Stretch stretch{thread.serial, thread.serial_since_ns, end_ns};
        if (less(end_ns, stretch.begin_ns) >= long_ns)
            long_stretches_.push_back(stretch);
        else
            settle(stretch);
    }

    void settle(const Stretch& stretch) const {
        stretch.tally->add(pauses_.observed_ns(stretch.begin_ns, stretch.end_ns));
    }

    /// Adds one thread's part of a region.
    void add_share(const Span& span, uint64_t ns, const Waits& waits) {
        Site& site = *span.site;
        const uint64_t work_ns = less(ns, waits.total());
        site.work_ns += work_ns;
        site.waits += waits;
        site.threads = std::max(site.threads, span.team_size);
        if (!is_sampled(span.parent)) return;

        Run alone;
        Run& run = span.team_size > 1 ? runs_[span.parent] : alone;
        run.work_ns += work_ns;
        run.busiest_ns = std::max(run.busiest_ns, work_ns);
        if (++run.reported >= span.team_size) {
            site.compared_ns += run.work_ns;
            site.busiest_ns += run.busiest_ns;
            site.average_ns += run.work_ns / run.reported;
            runs_.erase(span.parent);
        } else if (runs_.size() > most_runs) {
            sample_mask_ = sample_mask_ << 1 | 1;
            std::erase_if(runs_, [this](const auto& entry) { return !is_sampled(entry.first); });
        }
    }

    /// When one thread is too far ahead of another, imbalance comes from a share of the runs.
    [[nodiscard]] bool is_sampled(keel_id region) const {
        return (region * 0x9e3779b97f4a7c15 >> 32 & sample_mask_) == 0;
    }

    /// Leaves the spans that the thread was in when the process ended, inner first. The other open
    /// ones lost their ends.
    static void keep_running_spans(Thread& thread) {
        std::vector<Span>& open = thread.open;
        std::ranges::sort(open, std::greater(),
                          [](const Span& span) { return std::pair(span.begin_ns, span.id); });
        const Ended& last = thread.last;
        size_t kept = 0;
        if (!open.empty() && (last.begin_ns <= open[0].begin_ns || last.parent == open[0].id))
            for (const Span& span : open)
                if (kept == 0 || open[kept - 1].parent == span.id) open[kept++] = span;
        open.resize(kept);
    }

    /// A worker that was never woken again seems still to be in its last region.
    [[nodiscard]] uint64_t activity_end(const Thread& thread,
                                        const std::unordered_set<keel_id>& running,
                                        uint64_t process_end_ns) const {
        const auto share = std::ranges::find_if(thread.open, &Span::on_worker);
        if (share == thread.open.end() || running.contains(share->parent)) return process_end_ns;
        const auto run = runs_.find(share->parent);
        return run != runs_.end() && run->second.end_ns != 0
                   ? run->second.end_ns
                   : std::max(thread.open.front().begin_ns, thread.last.end_ns);
    }

    const keel_trace& trace_;
    std::vector<Layout> layouts_;
    bool has_openmp_ = false;
    Totals totals_;
    std::unordered_map<const keel_location*, Site*> sites_;

    // Of the current process.
    std::unordered_map<uint32_t, Thread> threads_;
    std::unordered_map<keel_id, Run> runs_;
    Pauses pauses_;
    std::vector<Stretch> long_stretches_;
    uint64_t sample_mask_ = 0;
    uint32_t latest_tid_ = 0;
    Thread* latest_thread_ = nullptr;
};

}  // namespace
}  // namespace openmp

std::unique_ptr<Section> make_openmp(const keel_trace& trace) {
    return std::make_unique<openmp::OpenMp>(trace);
}

}  // namespace keel::analysis
