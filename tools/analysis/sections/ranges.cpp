// The program's named ranges, and the work that each launched, for any vendor's tracer.
//
// A range is a "marker.range". Work belongs to every range on its chain of parents, so an outer
// range includes its inner ones. Following those chains needs every event, which is why this makes
// a pass of its own, and only over a trace that has ranges.
#include <fmt/format.h>

#include <algorithm>
#include <analysis/section.hpp>
#include <array>
#include <keel/cpp/trace.hpp>
#include <map>
#include <string_view>
#include <unordered_map>

#include "name_limit.hpp"

namespace keel::analysis {
namespace {

struct Work {
    uint64_t kernels = 0;
    uint64_t kernel_ns = 0;
    uint64_t copies = 0;
    uint64_t copy_ns = 0;
    uint64_t regions = 0;
    uint64_t region_ns = 0;
    uint64_t nested_ns = 0;  ///< in the outermost ranges inside, on the same thread
    uint64_t strays = 0;     ///< kernels that have met no range so far

    [[nodiscard]] uint64_t launches() const { return kernels + copies + regions; }
    void operator+=(const Work& other) {
        kernels += other.kernels;
        kernel_ns += other.kernel_ns;
        copies += other.copies;
        copy_ns += other.copy_ns;
        regions += other.regions;
        region_ns += other.region_ns;
        nested_ns += other.nested_ns;
        strays += other.strays;
    }
};

struct Totals {
    uint64_t count = 0;
    uint64_t open = 0;
    uint64_t total_ns = 0;
    uint64_t self_ns = 0;
    bool can_enclose = false;  ///< a range that is only started and stopped is nobody's parent
    Work work;
};

/// The parents of the latest few million events. IDs come in dense runs, so they are kept in pages.
class Ancestry {
public:
    struct Entry {
        keel_id parent = 0;  ///< KEEL_PARENT_NONE for none, since 0 is an event not seen
        Totals* range = nullptr;
    };

    void add(keel_id id, keel_id parent, Totals* range) {
        Page* page = find_page(id);
        if (page == nullptr) {
            if (pages_.size() == most_pages) forget_oldest();
            page = &pages_[id / page_size];
        }
        page->last_use = ++uses_;
        page->entries[id % page_size] = {parent != 0 ? parent : KEEL_PARENT_NONE, range};
    }

    const Entry* find(keel_id id) {
        const Page* page = find_page(id);
        const Entry* entry = page != nullptr ? &page->entries[id % page_size] : nullptr;
        return entry != nullptr && entry->parent != 0 ? entry : nullptr;
    }

private:
    static constexpr size_t page_size = 256;
    static constexpr size_t most_pages = 16384;  // 64 MiB

    struct Page {
        uint64_t last_use = 0;
        std::array<Entry, page_size> entries{};
    };

    Page* find_page(keel_id id) {
        if (last_page_ == nullptr || last_number_ != id / page_size) {
            last_number_ = id / page_size;
            const auto found = pages_.find(last_number_);
            last_page_ = found != pages_.end() ? &found->second : nullptr;
        }
        return last_page_;
    }

    void forget_oldest() {
        std::vector<uint64_t> uses;
        uses.reserve(pages_.size());
        for (const auto& [number, page] : pages_) uses.push_back(page.last_use);
        const auto limit = uses.begin() + most_pages / 4;
        std::nth_element(uses.begin(), limit, uses.end());
        std::erase_if(pages_, [&](const auto& page) { return page.second.last_use <= *limit; });
    }

    std::unordered_map<uint64_t, Page> pages_;
    Page* last_page_ = nullptr;
    uint64_t last_number_ = 0;
    uint64_t uses_ = 0;
};

/// Hands work up the chains of one process. Events come as they end: a kernel may come long after
/// its range, which Ancestry then knows, or before it, and then waits at the first span still open.
class Chains {
public:
    /// The work that has reached this event so far.
    Work take_waiting(keel_id id) {
        if (waiting_.empty()) return {};
        const auto node = waiting_.extract(id);
        return node ? node.mapped() : Work{};
    }

    void add(const keel_event& event, Totals* range, Work work) {
        ancestry_.add(event.id, event.parent, range);
        if (range != nullptr) work.strays = 0;
        if (event.parent == 0) strays_ += work.strays;
        if (event.parent == 0 || (work.launches() == 0 && work.nested_ns == 0)) return;
        keel_id id = event.parent;
        for (size_t steps = 0; steps < longest_chain; ++steps) {
            const Ancestry::Entry* ended = ancestry_.find(id);
            if (ended == nullptr) {
                if (waiting_.size() == most_waiting && !waiting_.contains(id)) break;
                waiting_[id] += work;
                return;
            }
            if (ended->range != nullptr) {
                work.strays = 0;
                ended->range->work += work;
            }
            if (ended->parent == KEEL_PARENT_NONE) {
                strays_ += work.strays;
                return;
            }
            id = ended->parent;
        }
        given_up_ += work.launches();
    }

    /// At the end: the launches with a parent that was lost, cut off or long forgotten.
    [[nodiscard]] uint64_t unfollowed() const {
        uint64_t count = given_up_;
        for (const auto& [id, work] : waiting_) count += work.launches();
        return count;
    }
    /// The kernels whose chains ended without a range.
    [[nodiscard]] uint64_t strays() const { return strays_; }

private:
    static constexpr size_t longest_chain = 20000;
    static constexpr size_t most_waiting = 1 << 19;

    Ancestry ancestry_;
    std::unordered_map<keel_id, Work> waiting_;
    uint64_t given_up_ = 0;
    uint64_t strays_ = 0;
};

enum class Role { other, range, kernel, copy, region };

Role role_of(const keel_schema& schema) {
    const std::string_view kind = schema.kind;
    if (kind == "marker.range") return Role::range;
    if (kind == "ompt.parallel") return Role::region;
    if (schema.shape != KEEL_SHAPE_ASYNC) return Role::other;  // as a loop's "ompt.dispatch" is
    if (kind.ends_with(".dispatch") || kind.ends_with(".kernel")) return Role::kernel;
    return kind.ends_with(".copy") ? Role::copy : Role::other;
}

bool is_set(const keel_event& event, const char* field) {
    const keel_value* value = argument(event, field);
    return value != nullptr && value->u64 != 0;
}

class Ranges : public Section {
public:
    explicit Ranges(const keel_trace& trace)
        : trace_(trace), roles_(trace.schema_count), ends_ns_(trace.process_count) {}

    bool wants(uint32_t type, const keel_schema& schema) override {
        roles_[type] = role_of(schema);
        return roles_[type] == Role::range;
    }
    void add(const keel_event& /*event*/) override { has_ranges_ = true; }
    void end_process(uint32_t process, uint64_t end_ns) override { ends_ns_[process] = end_ns; }

    void finish(Results& results) override {
        if (has_ranges_) follow_chains();
        results.tables.push_back(table());
    }

private:
    void follow_chains() {
        Chains chains;
        uint32_t process = 0;
        for_each_event(trace_, KEEL_ORDER_ANY, [&](const keel_event& event) {
            if (event.process != process) {
                unfollowed_ += chains.unfollowed();
                strays_ += chains.strays();
                chains = {};
                process = event.process;
            }
            follow(event, chains);
        });
        unfollowed_ += chains.unfollowed();
        strays_ += chains.strays();
    }

    void follow(const keel_event& event, Chains& chains) {
        const uint64_t ns = event.end_ns - event.begin_ns;
        Work work = chains.take_waiting(event.id);
        Totals* range = nullptr;
        switch (roles_[event.type]) {
            case Role::range:
                range = &add_range(event, work);
                break;
            case Role::kernel:
                work += {.kernels = 1, .kernel_ns = ns, .strays = 1};
                break;
            case Role::copy:
                work += {.copies = 1, .copy_ns = ns};
                break;
            case Role::region:
                if (!is_set(event, "internal"))
                    work += {.regions = 1, .region_ns = is_set(event, "nested") ? 0 : ns};
                break;
            case Role::other:
                break;
        }
        if ((event.flags & KEEL_EVENT_CAUSED) != 0) work.nested_ns = 0;
        chains.add(event, range, work);
    }

    Totals& add_range(const keel_event& event, Work& work) {
        auto known = totals_.find(std::string_view(event.name));
        if (known == totals_.end())
            known =
                totals_
                    .try_emplace(totals_.size() < most_names_of_a_kind ? event.name : other_names)
                    .first;
        Totals& totals = known->second;
        const bool open = (event.flags & KEEL_EVENT_OPEN) != 0;
        const uint64_t ns =
            std::max(open ? ends_ns_[event.process] : event.end_ns, event.begin_ns) -
            event.begin_ns;
        ++totals.count;
        totals.open += open ? 1 : 0;
        totals.total_ns += ns;
        totals.self_ns += ns - std::min(work.nested_ns, ns);
        totals.can_enclose |= event.schema->shape == KEEL_SHAPE_SPAN;
        totals.work += work;
        work.nested_ns = ns;
        return totals;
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
        constexpr size_t total_column = 3;
        std::ranges::stable_sort(table.rows, std::greater{}, [](const std::vector<Cell>& row) {
            return std::get<uint64_t>(row[total_column]);
        });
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

    const keel_trace& trace_;
    std::vector<Role> roles_;
    std::vector<uint64_t> ends_ns_;  ///< by process
    bool has_ranges_ = false;
    std::map<std::string, Totals, std::less<>> totals_;
    uint64_t unfollowed_ = 0;
    uint64_t strays_ = 0;
};

}  // namespace

std::unique_ptr<Section> make_ranges(const keel_trace& trace) {
    return std::make_unique<Ranges>(trace);
}

}  // namespace keel::analysis
