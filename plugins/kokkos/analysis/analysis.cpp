// The report's tables of Kokkos's loops, deep copies, fences and allocations. Regions, and the GPU
// work of each loop, need no analyser: they follow from the meanings of the events.
#include <algorithm>
#include <keel/cpp/analysis.hpp>
#include <optional>
#include <string_view>
#include <unordered_map>

namespace keel::kokkos {
namespace {

using namespace column;

constexpr keel_column loop_columns[] = {name("name", "loop").limited(),
                                        key("kind", "kind"),
                                        key("space", "space"),
                                        name("location", "line"),
                                        count("count", "count"),
                                        time("total_ns", "host time"),
                                        most("max_ns", "longest", KEEL_UNIT_NS)};
constexpr keel_column copy_columns[] = {
    name("name", "to").limited(),  key("dst_space", "in"),
    name("src_name", "from"),      key("src_space", "in"),
    name("location", "line"),      count("count", "count"),
    time("total_ns", "host time"), sum("bytes", "bytes", KEEL_UNIT_BYTES)};
constexpr keel_column fence_columns[] = {name("name", "fence").limited(), key("space", "space"),
                                         count("count", "count"), time("total_ns", "time"),
                                         most("max_ns", "longest", KEEL_UNIT_NS)};
constexpr keel_column memory_columns[] = {name("name", "label").limited(),
                                          key("space", "space"),
                                          count("count", "allocated"),
                                          count("freed", "freed"),
                                          sum("bytes", "in all", KEEL_UNIT_BYTES),
                                          most("size_bytes", "largest", KEEL_UNIT_BYTES)};
constexpr keel_table tables[] = {
    table({"loops", "Kokkos loops", loop_columns, "total_ns", 6}),
    table({"deep_copies", "Kokkos deep copies", copy_columns, "total_ns", 26}),
    table({"fences", "Kokkos fences", fence_columns, "total_ns", 27}),
    table({"allocations", "Kokkos allocations", memory_columns, "bytes", 28})};

enum class Kind { loop, deep_copy, fence, allocate, deallocate };

std::optional<Kind> kind_of(const keel_schema& schema) {
    const std::string_view kind = schema.kind;
    if (kind.starts_with("kokkos.parallel_")) return Kind::loop;
    if (kind == "kokkos.deep_copy") return Kind::deep_copy;
    if (kind == "kokkos.fence") return Kind::fence;
    if (kind == "kokkos.allocate") return Kind::allocate;
    if (kind == "kokkos.deallocate") return Kind::deallocate;
    return {};
}

struct Totals {
    uint64_t count = 0;
    uint64_t freed = 0;
    uint64_t ns = 0;
    uint64_t most_ns = 0;
    uint64_t bytes = 0;
    uint64_t most_bytes = 0;

    void add(const keel_event& event) {
        const uint64_t length_ns = event.end_ns - event.begin_ns;
        const uint64_t size = number_of(event, "bytes");
        ++count;
        ns += length_ns;
        most_ns = std::max(most_ns, length_ns);
        bytes += size;
        most_bytes = std::max(most_bytes, size);
    }
};

/// One table of one process. Its keys are texts, and the first is a label.
class Rows {
public:
    Totals& at(std::initializer_list<const char*> texts) {
        constexpr size_t most_rows = 20'000;  // labels may carry a step number
        key_.clear();
        for (const char* text : texts) key_.append(text != nullptr ? text : "").push_back('\0');
        if (const auto known = totals_.find(key_); known != totals_.end()) return known->second;
        if (totals_.size() >= most_rows)
            key_ = "(all other names)" + std::string(texts.size(), '\0');
        return totals_[key_];
    }

    /// `rest(totals)` gives the cells that follow the keys.
    template <class Rest>
    void add_to(Analysis analysis, const char* table, Rest rest) const {
        for (const auto& [texts, totals] : totals_) {
            std::vector<Cell> cells;
            for (size_t at = 0; at < texts.size(); at = texts.find('\0', at) + 1)
                cells.push_back(texts[at] != '\0' ? Cell(&texts[at]) : Cell());
            for (const uint64_t number : rest(totals)) cells.emplace_back(number);
            analysis->add_row(analysis.get(), table, cells.data(),
                              static_cast<uint32_t>(cells.size()));
        }
    }

private:
    std::string key_;
    std::unordered_map<std::string, Totals> totals_;  // by the texts, each with its NUL
};

class Tables {
public:
    static uint32_t wants(const keel_schema& schema) {
        return kind_of(schema) ? KEEL_WANT_EVENTS : 0;
    }

    explicit Tables(Analysis analysis) : analysis_(analysis) {}

    void on_event(const keel_event& event, const keel_moment& /*moment*/) {
        const auto text = [&](const char* field) { return text_of(event, field); };
        switch (*kind_of(*event.schema)) {
            case Kind::loop:
                return loops_
                    .at({event.name, event.schema->name, enum_of(event, "space"), line_of(event)})
                    .add(event);
            case Kind::deep_copy:
                return copies_
                    .at({text("dst_label"), text("dst_space"), text("src_label"), text("src_space"),
                         line_of(event)})
                    .add(event);
            case Kind::fence:
                return fences_.at({event.name, enum_of(event, "space")}).add(event);
            case Kind::allocate:
                return memory_.at({text("label"), text("space")}).add(event);
            case Kind::deallocate:
                ++memory_.at({text("label"), text("space")}).freed;
        }
    }

    void end_process() const {
        const auto times = [](const Totals& all) {
            return std::vector{all.count, all.ns, all.most_ns};
        };
        loops_.add_to(analysis_, "loops", times);
        fences_.add_to(analysis_, "fences", times);
        copies_.add_to(analysis_, "deep_copies",
                       [](const Totals& all) { return std::vector{all.count, all.ns, all.bytes}; });
        memory_.add_to(analysis_, "allocations", [](const Totals& all) {
            return std::vector{all.count, all.freed, all.bytes, all.most_bytes};
        });
    }

    static void conclude(Conclusion run) {
        const auto is_on_host = [](const Conclusion::Row& loop) {
            const std::string space = loop["space"].text();
            return space == "Serial" || space == "OpenMP" || space == "Threads";
        };
        if (!std::ranges::all_of(run.rows("loops"), is_on_host))
            run.footer("loops",
                       "On a GPU, host time may be only the launch. The table of kernels has the "
                       "GPU's time, under the same labels.");
        if (has(run, "names", "kind", "kokkos.") || has(run, "statistics", "kind", "kokkos."))
            return;
        if (has(run, "kernels", "name", "Kokkos::") ||
            has(run, "functions", "function", "Kokkos::"))
            run.notice(
                "the program uses Kokkos, but none of its labels were recorded: the plugin kokkos "
                "was off, another tool took its place, or this Kokkos needs "
                "plugins.kokkos.before_3_7 = true");
    }

private:
    static bool has(Conclusion run, const char* table, const char* column, const char* part) {
        return std::ranges::any_of(run.rows(table), [&](const Conclusion::Row& row) {
            return row[column].text().find(part) != std::string::npos;
        });
    }

    /// The user's, or null. Without lines, a static Kokkos cannot be told from the user's code.
    const char* line_of(const keel_event& event) const {
        const keel_stack* stack = analysis_->trace->stack(analysis_->trace, &event);
        if (stack == nullptr || stack->own < 0) return nullptr;
        const keel_location& own = *stack->frames[stack->own];
        return own.line != 0 ? own.text : nullptr;
    }

    Analysis analysis_;
    Rows loops_;
    Rows copies_;
    Rows fences_;
    Rows memory_;
};

}  // namespace
}  // namespace keel::kokkos

KEEL_ANALYSER(keel::analyser<keel::kokkos::Tables>(keel::kokkos::tables), .name = "kokkos-analysis",
              .version = KEEL_VERSION,
              .help = "The report's tables of Kokkos's loops, deep copies, fences and allocations",
              .prefix = "kokkos")
