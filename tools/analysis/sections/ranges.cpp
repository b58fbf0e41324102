// The program's named ranges, and the work that each launched, for any vendor's tracer.
//
// A range is a "marker.range". Work belongs to every range on its chain of parents, so an outer
// range includes its inner ones. Following those chains needs every event, so this gives up if no
// range comes early in the trace, and takes a second pass if one comes after all.
#include <fmt/format.h>

#include <algorithm>
#include <analysis/section.hpp>
#include <string_view>
#include <utility>

#include "by_name.hpp"
#include "chains.hpp"
#include "fields.hpp"

namespace keel::analysis {
namespace {

using namespace chains;

enum class Role { other, range, kernel, copy, region };

Role role_of(const keel_schema& schema) {
    const std::string_view kind = schema.kind;
    if (kind == "marker.range") return Role::range;
    if (kind == "ompt.parallel") return Role::region;
    if (schema.shape != KEEL_SHAPE_ASYNC) return Role::other;  // as a loop's "ompt.dispatch" is
    if (kind.ends_with(".dispatch") || kind.ends_with(".kernel")) return Role::kernel;
    return kind.ends_with(".copy") ? Role::copy : Role::other;
}

class Ranges : public Section {
public:
    explicit Ranges(const keel_trace& trace) : ends_ns_(trace.process_count) {
        for (uint32_t type = 0; type < trace.schema_count; ++type)
            roles_.push_back(role_of(*trace.schema(&trace, type)));
    }

    bool wants(uint32_t /*type*/, const keel_schema& /*schema*/) override { return true; }

    void add(const keel_event& event) override {
        has_ranges_ |= roles_[event.type] == Role::range;
        if (gave_up_) return;
        follow(event);
        gave_up_ = !has_ranges_ && ++events_on_trial_ == most_events_on_trial;
    }

    void end_process(uint32_t process, uint64_t end_ns) override {
        ends_ns_[process] = end_ns;
        settle(process);
    }

    void read_again(trace::Reader& reader) override {
        if (!has_ranges_ || gave_up_) strays_ = unfollowed_ = 0;
        if (!has_ranges_ || !gave_up_) return;
        uint32_t process = 0;
        reader.for_each(KEEL_ORDER_ANY, [&](const keel_event& event) {
            if (event.process != process) settle(std::exchange(process, event.process));
            follow(event);
            return true;
        });
        settle(process);
    }

    void finish(Results& results) override { results.tables.push_back(table()); }

private:
    static constexpr uint64_t most_events_on_trial = 100'000;

    struct RangeEvent {
        Link link;
        Totals* totals;
        uint64_t begin_ns;
    };

    void follow(const keel_event& event) {
        const uint64_t ns = event.end_ns - event.begin_ns;
        const Link link{event.id, event.parent, (event.flags & KEEL_EVENT_CAUSED) != 0};
        const Role role = roles_[event.type];
        if (role == Role::range) {
            const RangeEvent range{link, &limited_entry(totals_, event.name), event.begin_ns};
            range.totals->can_enclose |= event.schema->shape == KEEL_SHAPE_SPAN;
            if (!keel::is_open(event)) return add_range(range, event.end_ns);
            ++range.totals->open;
            return open_ranges_.push_back(range);
        }
        Work work = chains_.take_waiting(event.id);
        if (role == Role::kernel) work += {.kernels = 1, .kernel_ns = ns, .strays = 1};
        if (role == Role::copy) work += {.copies = 1, .copy_ns = ns};
        if (role == Role::region && number_of(event, "internal") == 0)
            work += {.regions = 1, .region_ns = number_of(event, "nested") != 0 ? 0 : ns};
        chains_.add(link, nullptr, work);
    }

    void add_range(const RangeEvent& range, uint64_t end_ns) {
        const uint64_t ns = std::max(end_ns, range.begin_ns) - range.begin_ns;
        Work work = chains_.take_waiting(range.link.id);
        Totals& totals = *range.totals;
        ++totals.count;
        totals.total_ns += ns;
        totals.self_ns += ns - std::min(work.nested_ns, ns);
        totals.work += work;
        work.nested_ns = ns;
        chains_.add(range.link, &totals, work);
    }

    void settle(uint32_t process) {
        for (const RangeEvent& range : std::exchange(open_ranges_, {}))
            add_range(range, ends_ns_[process]);
        unfollowed_ += chains_.unfollowed();
        strays_ += chains_.strays();
        chains_ = {};
    }

    [[nodiscard]] Table table() const {
        Work all;
        uint64_t open = 0;
        for (const auto& [name, totals] : totals_) {
            all += totals.work;
            open += totals.open;
        }
        // The text leaves out the columns of what the program does not use.
        const auto title = [](const char* text, uint64_t count) { return count != 0 ? text : ""; };
        Table table{.key = "ranges",
                    .title = "Ranges",
                    .columns = {{"name", "range", Unit::name},
                                {"count", "count", Unit::count},
                                {"open", title("open", open), Unit::count},
                                {"total_ns", "total", Unit::ns},
                                {"self_ns", "self", Unit::ns},
                                {"gpu_ns", title("GPU time", all.kernels + all.copies), Unit::ns},
                                {"kernels", title("kernels", all.kernels), Unit::count},
                                {"kernel_ns", "", Unit::ns},
                                {"copies", title("copies", all.copies), Unit::count},
                                {"copy_ns", "", Unit::ns},
                                {"regions", title("OpenMP regions", all.regions), Unit::count},
                                {"region_ns", title("in regions", all.regions), Unit::ns}},
                    .rank = 5,
                    .in_summary = true};
        for (const auto& [name, totals] : totals_) {
            const Work& work = totals.work;
            const auto inside = [known = totals.can_enclose](uint64_t value) {
                return known ? Cell(value) : Cell();
            };
            table.rows.push_back({name, totals.count, totals.open, totals.total_ns, totals.self_ns,
                                  inside(work.kernel_ns + work.copy_ns), inside(work.kernels),
                                  inside(work.kernel_ns), inside(work.copies), inside(work.copy_ns),
                                  inside(work.regions), inside(work.region_ns)});
        }
        table.sort_by("total_ns");
        if (open != 0) table.footer = "An open range counts until the end of its process. ";
        if (strays_ != 0)
            table.footer += fmt::format("Kernels launched outside any range of their thread: {}. ",
                                        format_cell(strays_, Unit::count));
        if (unfollowed_ != 0)
            table.footer += fmt::format(
                "Launches with a parent that is missing, or too far back to follow: {}. ",
                unfollowed_);
        if (!table.footer.empty()) table.footer.pop_back();
        return table;
    }

    std::vector<Role> roles_;
    std::vector<uint64_t> ends_ns_;  ///< by process
    bool has_ranges_ = false;
    bool gave_up_ = false;
    uint64_t events_on_trial_ = 0;
    Chains chains_;                        ///< of the current process
    std::vector<RangeEvent> open_ranges_;  ///< likewise: they last until its end
    ByName<Totals> totals_;
    uint64_t unfollowed_ = 0;
    uint64_t strays_ = 0;
};

}  // namespace

std::unique_ptr<Section> make_ranges(const keel_trace& trace) {
    return std::make_unique<Ranges>(trace);
}

}  // namespace keel::analysis
