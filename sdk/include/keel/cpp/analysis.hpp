// Lets you write an analyser as a C++ class. keel/ext/analysis.h has the rules for each call, and
// docs/analysers.md has an example.
#pragma once

#include <initializer_list>
#include <keel/cpp/plugin.hpp>
#include <keel/cpp/tables.hpp>
#include <keel/cpp/trace.hpp>
#include <keel/cpp/values.hpp>
#include <string_view>

namespace keel {
inline namespace v1 {

/// Wraps a keel_analysis, without owning it, and is cheap to copy. Use `->` for the members that
/// have no wrapper here.
class Analysis {
public:
    explicit Analysis(const keel_analysis* analysis) : self_(analysis) {}

    const keel_analysis* operator->() const { return self_; }
    [[nodiscard]] const keel_analysis* get() const { return self_; }
    [[nodiscard]] const keel_process& process() const {
        return *self_->trace->process(self_->trace, self_->process);
    }
    [[nodiscard]] const char* agent_name(uint64_t agent) const {
        return self_->trace->agent_name(self_->trace, self_->process, agent);
    }
    [[nodiscard]] const keel_location& locate(const keel_event& event, uint64_t address) const {
        return *self_->trace->locate(self_->trace, &event, address);
    }

    void add_row(const char* table, std::initializer_list<Cell> cells) const {
        self_->add_row(self_, table, cells.begin(), static_cast<uint32_t>(cells.size()));
    }
    void notice(const std::string& sentence) const { self_->notice(self_, sentence.c_str()); }
    void gap(const std::string& sentence) const { self_->gap(self_, sentence.c_str()); }
    [[nodiscard]] uint32_t cause(const std::string& name) const {
        return self_->cause(self_, name.c_str());
    }
    void claim(uint32_t cause, uint64_t begin_ns, uint64_t end_ns) const {
        self_->claim(self_, cause, begin_ns, end_ns);
    }
    void blame(uint32_t cause, const keel_event& event, uint64_t ns) const {
        self_->blame(self_, cause, &event, ns);
    }
    [[nodiscard]] uint64_t recorded_ns(uint64_t begin_ns, uint64_t end_ns) const {
        return self_->recorded_ns(self_, begin_ns, end_ns);
    }
    void signal(uint32_t tid, uint64_t key, uint64_t ns) const {
        self_->signal(self_, tid, key, ns);
    }
    void waited(uint32_t tid, uint64_t key, uint64_t since_ns = KEEL_NONE) const {
        self_->waited(self_, tid, key, since_ns);
    }
    void exchange(const keel_exchange& side) const { self_->exchange(self_, &side); }

    /// Calls `visit(const keel_event&)` for each event for which `wants` gave KEEL_WANT_AGAIN. Call
    /// it only in `end_process`.
    template <class Visit>
    void read_again(keel_order order, Visit&& visit) const {
        detail::visit_events(visit, [&](auto call, void* user) {
            return self_->read_again(self_, order, call, user);
        });
    }

private:
    const keel_analysis* self_;
};

/// A keel_finding that owns its texts. That struct describes each member.
struct Finding {
    std::string kind;
    std::string cause;
    std::string what;
    std::string where;
    std::string advice;
    int32_t precedence = 0;
    double least_share = 0;
    uint64_t time_ns = 0;
    bool cause_is_prefix = false;
    const char* line_intro = nullptr;
    bool time_is_limit = false;
};

/// Wraps a keel_conclusion, without owning it, and is cheap to copy. It is valid during `conclude`.
class Conclusion {
public:
    /// One row of a merged table: `row["total_ns"].integer()`.
    class Row {
    public:
        Row(const keel_conclusion* conclusion, const char* table, uint32_t index)
            : self_(conclusion), table_(table), index_(index) {}
        Cell operator[](const char* column) const {
            return self_->cell(self_, table_, index_, column);
        }

    private:
        const keel_conclusion* self_;
        const char* table_;
        uint32_t index_;
    };

    explicit Conclusion(const keel_conclusion* conclusion) : self_(conclusion) {}

    const keel_conclusion* operator->() const { return self_; }

    /// Returns the table's rows, in the order in which the report shows them.
    [[nodiscard]] std::vector<Row> rows(const char* table) const {
        std::vector<Row> all;
        for (uint32_t i = 0, count = self_->row_count(self_, table); i < count; ++i)
            all.emplace_back(self_, table, i);
        return all;
    }
    [[nodiscard]] uint64_t sum(const char* table, const char* column) const {
        uint64_t total = 0;
        for (const Row& row : rows(table)) total += row[column].integer();
        return total;
    }

    void add_row(const char* table, std::initializer_list<Cell> cells) const {
        self_->add_row(self_, table, cells.begin(), static_cast<uint32_t>(cells.size()));
    }
    void footer(const char* table, const std::string& sentence) const {
        self_->footer(self_, table, sentence.c_str());
    }
    void notice(const std::string& sentence) const { self_->notice(self_, sentence.c_str()); }
    void gap(const std::string& sentence) const { self_->gap(self_, sentence.c_str()); }
    void checked(const char* what) const { self_->checked(self_, what); }
    void finding(const Finding& found) const {
        const keel_finding finding{sizeof(keel_finding),  found.precedence,    found.kind.c_str(),
                                   found.cause.c_str(),   found.time_ns,       found.least_share,
                                   found.what.c_str(),    found.where.c_str(), found.advice.c_str(),
                                   found.cause_is_prefix, found.line_intro,    found.time_is_limit};
        self_->finding(self_, &finding);
    }

    [[nodiscard]] std::string format(Cell cell, keel_unit unit) const {
        return self_->format(self_, cell, unit);
    }
    /// Formats a duration, as in "1.25 ms".
    [[nodiscard]] std::string time(Cell ns) const { return format(ns, KEEL_UNIT_NS); }
    /// Formats a count with its noun, as in "1 kernel" or "12,330 kernels".
    [[nodiscard]] std::string count(uint64_t number, const std::string& noun) const {
        return format(number, KEEL_UNIT_COUNT) + " " + noun + (number == 1 ? "" : "s");
    }

private:
    const keel_conclusion* self_;
};

/// Returns the service table of an analyser. For each process, it constructs an `A` from that
/// process's Analysis. `A` must have these members:
///
///     static uint32_t wants(const keel_schema&);
///     void on_event(const keel_event&, const keel_moment&);
///
/// It may also have these:
///
///     void end_process();
///     static void conclude(keel::Conclusion);
///     void on_state(const keel_stretch&);  // with: static constexpr uint32_t states
///
/// All but `wants` may throw. An exception counts as a failure of the analyser.
template <class A>
constexpr keel_analyser analyser(std::span<const keel_table> tables, uint32_t flags = 0) {
    keel_analyser made{};
    made.size = sizeof(keel_analyser);
    made.flags = flags;
    made.tables = tables.data();
    made.table_count = static_cast<uint32_t>(tables.size());
    made.wants = [](const keel_schema* schema) noexcept -> uint32_t { return A::wants(*schema); };
    made.begin_process = [](const keel_analysis* analysis, void** self) {
        return failure_of([&] { *self = new A{Analysis(analysis)}; });
    };
    made.on_event = [](void* self, const keel_event* event, const keel_moment* moment) {
        return failure_of([&] { static_cast<A*>(self)->on_event(*event, *moment); });
    };
    made.destroy = [](void* self) { delete static_cast<A*>(self); };
    if constexpr (requires { &A::on_state; }) {
        made.states = A::states;
        made.on_state = [](void* self, const keel_stretch* stretch) {
            return failure_of([&] { static_cast<A*>(self)->on_state(*stretch); });
        };
    }
    if constexpr (requires { &A::end_process; })
        made.end_process = [](void* self) {
            return failure_of([&] { static_cast<A*>(self)->end_process(); });
        };
    if constexpr (requires { &A::conclude; })
        made.conclude = [](const keel_conclusion* conclusion) {
            return failure_of([&] { A::conclude(Conclusion(conclusion)); });
        };
    return made;
}

/// Returns the description of a plugin that only provides `services` to the `keel` command, and is
/// never started in a program.
constexpr keel_plugin describe_offline(PluginInfo info, const keel_service* services) {
    info.flags |= KEEL_PLUGIN_OFFLINE;
    info.provides = services;
    return describe(info);
}

}  // namespace v1
}  // namespace keel

/// Defines the entry point of a plugin that is only an analyser:
/// `KEEL_ANALYSER(keel::analyser<Mine>(tables), .name = "mine", .version = "1", .help = "...")`.
#define KEEL_ANALYSER(service, ...)                             \
    static constexpr keel_analyser keel_own_analyser = service; \
    static constexpr keel_service keel_own_services[] = {       \
        {KEEL_ANALYSIS_SERVICE, &keel_own_analyser}, {}};       \
    KEEL_PLUGIN(keel::describe_offline({__VA_ARGS__}, keel_own_services))
