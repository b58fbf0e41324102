// Each rank's time, split into computing and communicating, and the MPI calls by name.
//
// A rank computes unless a thread waits for other ranks or a GPU runs a kernel that communicates;
// and even then, while one of its other kernels runs. MPI's start and shutdown are left out, and so
// is a listener: a thread that is in no team, and waits beside a main thread that communicates.
#include <base/name_map.hpp>
#include <optional>
#include <set>

#include "coverage.hpp"
#include "hangs.hpp"
#include "tables.hpp"

namespace keel::ranks {
namespace {

bool is_of_mpi(const keel_schema& schema) { return Layout::kind_of(schema) != Layout::Kind::other; }

bool has_mpi_calls(const keel_trace& trace) {
    for (uint32_t type = 0; type < trace.schema_count; ++type)
        if (is_of_mpi(*trace.schema(&trace, type))) return true;
    return false;
}

class Rank {
public:
    static constexpr uint32_t states =
        KEEL_STATE_BIT(KEEL_STATE_WAITING_FOR_RANK) | KEEL_STATE_BIT(KEEL_STATE_NOT_RECORDED);

    static uint32_t wants(const keel_schema& schema) {
        if (is_of_mpi(schema) || schema.meaning == KEEL_MEANING_WORK)
            return KEEL_WANT_EVENTS | KEEL_WANT_OUTSIDE;
        const bool may_be_kernel =
            schema.meaning == KEEL_MEANING_KERNEL || schema.meaning == KEEL_MEANING_COMMUNICATION;
        return may_be_kernel && schema.shape == KEEL_SHAPE_ASYNC ? KEEL_WANT_EVENTS : 0;
    }
    static void conclude(Conclusion run) { ranks::conclude(run); }

    explicit Rank(Analysis analysis)
        : analysis_(analysis),
          process_(analysis.process()),
          cause_(analysis.cause(waiting)),
          mpi_(analysis),
          communication_(analysis),
          kernels_(analysis),
          any_(analysis),
          exchanges_(analysis),
          layouts_(analysis->trace->schema_count) {
        if (process_.rank < 0 && !has_mpi_calls(*analysis->trace)) analysis->ignore(analysis.get());
    }

    void on_event(const keel_event& event, const keel_moment& moment) {
        if (moment.meaning == KEEL_MEANING_WORK) return add_team_thread(event.tid);
        std::optional<Layout>& layout = layouts_[event.type];
        if (!layout) [[unlikely]]
            layout.emplace(*event.schema);
        if (layout->kind == Layout::Kind::request) return exchanges_.add_request(event, *layout);
        if (layout->kind != Layout::Kind::other) return add_call(event, *layout, moment);
        if (process_.rank < 0) return;
        if (moment.meaning != KEEL_MEANING_COMMUNICATION) {
            kernels_.add(event.begin_ns, event.end_ns);
            any_.add(event.begin_ns, event.end_ns);
        } else if (is_open(event)) {
            stuck_since_ns_ = std::min(stuck_since_ns_, event.begin_ns);
        } else {
            add_wait(communication_, event.begin_ns, event.end_ns);
        }
    }

    void on_state(const keel_stretch& stretch) {
        if (process_.rank < 0) return;
        if (stretch.tid != process_.pid)
            add_other_thread(stretch);
        else if (stretch.state == KEEL_STATE_WAITING_FOR_RANK)
            add_wait(mpi_, stretch.begin_ns, stretch.end_ns);
        else if (stretch.state == KEEL_STATE_NOT_RECORDED)
            unknown_.emplace_back(stretch.begin_ns, stretch.end_ns);
    }

    void end_process() {
        add_open_calls(analysis_, exchanges_);
        settle_other_threads();
        if (spawns_ != 0 || (process_.rank < 0 && started_ns_ != 0))
            analysis_.add_row("spawning", {spawns_, spawns_ == 0});
        for (const auto& [name, calls] : calls_)
            if (calls.count != 0)
                analysis_.add_row("mpi_calls", {name, calls.count, calls.total_ns, calls.max_ns,
                                                calls.bytes ? Cell(*calls.bytes) : Cell()});
        // An MPI that cannot start usually ends the process from inside MPI_Init, by _exit or a
        // signal, so the tracer has no chance to say so.
        const bool has_ended =
            process_.ending == KEEL_ENDING_EXITED || process_.ending == KEEL_ENDING_ABRUPT;
        if (started_ns_ == UINT64_MAX && calls_.size() == 1 && has_ended)
            analysis_.notice("MPI did not start: a process ended inside MPI_Init");
        if (process_.rank >= 0 && analysis_->first_event_ns <= analysis_->last_event_ns)
            add_times();
    }

private:
    void add_wait(Coverage& kind, uint64_t begin_ns, uint64_t end_ns) {
        kind.add(begin_ns, end_ns);
        any_.add(begin_ns, end_ns);
        analysis_.claim(cause_, begin_ns, end_ns);
    }

    void add_team_thread(uint32_t tid) {
        if (tid != process_.pid && tid != last_team_thread_)
            team_threads_.insert(last_team_thread_ = tid);
    }

    void add_other_thread(const keel_stretch& stretch) {
        constexpr size_t most_undecided = 1 << 16;
        if (stretch.state != KEEL_STATE_WAITING_FOR_RANK) return;
        undecided_.push_back(stretch);
        if (undecided_.size() == most_undecided) settle_other_threads();
    }

    void settle_other_threads() {
        for (const keel_stretch& stretch : undecided_)
            if (!main_thread_communicates_ || team_threads_.contains(stretch.tid))
                add_wait(mpi_, stretch.begin_ns, stretch.end_ns);
        undecided_.clear();
    }

    void add_call(const keel_event& event, const Layout& layout, const keel_moment& moment) {
        Function& function = calls_[event.name];
        if (function.name.empty()) function = Function::named(event.name);
        if (layout.kind == Layout::Kind::polling)
            exchanges_.add_polling(*moment.whole, function);
        else
            exchanges_.add_call(*moment.whole, layout, function, moment.now_ns);
        const bool is_main = event.tid == process_.pid;
        main_thread_calls_ |= is_main;
        main_thread_communicates_ |= is_main && moment.meaning == KEEL_MEANING_COMMUNICATION;
        spawns_ += function.has_role(KEEL_MPI_SPAWNS);
        if (function.has_role(KEEL_MPI_ENDS_MPI)) {
            finalising_ns_ = event.begin_ns;
        } else if (function.has_role(KEEL_MPI_STARTS_MPI)) {
            finalising_ns_ = UINT64_MAX;  // sessions may follow each other
            if (started_ns_ == 0) started_ns_ = is_open(event) ? UINT64_MAX : event.end_ns;
        }
        if (moment.is_outside != 0) return;
        const uint64_t ns =
            (is_open(event) ? std::max(moment.now_ns, event.begin_ns) : event.end_ns) -
            event.begin_ns;
        ++function.count;
        if (moment.meaning == KEEL_MEANING_COMMUNICATION) analysis_.blame(cause_, event, ns);
        function.total_ns += ns;
        function.max_ns = std::max(function.max_ns, ns);
        if (const uint64_t bytes = number_at(event, layout.bytes, KEEL_NONE); bytes != KEEL_NONE)
            function.bytes = function.bytes.value_or(0) + bytes;
    }

    void add_times() {
        const uint64_t begin_ns = std::max(analysis_->first_event_ns, started_ns_);
        const uint64_t end_ns =
            std::min(stuck_since_ns_ != UINT64_MAX ? analysis_->end_ns : analysis_->last_event_ns,
                     finalising_ns_);
        add_wait(communication_, stuck_since_ns_, end_ns);
        // After a pause, the thread that calls MPI may be inside a call that was not recorded.
        uint64_t duration_ns = analysis_.recorded_ns(begin_ns, end_ns);
        for (const auto& [from_ns, to_ns] : unknown_)
            if (main_thread_calls_)
                duration_ns -=
                    analysis_.recorded_ns(std::max(from_ns, begin_ns), std::min(to_ns, end_ns));
        if (duration_ns == 0 &&
            analysis_.recorded_ns(analysis_->first_event_ns, analysis_->last_event_ns) == 0)
            return;

        const auto within = [duration_ns](uint64_t ns) { return std::min(ns, duration_ns); };
        const uint64_t waiting_ns =
            any_.total_ns() - std::min(any_.total_ns(), kernels_.total_ns());
        const uint64_t life_ns = analysis_->end_ns - analysis_->begin_ns;
        const bool has_holes =
            analysis_.recorded_ns(analysis_->begin_ns, analysis_->end_ns) < life_ns;
        analysis_.add_row(
            "rank_processes",
            {process_.key, process_.rank, process_.host, duration_ns,
             duration_ns - within(waiting_ns), within(mpi_.total_ns()),
             within(communication_.total_ns()), has_holes,
             started_ns_ != 0 || mpi_.total_ns() != 0 || communication_.total_ns() != 0, life_ns});
    }

    Analysis analysis_;
    const keel_process& process_;
    uint32_t cause_;
    Coverage mpi_;
    Coverage communication_;  // kernels that communicate
    Coverage kernels_;        // the others
    Coverage any_;
    uint64_t started_ns_ = 0;
    uint64_t finalising_ns_ = UINT64_MAX;
    uint64_t stuck_since_ns_ = UINT64_MAX;  // in a kernel that communicates
    bool main_thread_calls_ = false;
    std::vector<std::pair<uint64_t, uint64_t>> unknown_;  // of the main thread
    bool main_thread_communicates_ = false;
    std::vector<keel_stretch> undecided_;  // the waits of threads that may be listeners
    std::set<uint32_t> team_threads_;
    uint32_t last_team_thread_ = 0;
    uint64_t spawns_ = 0;
    base::NameMap<Function> calls_;
    Exchanges exchanges_;
    std::vector<std::optional<Layout>> layouts_;  // by type
};

}  // namespace
}  // namespace keel::ranks

KEEL_ANALYSER(
    keel::analyser<keel::ranks::Rank>(keel::ranks::tables,
                                      KEEL_ANALYSER_NO_PREFIX | KEEL_ANALYSER_EVERY_PROCESS),
    .name = "mpi-analysis", .version = KEEL_VERSION,
    .help = "The report's tables of ranks and MPI calls, and the findings about ranks that wait")
