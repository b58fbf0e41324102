// What GPU paging cost, in which allocations and during which kernels, and the ranges that thrash.
#include <array>
#include <base/name_map.hpp>
#include <charconv>
#include <cmath>

#include "attribution.hpp"
#include "events.hpp"
#include "tables.hpp"

namespace keel::paging {
namespace {

/// The texts here all end in a NUL.
Cell text_cell(std::string_view text) { return text.empty() ? Cell() : Cell(text.data()); }
Cell bytes_cell(uint64_t bytes) { return bytes == 0 ? Cell() : Cell(bytes); }

/// Empty for no range.
std::string address_of(const Range& range) {
    std::array<char, 16> digits{};
    return range.bytes() == 0
               ? ""
               : "0x" +
                     std::string(digits.data(),
                                 std::to_chars(digits.begin(), digits.end(), range.begin, 16).ptr);
}

class Paging {
public:
    static uint32_t wants(const keel_schema& schema) {
        if (kind_of(schema) == Kind::other) return 0;
        return KEEL_WANT_AGAIN |
               (std::string_view(schema.kind).starts_with("kfd.") ? KEEL_WANT_EVENTS : 0);
    }
    static void conclude(Conclusion run) { paging::conclude(run); }

    explicit Paging(Analysis analysis) : analysis_(analysis) {
        for (uint32_t type = 0; type < analysis->trace->schema_count; ++type)
            kinds_.push_back(kind_of(*analysis->trace->schema(analysis->trace, type)));
    }

    void on_event(const keel_event& event, const keel_moment& /*moment*/) {
        const Kind kind = kinds_[event.type];
        const char* gpu = analysis_.agent_name(number_of(event, "agent"));
        if (kind == Kind::trouble) return add_trouble(event, gpu);
        Total& total =
            (is_foreign(event) ? foreign_
                               : own_)[{gpu, title_of(kind, event), enum_of(event, "trigger")}];
        ++total.count;
        total.ns += event.end_ns - event.begin_ns;
        total.unfinished += !succeeded(event);
        if (!succeeded(event)) return;
        total.bytes += number_of(event, "bytes");
        if (event.end_ns > event.begin_ns) total.timed_bytes += number_of(event, "bytes");
    }

    /// Allocations and kernels only line up with paging in the order of time. Taking another pass
    /// for that keeps no event in memory, and costs nothing in a process without paging.
    void end_process() {
        add_totals("paging", own_);
        add_totals("paging_of_other_processes", foreign_);
        if (own_.empty()) return;
        analysis_.read_again(KEEL_ORDER_TIME,
                             [this](const keel_event& event) { attribute(event); });
        add_costs();
        add_thrashing(attribution_.thrashing());
    }

private:
    struct Total {
        uint64_t count = 0;
        uint64_t unfinished = 0;
        uint64_t ns = 0;
        uint64_t bytes = 0;
        uint64_t timed_bytes = 0;
    };
    /// By GPU, event and trigger.
    using Totals = std::map<std::array<std::string_view, 3>, Total>;

    static const char* title_of(Kind kind, const keel_event& event) {
        if (kind == Kind::migration)
            return goes_to_host(event) ? "migration to host" : "migration to GPU";
        return kind == Kind::fault   ? "page fault"
               : kind == Kind::unmap ? "unmap"
                                     : "queue eviction";
    }

    void add_trouble(const keel_event& event, const std::string& gpu) const {
        if (const char* task = text_of(event, "task_name"))
            analysis_.add_row("driver_troubles",
                              {gpu + " had an invalid memory access by \"" + task + "\"", 1});
        else if (argument(event, "causes") != nullptr)
            analysis_.add_row("driver_troubles", {gpu + " was throttled", 1});
        else if (std::string_view(enum_of(event, "stage")) == "before")
            analysis_.add_row("driver_troubles", {gpu + " was reset", 1});
    }

    void attribute(const keel_event& event) {
        const Kind kind = kinds_[event.type];
        if (kind == Kind::kernel) {
            std::string& name = kernel_names_[event.name];
            if (name.empty()) name = event.name;
            return attribution_.kernel(number_of(event, "agent"), event.begin_ns,
                                       is_open(event) ? std::nullopt : std::optional(event.end_ns),
                                       name);
        }
        if (is_foreign(event)) return;
        const Occasion at{number_of(event, "agent"), event.begin_ns, event.end_ns - event.begin_ns,
                          range_of(event)};
        switch (kind) {
            case Kind::fault:
                return attribution_.fault(at);
            case Kind::migration:
                return attribution_.migration(at, goes_to_host(event), succeeded(event));
            case Kind::unmap:
                return attribution_.unmap(
                    at, std::string_view(enum_of(event, "trigger")) == "unmap_from_cpu");
            case Kind::eviction:
                return attribution_.eviction(at);
            case Kind::allocate:
                return attribution_.allocate({at.range, enum_of(event, "kind")});
            case Kind::advise:
                return attribution_.advise(
                    {range_of(number_of(event, "ptr"), number_of(event, "size")), "managed"});
            case Kind::free:
                return attribution_.free(at.range);
            default:
                return;
        }
    }

    void add_totals(const char* table, const Totals& totals) const {
        for (const auto& [names, total] : totals)
            analysis_.add_row(table, {text_cell(names[0]), text_cell(names[1]), text_cell(names[2]),
                                      total.count, total.unfinished, total.ns,
                                      bytes_cell(total.bytes), bytes_cell(total.timed_bytes)});
    }

    void add_costs() const {
        const keel_process& process = analysis_.process();
        for (const auto& [key, cost] : attribution_.costs()) {
            const auto& [allocation, kernel] = key;
            analysis_.add_row(
                "paging_by_allocation",
                {process.key, process.pid, text_cell(address_of(allocation.range)),
                 bytes_cell(allocation.range.bytes()), text_cell(allocation.kind),
                 text_cell(kernel), cost.faults, cost.fault_ns, cost.migrations, cost.to_gpu_bytes,
                 cost.to_host_bytes, cost.migration_ns, cost.unmaps, cost.evictions,
                 cost.eviction_ns, std::max(cost.fault_ns, cost.migration_ns) + cost.eviction_ns});
        }
    }

    /// Which pages thrash is only known at the end, so their migrations take one more pass.
    void add_thrashing(const std::vector<Thrashing>& all) const {
        const keel_process& process = analysis_.process();
        std::map<uint64_t, uint64_t> begins_by_end;
        for (const Thrashing& found : all) {
            uint64_t& begin =
                begins_by_end.try_emplace(found.range.end, found.range.begin).first->second;
            begin = std::min(begin, found.range.begin);
            analysis_.add_row(
                "thrashing",
                {process.key, process.pid, text_cell(address_of(found.range)), found.range.bytes(),
                 found.round_trips, found.moved_bytes, std::llround(std::min(found.ns, 0x1p62)),
                 text_cell(address_of(found.allocation.range)),
                 bytes_cell(found.allocation.range.bytes()), text_cell(found.allocation.kind),
                 text_cell(found.kernel)});
        }
        if (all.empty()) return;
        const uint32_t cause = analysis_.cause("thrashing");
        analysis_.read_again(KEEL_ORDER_ANY, [&](const keel_event& event) {
            if (kinds_[event.type] != Kind::migration || is_foreign(event) || !succeeded(event))
                return;
            const Range moved = range_of(event);
            uint64_t bytes = 0;
            for (auto next = begins_by_end.upper_bound(moved.begin);
                 next != begins_by_end.end() && next->second < moved.end; ++next)
                bytes += moved.overlap({next->second, next->first});
            if (bytes == 0) return;
            const long double part =
                std::min(1.0L, static_cast<long double>(bytes) / moved.bytes());
            analysis_.claim(
                cause, event.begin_ns,
                event.begin_ns + static_cast<uint64_t>(part * (event.end_ns - event.begin_ns)));
        });
    }

    Analysis analysis_;
    std::vector<Kind> kinds_;  // by type
    Totals own_;
    Totals foreign_;
    base::NameMap<std::string> kernel_names_;  // copies that outlive their events
    Attribution attribution_;
};

}  // namespace
}  // namespace keel::paging

KEEL_ANALYSER(
    keel::analyser<keel::paging::Paging>(keel::paging::tables, KEEL_ANALYSER_NO_PREFIX),
    .name = "paging-analysis", .version = KEEL_VERSION,
    .help = "The report's tables of GPU paging, and the finding about memory that thrashes")
