// Where the time of OpenMP's threads went. All times are differences of a thread's states, so a
// pause, a window or an MPI call inside a region needs no care here.
#include <cstring>

#include "links.hpp"

namespace keel::openmp {
namespace {

class OpenMp {
public:
    /// What interrupts serial code.
    static constexpr uint32_t states =
        KEEL_STATE_BIT(KEEL_STATE_NOT_RECORDED) | KEEL_STATE_BIT(KEEL_STATE_OVERHEAD) |
        KEEL_STATE_BIT(KEEL_STATE_WAITING_FOR_RANK) | KEEL_STATE_BIT(KEEL_STATE_WAITING_FOR_GPU) |
        KEEL_STATE_BIT(KEEL_STATE_WAITING_FOR_SYSTEM);

    static uint32_t wants(const keel_schema& schema) {
        if (!std::string_view(schema.kind).starts_with("ompt.")) return 0;
        const Layout layout(schema);
        if (layout.is_followed()) return KEEL_WANT_EVENTS | KEEL_WANT_BEGINS | KEEL_WANT_OUTSIDE;
        if (layout.kind == Kind::task_create || layout.kind == Kind::released)
            return KEEL_WANT_EVENTS | KEEL_WANT_OUTSIDE;
        return layout.kind != Kind::other ? KEEL_WANT_EVENTS : 0;
    }
    static void conclude(Conclusion run) { openmp::conclude(run); }

    explicit OpenMp(Analysis analysis)
        : analysis_(analysis),
          layouts_(analysis->trace->schema_count),
          sites_(analysis),
          teams_(analysis, sites_),
          links_(analysis) {}

    void on_event(const keel_event& event, const keel_moment& moment) {
        std::optional<Layout>& layout = layouts_[event.type];
        if (!layout) [[unlikely]]
            layout.emplace(*event.schema);
        if (layout->internal >= 0 && number_at(event, layout->internal) != 0) return;
        Thread& thread = thread_of(event.tid);
        if (event.phase != KEEL_PHASE_BEGIN)
            links_.at_end(thread, *moment.whole, *layout, moment.meaning);
        if (!layout->is_followed())
            return moment.is_outside == 0 ? add_other(thread, event, *layout) : void();
        const Times now = Times::of(moment.thread_ns);
        if (event.phase == KEEL_PHASE_BEGIN) {
            thread.frames.push_back({event.id, moment.now_ns, now.in_openmp_ns()});
            if (layout->kind == Kind::region) begin_region(thread, event, *layout, moment);
            if (layout->kind == Kind::implicit_task)
                begin_implicit_task(thread, event, *layout, moment);
            links_.at_begin(thread, *moment.whole, *layout, moment.meaning);
        } else if (thread.frames.back().id == event.id && thread.frames.size() > 1) {
            const Frame frame = thread.frames.back();
            thread.frames.pop_back();
            const uint64_t ns = now.in_openmp_ns() - frame.start_ns;
            thread.frames.back().nested_ns += ns;
            end_span(thread, event, *layout, moment, {frame.begin_ns, ns - frame.nested_ns});
        }
    }

    void on_state(const keel_stretch& stretch) {
        if (stretch.agent != KEEL_NONE) return;
        Serial& serial = thread_of(stretch.tid).serial;
        if (serial.after == nullptr || stretch.end_ns <= serial.claimed_until_ns) return;
        claim_serial(serial, stretch.begin_ns);
        serial.interrupted_ns += stretch.end_ns - serial.claimed_until_ns;
        serial.claimed_until_ns = stretch.end_ns;
    }

    void end_process() {
        for (auto& [tid, thread] : threads_) {
            for (const auto& [lock, held] : thread.held)
                held.lock->held_ns += analysis_.recorded_ns(held.since_ns, analysis_->end_ns);
            if (tid == analysis_.process().pid) end_serial(thread.serial, analysis_->end_ns);
        }
        teams_.settle_all();
        sites_.add_rows();
        analysis_.add_row("openmp_totals", {parallel_ns_, teams_.small_tasks, teams_.small_task_ns,
                                            largest_team_, barriers_});
        const Teams::Totals& all = teams_.outermost;
        analysis_.add_row("team_times", {analysis_.process().key, largest_team_, parallel_ns_,
                                         all.team_ns, all.busiest_ns, all.busy_ns, all.outside_ns});
    }

private:
    /// A span that has ended, and its time less that of the spans inside it.
    struct Ended {
        uint64_t begin_ns;
        uint64_t self_ns;
    };

    Thread& thread_of(uint32_t tid) {
        if (last_thread_.second == nullptr || last_thread_.first != tid) [[unlikely]]
            last_thread_ = {tid, &threads_[tid]};
        return *last_thread_.second;
    }
    Site& site_of(const keel_event& event, const Layout& layout) {
        if ((event.flags & KEEL_EVENT_RENAMED) != 0) [[unlikely]]
            return sites_.of_label(event.name);
        return sites_.at(event, number_at(event, layout.code));
    }
    /// A region that took a span's name is a library's, and so are its loops and barriers. Their
    /// places in that library would tell the user nothing.
    Site& site_in(const Thread& thread, const keel_event& event, const Layout& layout) {
        if (!thread.implicit_tasks.empty() && thread.implicit_tasks.back().site->is_label)
            [[unlikely]]
            return *thread.implicit_tasks.back().site;
        return site_of(event, layout);
    }
    static const char* sub_kind_of(const keel_event& event, const Layout& layout) {
        const char* name = enum_at(event, layout.sub_kind);
        return *name != '\0' ? name : layout.kind == Kind::construct ? event.schema->name : "other";
    }

    void add_other(Thread& thread, const keel_event& event, const Layout& layout) {
        // Lost events can leave locks that are never released.
        constexpr size_t most_held = 1 << 16;
        if (layout.kind == Kind::task_create) {
            ++site_of(event, layout).tasks_created;
            __builtin_prefetch(&task_work_.of(event.id));  // it mostly runs soon
            return;
        }
        if (layout.kind == Kind::acquired) {
            Waits& lock = site_of(event, layout).locks[sub_kind_of(event, layout)];
            ++lock.acquisitions;
            if (thread.held.size() < most_held)
                thread.held[number_at(event, layout.lock)] = {&lock, event.begin_ns};
        } else if (layout.kind == Kind::released) {
            if (const auto held = thread.held.extract(number_at(event, layout.lock)))
                held.mapped().lock->held_ns +=
                    analysis_.recorded_ns(held.mapped().since_ns, event.begin_ns);
        } else if (!thread.implicit_tasks.empty()) {
            thread.implicit_tasks.back().thread_phase.constructs.add(
                {&site_in(thread, event, layout), sub_kind_of(event, layout)},
                event.end_ns - event.begin_ns);
        }
    }

    void end_span(Thread& thread, const keel_event& event, const Layout& layout,
                  const keel_moment& moment, Ended span) {
        switch (layout.kind) {
            case Kind::task:
                return end_task(thread, event, layout, moment, span.self_ns);
            case Kind::wait:
            case Kind::acquire:
            case Kind::dependence_wait:
                return moment.meaning == KEEL_MEANING_LOCK_WAIT
                           ? end_lock_wait(thread, event, layout, moment, span.self_ns)
                           : end_wait(thread, event, layout, moment, span);
            case Kind::implicit_task:
                return end_implicit_task(thread, event, moment);
            case Kind::region:
                return end_region(thread, moment);
            default:
                return;
        }
    }

    void end_task(Thread& thread, const keel_event& event, const Layout& layout,
                  const keel_moment& moment, uint64_t ns) {
        if (moment.is_outside != 0) return;
        const keel_id task = number_at(event, layout.task);
        TaskWork::Entry& work = task_work_.of(task);
        const bool is_new = work.task != task || task == 0;
        work = {task, (is_new ? 0 : work.ns) + ns};
        Tally& tasks = site_of(event, layout).tasks;
        tasks = {tasks.count + is_new, tasks.total_ns + ns, std::max(tasks.max_ns, work.ns)};
        if (thread.implicit_tasks.empty()) return;
        thread.implicit_tasks.back().thread_phase.tasks += is_new;
        thread.implicit_tasks.back().thread_phase.task_work_ns += ns;
    }

    void end_lock_wait(Thread& thread, const keel_event& event, const Layout& layout,
                       const keel_moment& moment, uint64_t ns) {
        if (moment.is_outside != 0) return;
        Site& site = site_of(event, layout);
        const char* kind = sub_kind_of(event, layout);
        Waits& lock = site.locks[kind];
        lock.tally.add(ns);
        lock.acquisitions += layout.kind == Kind::dependence_wait;  // no other event counts these
        if (is_open(event)) lock.unfinished_ns += ns;
        if (!thread.implicit_tasks.empty())
            thread.implicit_tasks.back().thread_phase.add_lock_wait(
                sites_.cause(lock.cause, kind, site), ns);
    }

    void end_wait(Thread& thread, const keel_event& event, const Layout& layout,
                  const keel_moment& moment, Ended span) {
        ImplicitTask* implicit_task =
            !thread.implicit_tasks.empty() ? &thread.implicit_tasks.back() : nullptr;
        const bool is_barrier = moment.meaning == KEEL_MEANING_THREAD_WAIT;
        const char* kind = sub_kind_of(event, layout);
        barriers_ += is_barrier;
        const bool is_last = is_barrier && std::strcmp(kind, "barrier_implicit_parallel") == 0;
        thread.missed_a_region |= is_last && implicit_task == nullptr;
        if (is_barrier && is_open(event) && implicit_task != nullptr &&
            !implicit_task->is_primary) {
            // A worker that was never woken again seems still to be in its last region.
            const RegionRun& run = teams_.run_of(implicit_task->region);
            const uint64_t over_ns =
                run.end_ns.value_or(run.has_begun ? moment.now_ns : span.begin_ns);
            const Times late{
                .barrier_ns = std::min(
                    span.self_ns,
                    analysis_.recorded_ns(std::max(over_ns, span.begin_ns), moment.now_ns))};
            span.self_ns -= late.barrier_ns;
            leave_out(*implicit_task, late);
        }
        if (moment.is_outside == 0)
            site_in(thread, event, layout).barriers[kind].tally.add(span.self_ns);
        // The region's last barrier ends with the implicit task.
        if (is_barrier && implicit_task != nullptr && !is_last)
            end_phase(*implicit_task, run_of(*implicit_task), moment);
    }

    static void leave_out(ImplicitTask& implicit_task, const Times& times) {
        implicit_task.left_out = implicit_task.left_out + times;
        implicit_task.left_out_of_phase = implicit_task.left_out_of_phase + times;
    }

    RegionRun& run_of(const ImplicitTask& implicit_task) {
        RegionRun& run = teams_.run_of(implicit_task.region);
        if (run.site == nullptr) run.site = implicit_task.site;
        run.threads = std::max(run.threads, implicit_task.threads);
        return run;
    }

    void begin_implicit_task(Thread& thread, const keel_event& event, const Layout& layout,
                             const keel_moment& moment) {
        const Times now = Times::of(moment.thread_ns);
        const uint64_t threads = std::max<uint64_t>(number_at(event, layout.team_size), 1);
        largest_team_ = std::max(largest_team_, threads);
        const bool is_primary = number_at(event, layout.index) == 0;
        thread.implicit_tasks.push_back({event.id, event.parent, is_primary,
                                         &site_of(event, layout), threads, now, now,
                                         moment.thread_ns[KEEL_STATE_NOT_RECORDED]});
        thread.missed_a_region |= thread.regions.empty();
        if (thread.regions.empty() || thread.regions.back().id != event.parent) return;
        thread.regions.back().threads = threads;
        add_overhead(thread.regions.back(), moment);
    }

    /// The time since the region began, or since its own thread's implicit task ended.
    void add_overhead(OwnRegion& region, const keel_moment& moment) {
        const Times now = Times::of(moment.thread_ns);
        if (region.threads > 1)
            teams_.add_overhead(*region.site, moment.now_ns,
                                (now - region.at_last_implicit_task).total_ns());
        region.at_last_implicit_task = now;
    }

    void end_phase(ImplicitTask& implicit_task, RegionRun& run, const keel_moment& moment) {
        const Times now = Times::of(moment.thread_ns);
        implicit_task.thread_phase.times =
            now - implicit_task.at_phase_begin - implicit_task.left_out_of_phase;
        implicit_task.thread_phase.times.work_ns += implicit_task.nested_in_phase_ns;
        if (moment.thread_ns[KEEL_STATE_NOT_RECORDED] == implicit_task.unknown_at_begin_ns)
            teams_.report(run, implicit_task.phase++, implicit_task.thread_phase,
                          implicit_task.is_primary, moment.now_ns);
        implicit_task.at_phase_begin = now;
        implicit_task.left_out_of_phase = {};
        implicit_task.nested_in_phase_ns = 0;
        implicit_task.thread_phase = {};
    }

    void end_implicit_task(Thread& thread, const keel_event& event, const keel_moment& moment) {
        ImplicitTask& implicit_task = thread.implicit_tasks.back();
        RegionRun& run = run_of(implicit_task);
        const Times now = Times::of(moment.thread_ns);
        end_phase(implicit_task, run, moment);
        run.times = run.times + (now - implicit_task.at_begin - implicit_task.left_out);
        const Times whole = now - implicit_task.at_begin;
        run.busy_ns += whole.work_ns + whole.outside_ns;
        run.most_busy_ns = std::max(run.most_busy_ns, whole.work_ns + whole.outside_ns);
        ++run.threads_done;
        thread.implicit_tasks.pop_back();
        if (!thread.regions.empty() && thread.regions.back().id == event.parent)
            thread.regions.back().at_last_implicit_task = now;
        else
            teams_.settle_if_done(event.parent);
    }

    void begin_region(Thread& thread, const keel_event& event, const Layout& layout,
                      const keel_moment& moment) {
        Site* site = &site_of(event, layout);
        if (const Site* outer = !thread.regions.empty() ? thread.regions.back().site : nullptr;
            outer != nullptr && number_at(event, layout.code) == 0)  // as inside `teams`
            site = &sites_.named("a region in " + outer->text, outer->function, outer->file,
                                 outer->line);
        RegionRun& run = teams_.run_of(event.id);
        run.site = site;
        run.has_begun = true;
        const Times now = Times::of(moment.thread_ns);
        if (thread.implicit_tasks.empty() && thread.regions.empty()) {
            if (thread.serial.after == nullptr && !thread.missed_a_region &&
                event.tid == analysis_.process().pid)
                add_start(moment);
            end_serial(thread.serial, moment.now_ns);
        }
        thread.regions.push_back({event.id, site, now, now});
    }

    void end_region(Thread& thread, const keel_moment& moment) {
        OwnRegion region = thread.regions.back();
        thread.regions.pop_back();
        add_overhead(region, moment);
        const Times times = Times::of(moment.thread_ns) - region.at_begin;
        if (moment.is_outside == 0) region.site->runs.add(times.total_ns());
        RegionRun& run = teams_.run_of(region.id);
        run.end_ns = moment.now_ns;
        if (thread.implicit_tasks.empty() && thread.regions.empty())
            run.outermost_ns = times.total_ns();
        teams_.settle_if_done(region.id);
        if (!thread.implicit_tasks.empty()) {
            leave_out(thread.implicit_tasks.back(), times);
            thread.implicit_tasks.back().nested_in_phase_ns += times.total_ns();
        } else if (thread.regions.empty()) {
            parallel_ns_ += times.total_ns();
            thread.serial = {region.site, moment.now_ns, 0, moment.now_ns};
        }
    }

    /// The analysis begins with the first region, so it has not seen where the waits before that
    /// lay.
    void add_start(const keel_moment& moment) {
        Site& start = sites_.named("the program's start");
        if (const uint64_t ns = moment.thread_ns[KEEL_STATE_COMPUTING]) start.serial_after.add(ns);
        analysis_.claim(sites_.cause(start.serial_cause, "serial", start),
                        moment.now_ns - moment.thread_ns[KEEL_STATE_COMPUTING], moment.now_ns);
    }

    void claim_serial(Serial& serial, uint64_t end_ns) {
        if (end_ns <= serial.claimed_until_ns) return;
        analysis_.claim(sites_.cause(serial.after->serial_cause, "serial", *serial.after),
                        serial.claimed_until_ns, end_ns);
        serial.claimed_until_ns = end_ns;
    }

    void end_serial(Serial& serial, uint64_t end_ns) {
        if (serial.after == nullptr) return;
        claim_serial(serial, end_ns);
        if (const uint64_t ns = serial.claimed_until_ns - serial.begin_ns - serial.interrupted_ns)
            serial.after->serial_after.add(ns);
        serial = {};
    }

    Analysis analysis_;
    std::vector<std::optional<Layout>> layouts_;  // by type
    Sites sites_;
    Teams teams_;
    Links links_;
    TaskWork task_work_;
    std::unordered_map<uint32_t, Thread> threads_;
    std::pair<uint32_t, Thread*> last_thread_{};
    uint64_t parallel_ns_ = 0;  // in regions that are not nested
    // These two also count what lies outside the window.
    uint64_t largest_team_ = 0;
    uint64_t barriers_ = 0;
};

}  // namespace
}  // namespace keel::openmp

KEEL_ANALYSER(
    keel::analyser<keel::openmp::OpenMp>(keel::openmp::tables, KEEL_ANALYSER_NO_PREFIX),
    .name = "ompt-analysis", .version = KEEL_VERSION,
    .help =
        "The report's OpenMP tables, and findings about imbalance, locks, tasks and serial code")
