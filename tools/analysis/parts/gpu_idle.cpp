// A GPU's idle time between two operations, by what the thread that launched the second was doing.
#include <keel/cpp/leaders.hpp>

#include "parts/part.hpp"

namespace keel::parts::gpu_idle {
namespace {

using namespace column;
using analysis::Activity;
using analysis::Gpu;
using analysis::Operation;

constexpr keel_column idle_columns[] = {
    key("activity", "activity"),
    name("name", "name").limited(),
    count("count", "times"),
    time("total_ns", "idle"),
    most("max_ns", "longest", KEEL_UNIT_NS),
    at_most("next", "longest before", KEEL_UNIT_NAME, "max_ns")};
constexpr keel_column short_columns[] = {
    name("name", "kernel"),   name("range", "in range").limited(),
    count("count", "count"),  time("total_ns", "ran"),
    time("gap_ns", "waited"), time("graph_gap_ns").unseen()};
constexpr keel_table tables[] = {
    table({"gpu_idle", "GPU idle time between operations, by what the launching thread was doing",
           idle_columns, "total_ns", 13}),
    table({"short_kernels", "Short kernels after which the GPU waited for a launch", short_columns,
           "gap_ns", 14})};

/// An idle period counts as the cost of launching the next kernel if it is at most
/// `longest_launch_ns` long, and follows a kernel of at most `longest_short_kernel_ns`.
constexpr uint64_t longest_launch_ns = 500'000;
constexpr uint64_t longest_short_kernel_ns = 50'000;
/// A finding needs this many short kernels. The second limit applies if their idle time is most of
/// the run.
constexpr uint64_t least_launches = 100;
constexpr uint64_t least_launches_of_short_run = 20;

constexpr const char* own_code = "own code";
constexpr const char* unseen = "not recorded";
constexpr const char* launching = "launching short kernels";
constexpr const char* starting = "before the first kernel";

const char* activity_of(uint32_t meaning) {
    if (meaning == KEEL_MEANING_COMMUNICATION || meaning == KEEL_MEANING_COMMUNICATION_SET_UP)
        return "MPI";
    if (meaning == KEEL_MEANING_REGION) return "OpenMP region";
    return analysis::is_activity(meaning) ? "call" : own_code;
}

const char* advice_for(const std::string& activity, const std::string& name) {
    const auto has = [&name](const char* part) { return name.find(part) != std::string::npos; };
    if (activity == unseen)
        return "profile again with the host's calls recorded, for example with rocprofv3 "
               "--hip-trace --marker-trace";
    if (activity == "MPI")
        return "launch the next kernels before the MPI call, so that the GPU works during the "
               "communication";
    if (activity != "call")
        return "launch the next kernels before the host does that work, or move the work to "
               "another thread or to the GPU; in PyTorch, give the DataLoader num_workers";
    if (has("alloc") || has("Alloc") || has("free") || has("Free"))
        return "allocate once and reuse the memory, or use a memory pool";
    if (has("Synchronize") || has("wait"))
        return "each wait lets the GPU run out of work, so launch more work before waiting (in "
               "OpenMP, add nowait)";
    if (has("Launch"))
        return "a kernel's first launch also loads its code, so warm up before measuring; if later "
               "launches are slow too, launch fewer and larger kernels";
    return "make that call less often, or move it out of the loop";
}

class GpuIdle : public WithoutEvents, analysis::GpuObserver {
public:
    explicit GpuIdle(Analysis analysis) : analysis_(analysis), model_(model_of(analysis)) {
        model_.gpu_observers.push_back(this);
    }

    void end_process() const {
        const analysis::Labels& labels = model_.labels;
        const auto add_row = [&](const char* activity, const std::string& what, const Idle& idle) {
            if (idle.count != 0)
                analysis_.add_row("gpu_idle", {activity, what, idle.count, idle.total_ns,
                                               idle.longest_ns, labels[idle.next].name});
        };
        for (size_t label = 0; label < by_label_.size(); ++label)
            add_row(activity_in(labels[label]), labels[label].name, by_label_[label]);
        add_row(launching, "", launching_);
        add_row(starting, "", starting_);
        for (const auto& [key, kernels] : short_kernels_)
            analysis_.add_row("short_kernels",
                              {labels[key >> 32].name, labels[key & UINT32_MAX].name, kernels.count,
                               kernels.total_ns, kernels.idle_ns, kernels.graph_idle_ns});
    }

    static void conclude(Conclusion run) {
        if (run.sum("states", "idle_ns") == 0) return;
        run.checked("idle GPUs");
        run.checked("kernels too short to keep a GPU busy");
        for (const Conclusion::Row& row : run.rows("gpu_idle"))
            if (row["activity"].text() != launching && row["activity"].text() != starting)
                find_idle(run, row);
        find_launch_bound(run);
    }

private:
    struct Idle {
        uint64_t count = 0;
        uint64_t total_ns = 0;
        uint64_t longest_ns = 0;
        uint32_t next = 0;  ///< the label of the operation after the longest
        uint64_t last_period = 0;
        uint64_t in_last_period_ns = 0;
        std::optional<uint32_t> cause;
    };
    struct ShortKernels {
        uint64_t count = 0;
        uint64_t total_ns = 0;
        uint64_t idle_ns = 0;
        uint64_t graph_idle_ns = 0;  ///< of that, before another node of the same replay
    };

    /// An imported process may have only the GPU's events, and then it has no thread.
    [[nodiscard]] const char* activity_in(const analysis::Label& label) const {
        return model_.process.thread_count == 0 ? unseen : activity_of(label.meaning);
    }

    void on_operation(const Gpu& gpu, const Operation& operation,
                      const analysis::LaunchRanges& ranges) override {
        last_call_ = ranges.call;
        if (operation.is_kernel() && operation.is_open == 0) last_kernel_ = {&gpu, operation};
    }

    void on_idle(const Gpu& gpu, const Operation& last, const Operation& next) override {
        ++period_number_;
        // The time before the first kernel does not grow with the run, so no finding claims it.
        if (last_kernel_.first != &gpu)
            return static_cast<void>(add(starting_, last.end_ns, next.begin_ns, next));
        if (last.is_transfer == 0 && next.is_transfer == 0 &&
            next.begin_ns - last.end_ns <= longest_launch_ns &&
            last.end_ns - last.begin_ns <= longest_short_kernel_ns)
            return add_launch(gpu, last, next);

        analysis::Activities& activities = *model_.activities;
        analysis::ActivityLog& thread = activities.of_thread(next.tid);
        analysis::ActivityLog& ranges = activities.ranges_thread(thread);
        const auto add_own_code = [&](uint64_t begin_ns, uint64_t end_ns,
                                      const Activity& activity) {
            add_named(gpu, activities.tree.nodes()[activity.range].label, {begin_ns, end_ns}, next,
                      nullptr);
        };
        thread.walk(last.end_ns, next.begin_ns,
                    [&](uint64_t begin_ns, uint64_t end_ns, const Activity& activity) {
                        if (activity.call != 0)
                            add_named(gpu, activity.call, {begin_ns, end_ns}, next,
                                      model_.launch_stacks.for_user(
                                          model_.launch_stacks.numbered(activity.stack), next.tid,
                                          begin_ns, activities));
                        else if (&ranges == &thread)
                            add_own_code(begin_ns, end_ns, activity);
                        else
                            ranges.walk(begin_ns, end_ns, add_own_code);
                    });
    }

    /// A short copy or fill within the GPU is no kernel, so the idle time after it goes to the
    /// kernel before it.
    void add_launch(const Gpu& gpu, const Operation& last, const Operation& next) {
        const uint64_t idle_ns = add(launching_, last.end_ns, next.begin_ns, next);
        if (idle_ns == 0) return;
        if (!launching_.cause) launching_.cause = analysis_.cause(launching);
        model_.claims.add(*launching_.cause, last.end_ns, next.begin_ns, gpu.number);
        model_.claims.blame(*launching_.cause, next.stack, idle_ns);
        const Operation& kernel = last.is_kernel() ? last : last_kernel_.second;
        const uint64_t key = uint64_t{kernel.label} << 32 | kernel.range;
        if (kernel.label >= last_short_.size()) last_short_.resize(model_.labels.size());
        auto& recent = last_short_[kernel.label];
        if (recent.first != key) recent = {key, &short_kernels_[key]};
        ShortKernels& kernels = *recent.second;
        kernels.idle_ns += idle_ns;
        if (last.launcher == next.launcher &&
            model_.labels[last_call_].name.find("GraphLaunch") != std::string::npos)
            kernels.graph_idle_ns += idle_ns;
        if (!last.is_kernel() || !model_.is_in_window(last.begin_ns, last.end_ns)) return;
        ++kernels.count;
        kernels.total_ns +=
            model_.unrecorded.clip(last.end_ns) - model_.unrecorded.clip(last.begin_ns);
    }

    /// `call` is the stack of the call that the host is in, if it is in one that has a stack.
    void add_named(const Gpu& gpu, uint32_t label, trace::Stretch when, const Operation& next,
                   const keel_stack* call) {
        const auto [begin_ns, end_ns] = when;
        by_label_.resize(model_.labels.size());
        Idle& idle = by_label_[label];
        const uint64_t ns = add(idle, begin_ns, end_ns, next);
        if (ns == 0) return;
        const analysis::Label& named = model_.labels[label];
        if (!idle.cause) idle.cause = analysis_.cause(activity_in(named) + ("/" + named.name));
        model_.claims.add(*idle.cause, begin_ns, end_ns, gpu.number);
        if (call != nullptr)
            model_.claims.blame(*idle.cause, call, ns);
        else
            model_.claims.blame(*idle.cause, next.stack, ns, analysis::Evidence::next_launch);
    }

    /// Returns how much of it is inside the window.
    uint64_t add(Idle& idle, uint64_t begin_ns, uint64_t end_ns, const Operation& next) const {
        const uint64_t ns =
            model_.unrecorded.recorded_ns(std::max(begin_ns, model_.facts.life.begin_ns), end_ns);
        if (ns == 0) return 0;
        const bool is_new = std::exchange(idle.last_period, period_number_) != period_number_;
        idle.count += is_new;
        idle.total_ns += ns;
        idle.in_last_period_ns = (is_new ? 0 : idle.in_last_period_ns) + ns;
        if (idle.in_last_period_ns > idle.longest_ns) idle.next = next.label;
        idle.longest_ns = std::max(idle.longest_ns, idle.in_last_period_ns);
        return ns;
    }

    static void find_idle(Conclusion run, const Conclusion::Row& row) {
        const std::string activity = row["activity"].text();
        const std::string what = row["name"].text();
        const uint64_t times = row["count"].integer();
        const std::string range =
            activity == own_code && !what.empty() ? "in range " + what + "; " : "";
        run.finding(
            {.kind = "gpu_idle",
             .cause = activity + "/" + what,
             .what = fmt::format("the GPU is idle {} while the host {}",
                                 times == 1 ? "once" : run.count(times, "time"),
                                 activity == own_code ? "runs the program's own code"
                                 : activity == unseen ? "does something that was not recorded"
                                                      : "is in " + what),
             .where = range + "the longest idle period is before " +
                      run.format(row["next"], KEEL_UNIT_NAME),
             .advice = advice_for(activity, what),
             .precedence = idle});
    }

    static void find_launch_bound(Conclusion run) {
        const uint64_t kernels = run.sum("short_kernels", "count");
        const bool fills_run = run.sum("short_kernels", "gap_ns") > run->recorded_ns / 2;
        if (kernels < (fills_run ? least_launches_of_short_run : least_launches)) return;
        const std::string ranges = leaders(run, "short_kernels", "range", "gap_ns");
        const bool is_replayed =
            run.sum("short_kernels", "graph_gap_ns") > run.sum("short_kernels", "gap_ns") / 2;
        run.finding(
            {.kind = "launch_bound",
             .cause = launching,
             .what = fmt::format("the kernels are too short to keep the GPU busy: it finishes {} "
                                 "faster than {} them, in {} each on average",
                                 run.count(kernels, "kernel"),
                                 is_replayed ? "a replayed graph can start" : "the host can launch",
                                 run.time(run.sum("short_kernels", "total_ns") / kernels)),
             .where = (ranges.empty() ? "" : "ranges " + ranges + "; ") + "kernels " +
                      leaders(run, "short_kernels", "name", "gap_ns"),
             .advice = is_replayed ? "fuse these kernels, or give each one more work"
                                   : "fuse these kernels, give each one more work, or launch them "
                                     "together as a CUDA or HIP graph",
             .precedence = launch_bound});
    }

    Analysis analysis_;
    ProcessModel& model_;
    uint64_t period_number_ = 0;
    std::pair<const Gpu*, Operation> last_kernel_{};
    uint32_t last_call_ = 0;      // the label of the latest operation's
    std::vector<Idle> by_label_;  // of a call, or of the range that the program's own code is in
    Idle launching_;
    Idle starting_;
    std::unordered_map<uint64_t, ShortKernels> short_kernels_;  // by the labels of kernel and range
    std::vector<std::pair<uint64_t, ShortKernels*>> last_short_;  // by the kernel's label
};

}  // namespace
}  // namespace keel::parts::gpu_idle

KEEL_PART_OF_REPORT(gpu_idle, GpuIdle, KEEL_ANALYSER_EVERY_PROCESS)
