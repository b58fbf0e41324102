// The program's named ranges, and the work that each launched. An outer range includes the work of
// its inner ones. That is added up once at the end, so the depth of nesting costs nothing.
#include "parts/part.hpp"

namespace keel::parts::ranges {
namespace {

using namespace column;
using analysis::LaunchRanges;

constexpr keel_column range_columns[] = {name("name", "range").limited(),
                                         count("count", "count"),
                                         count("open", "open").hidden_if_zero(),
                                         time("total_ns", "total"),
                                         time("self_ns", "self"),
                                         time("gpu_ns", "GPU time").hidden_if_zero(),
                                         count("kernels", "kernels").hidden_if_zero(),
                                         time("kernel_ns"),
                                         count("copies", "copies").hidden_if_zero(),
                                         time("copy_ns"),
                                         count("regions", "OpenMP regions").hidden_if_zero(),
                                         time("region_ns", "in regions").hidden_if_zero()};
constexpr keel_column caveat_columns[] = {count("strays"), count("borrowed"), count("unknown"),
                                          count("too_many")};
constexpr keel_table tables[] = {
    table({"ranges", "Ranges", range_columns, "total_ns", 5, KEEL_TABLE_IN_SUMMARY}),
    table({.key = "range_caveats", .columns = caveat_columns, .flags = KEEL_TABLE_PRIVATE})};

struct Work {
    uint64_t kernels = 0;
    uint64_t kernel_ns = 0;
    uint64_t copies = 0;
    uint64_t copy_ns = 0;
    uint64_t regions = 0;
    uint64_t region_ns = 0;

    void operator+=(const Work& other) {
        kernels += other.kernels;
        kernel_ns += other.kernel_ns;
        copies += other.copies;
        copy_ns += other.copy_ns;
        regions += other.regions;
        region_ns += other.region_ns;
    }
};

class Ranges : analysis::GpuObserver {
public:
    static uint32_t wants(const keel_schema& schema) {
        if (analysis::may_mean(schema, KEEL_MEANING_RANGE))
            return KEEL_WANT_EVENTS | KEEL_WANT_BEGINS | KEEL_WANT_OUTSIDE;
        return analysis::may_mean(schema, KEEL_MEANING_REGION) ? KEEL_WANT_EVENTS : 0;
    }

    explicit Ranges(Analysis analysis) : analysis_(analysis), model_(model_of(analysis)) {
        model_.gpu_observers.push_back(this);
    }

    void on_event(const keel_event& event, const keel_moment& moment) {
        if (moment.meaning == KEEL_MEANING_REGION) return add_region(event, moment);
        if (moment.meaning != KEEL_MEANING_RANGE) return;
        if (moment.thread_ns == nullptr) return add_free_range(event, moment);
        std::vector<OpenRange>& stack = stack_of(moment.thread);
        if (event.phase == KEEL_PHASE_BEGIN) {
            stack.emplace_back() = {event.id, moment.now_ns};
            return;
        }
        if (stack.size() == 1 || stack.back().id != event.id) return add_free_range(event, moment);

        const OpenRange& range = stack.back();
        OpenRange& outer = stack[stack.size() - 2];
        const uint64_t ns = moment.now_ns - range.begin_ns;
        outer.nested_ns += ns;
        outer.regions += range.regions;
        outer.region_ns += range.region_ns;
        if (moment.is_outside == 0) {
            Totals& totals = totals_of(model_.label->number);
            totals.total_ns += ns;
            totals.self_ns += ns - range.nested_ns;
            totals.work.regions += range.regions;
            totals.work.region_ns += range.region_ns;
        }
        stack.pop_back();
    }

    void end_process() {
        for (const auto& [label, begin_ns] : never_stopped_) {
            const uint64_t ns = analysis_->end_ns - std::min(analysis_->end_ns, begin_ns);
            totals_of(label).total_ns += ns;
            totals_of(label).self_ns += ns;
        }
        if (model_.activities) add_launched_work(*model_.activities);
        for (size_t number = 1; number < totals_.size(); ++number)
            add_row(model_.labels[number], totals_[number]);
        analysis_.add_row("range_caveats",
                          {outside_ranges_, in_main_thread_ranges_, unknown_,
                           model_.activities && model_.activities->tree.is_full()});
    }

    static void conclude(Conclusion run) {
        const auto say = [&](const char* caveat, const char* sentence) {
            if (const uint64_t number = run.sum("range_caveats", caveat))
                run.footer("ranges", sentence + run.format(number, KEEL_UNIT_COUNT) + ".");
        };
        if (run.sum("ranges", "open") != 0)
            run.footer("ranges", "An open range counts until the end of its process.");
        say("borrowed",
            "Kernels that count in the main thread's ranges, because their own thread has none: ");
        say("strays", "Kernels launched outside any range of their thread: ");
        say("unknown", "Launches whose call is not in the trace: ");
        if (run.sum("range_caveats", "too_many") != 0)
            run.footer("ranges",
                       "There are too many different nestings of ranges, so some inner ranges do "
                       "not show their GPU work.");
    }

private:
    struct OpenRange {
        keel_id id = 0;
        uint64_t begin_ns = 0;
        uint64_t nested_ns = 0;  ///< in the ranges directly inside it
        uint64_t regions = 0;
        uint64_t region_ns = 0;
    };
    struct Totals {
        uint64_t total_ns = 0;
        uint64_t self_ns = 0;
        Work work;
    };

    /// Its first entry stands for no range.
    std::vector<OpenRange>& stack_of(uint32_t thread) {
        while (thread >= stacks_.size()) [[unlikely]]
            stacks_.emplace_back(1);
        return stacks_[thread];
    }
    Totals& totals_of(uint32_t label) {
        if (label >= totals_.size()) totals_.resize(label + 1);
        return totals_[label];
    }
    Work& launched_in(uint32_t node) {
        if (node >= launched_.size()) launched_.resize(node + 1);
        return launched_[node];
    }

    /// One that is started and stopped, and so encloses nothing.
    void add_free_range(const keel_event& event, const keel_moment& moment) {
        if (moment.is_outside != 0) return;
        if (is_open(event)) never_stopped_.emplace_back(model_.label->number, event.begin_ns);
        Totals& totals = totals_of(model_.label->number);
        totals.total_ns += event.end_ns - event.begin_ns;
        totals.self_ns += event.end_ns - event.begin_ns;
    }

    /// The time of a nested region is already in that of the outer one.
    void add_region(const keel_event& event, const keel_moment& moment) {
        const analysis::Thread::Frame& outer = model_.thread(moment.thread).frames().back();
        OpenRange& range = stack_of(moment.thread).back();
        ++range.regions;
        if (outer.regions == 0 && outer.cause == 0)
            range.region_ns += analysis_.recorded_ns(event.begin_ns, moment.now_ns);
        if (outer.cause == 0) return;
        if (regions_by_cause_.empty() || regions_by_cause_.back().first != outer.cause)
            regions_by_cause_.emplace_back(outer.cause, 0);
        ++regions_by_cause_.back().second;
    }

    void on_operation(const analysis::Gpu& /*gpu*/, const analysis::Operation& operation,
                      const LaunchRanges& ranges) override {
        if (operation.meaning == KEEL_MEANING_FILL ||
            !model_.is_in_window(operation.begin_ns,
                                 operation.is_open != 0 ? UINT64_MAX : operation.end_ns))
            return;
        const uint64_t ns =
            model_.unrecorded.clip(operation.end_ns) - model_.unrecorded.clip(operation.begin_ns);
        const bool is_kernel = operation.is_kernel();
        for (uint32_t i = 0; i < ranges.count; ++i) {
            Work& work = launched_in(ranges.nodes[i]);
            ++(is_kernel ? work.kernels : work.copies);
            (is_kernel ? work.kernel_ns : work.copy_ns) += ns;
        }
        unknown_ += ranges.is_unknown;
        in_main_thread_ranges_ += is_kernel && ranges.is_borrowed;
        outside_ranges_ += is_kernel && ranges.count == 0 && !ranges.is_unknown;
    }

    void add_launched_work(analysis::Activities& activities) {
        for (const auto& [cause, regions] : regions_by_cause_) {
            const LaunchRanges ranges = activities.ranges_of(cause);
            for (uint32_t i = 0; i < ranges.count; ++i)
                launched_in(ranges.nodes[i]).regions += regions;
        }
        for (size_t number = launched_.size(); number-- > 1;) {
            const analysis::RangeTree::Node& node = activities.tree.nodes()[number];
            totals_of(node.label).work += launched_[number];
            launched_[node.outer] += launched_[number];
        }
    }

    void add_row(const analysis::Label& label, const Totals& totals) const {
        const Work& work = totals.work;
        if (label.meaning != KEEL_MEANING_RANGE || !model_.plan.types[label.type].is_chosen ||
            label.count + work.kernels + work.copies == 0)
            return;
        const auto inside = [&](uint64_t value) {
            return label.schema->shape == KEEL_SHAPE_SPAN ? Cell(value) : Cell();
        };
        analysis_.add_row("ranges",
                          {label.name, label.count, label.open, totals.total_ns, totals.self_ns,
                           inside(work.kernel_ns + work.copy_ns), inside(work.kernels),
                           inside(work.kernel_ns), inside(work.copies), inside(work.copy_ns),
                           inside(work.regions), inside(work.region_ns)});
    }

    Analysis analysis_;
    ProcessModel& model_;
    std::vector<std::vector<OpenRange>> stacks_;                // by thread
    std::vector<Totals> totals_;                                // by label
    std::vector<Work> launched_;                                // by node of the tree of ranges
    std::vector<std::pair<uint32_t, uint64_t>> never_stopped_;  // a label and a begin
    /// How many regions a worker began, for each of the regions that it worked in.
    std::vector<std::pair<keel_id, uint64_t>> regions_by_cause_;
    uint64_t outside_ranges_ = 0;
    uint64_t in_main_thread_ranges_ = 0;
    uint64_t unknown_ = 0;
};

}  // namespace
}  // namespace keel::parts::ranges

KEEL_PART_OF_REPORT(ranges, Ranges, KEEL_ANALYSER_EVERY_PROCESS)
