// What GPU paging cost, in which allocations and during which kernels, and the ranges that thrash.
#include <fmt/format.h>

#include <analysis/section.hpp>
#include <array>
#include <keel/cpp/trace.hpp>

#include "by_name.hpp"
#include "fields.hpp"
#include "paging/attribution.hpp"

namespace keel::analysis {
namespace {

using namespace paging;
using keel::is_open;

enum class Kind {
    other,
    fault,
    migration,
    unmap,
    eviction,
    trouble,
    kernel,
    allocate,
    advise,
    free
};

constexpr int first_rank = 40;
constexpr uint64_t fault_bytes = 4096;  // a fault names one page

Kind kind_of(const keel_schema& schema) {
    static const std::map<std::string_view, Kind> kinds = {
        {"kfd.page_fault", Kind::fault},  {"kfd.migrate", Kind::migration},
        {"kfd.unmap", Kind::unmap},       {"kfd.queue_eviction", Kind::eviction},
        {"kfd.vm_fault", Kind::trouble},  {"kfd.throttle", Kind::trouble},
        {"kfd.reset", Kind::trouble},     {"hsa.dispatch", Kind::kernel},
        {"hsa.allocate", Kind::allocate}, {"hsa.free", Kind::free}};
    const std::string_view kind = schema.kind;
    // HIP's managed memory is mapped by the host and then described to the driver by this call.
    if (kind == "hsa.api" && schema.name != nullptr &&
        std::string_view(schema.name) == "hsa_amd_svm_attributes_set")
        return Kind::advise;
    const auto found = kinds.find(kind);
    return found != kinds.end() ? found->second : Kind::other;
}

/// Empty if the event has no such field or the value no name. It lives as long as the trace.
std::string_view enum_name(const keel_event& event, const char* field) {
    const keel_value* value = argument(event, field);
    if (value == nullptr) return {};
    const auto index = static_cast<uint32_t>(keel_schema_find(event.schema, field));
    const char* name = keel_enum_name(keel_schema_field(event.schema, index), value->u64);
    return name != nullptr ? name : "";
}

Range range_of(uint64_t address, uint64_t bytes) {
    return {address, address + std::min(bytes, UINT64_MAX - address)};
}
Range range_of(const keel_event& event) {
    return range_of(number_of(event, "address"), number_of(event, "bytes", fault_bytes));
}

bool is_foreign(const keel_event& event) { return number_of(event, "other_process") != 0; }
/// Either end of a migration is its GPU, and the other is the host.
bool goes_to_host(const keel_event& event) {
    return number_of(event, "src_agent", KEEL_NONE) == number_of(event, "agent");
}
bool succeeded(const keel_event& event) {
    return !is_open(event) && number_of(event, "error") == 0;
}

Cell text_cell(std::string_view text) { return text.empty() ? Cell() : Cell(std::string(text)); }
Cell address_cell(const Range& range) {
    return range.bytes() == 0 ? Cell() : Cell(fmt::format("{:#x}", range.begin));
}
Cell bytes_cell(uint64_t bytes) { return bytes == 0 ? Cell() : Cell(bytes); }

class Paging final : public Section {
public:
    explicit Paging(const keel_trace& trace) : trace_(trace) {}

    bool wants(uint32_t type, const keel_schema& schema) override {
        kinds_.resize(std::max<size_t>(kinds_.size(), size_t{type} + 1));
        kinds_[type] = kind_of(schema);
        return kinds_[type] != Kind::other && std::string_view(schema.kind).starts_with("kfd.");
    }

    void add(const keel_event& event) override {
        const Kind kind = kinds_[event.type];
        const char* gpu = trace_.agent_name(&trace_, event.process, number_of(event, "agent"));
        if (kind == Kind::trouble) return add_trouble(event, gpu);
        Totals& totals = is_foreign(event) ? foreign_ : own_;
        Total& total = totals[{gpu, title_of(kind, event), enum_name(event, "trigger")}];
        ++total.count;
        total.ns += event.end_ns - event.begin_ns;
        total.unfinished += !succeeded(event);
        if (!succeeded(event)) return;
        total.bytes += number_of(event, "bytes");
        if (event.end_ns > event.begin_ns) total.timed_bytes += number_of(event, "bytes");
    }

    /// Allocations and kernels only line up with paging in the order of time. Taking a second pass
    /// for that keeps no event in memory, and costs nothing in a trace without paging.
    void read_again(trace::Reader& reader) override {
        if (own_.empty()) return;
        trace::Types types;
        for (const Kind kind : kinds_) types.push_back(kind != Kind::other);
        const auto visit = [this](const keel_event& event) {
            attribute(event);
            return true;
        };
        reader.for_each(KEEL_ORDER_TIME, visit, types);
    }

    void finish(Results& results) override {
        for (const auto& [what, count] : troubles_)
            results.notices.push_back(count == 1 ? what
                                                 : fmt::format("{} ({} times)", what, count));
        results.tables.push_back(thrashing_table());
        results.tables.push_back(totals_table(own_, "paging", "GPU paging", first_rank + 1));
        results.tables.push_back(costs_table());
        results.tables.push_back(totals_table(foreign_, "paging_of_other_processes",
                                              "GPU paging of other processes", first_rank + 3));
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

    static std::string_view title_of(Kind kind, const keel_event& event) {
        if (kind == Kind::migration)
            return goes_to_host(event) ? "migration to host" : "migration to GPU";
        return kind == Kind::fault   ? "page fault"
               : kind == Kind::unmap ? "unmap"
                                     : "queue eviction";
    }

    void add_trouble(const keel_event& event, const char* gpu) {
        if (const char* task = text_of(event, "task_name"))
            ++troubles_[fmt::format("{} had an invalid memory access by \"{}\"", gpu,
                                    printable(task))];
        else if (argument(event, "causes") != nullptr)
            ++troubles_[fmt::format("{} was throttled", gpu)];
        else if (enum_name(event, "stage") == "before")
            ++troubles_[fmt::format("{} was reset", gpu)];
    }

    void attribute(const keel_event& event) {
        const Kind kind = kinds_[event.type];
        Attribution& process = processes_[event.process];
        if (kind == Kind::kernel) {
            std::string& name = kernel_names_[event.name];
            if (name.empty()) name = event.name;
            return process.kernel(number_of(event, "agent"), event.begin_ns,
                                  is_open(event) ? std::nullopt : std::optional(event.end_ns),
                                  name);
        }
        if (is_foreign(event)) return;
        const Occasion at{number_of(event, "agent"), event.begin_ns, event.end_ns - event.begin_ns,
                          range_of(event)};
        switch (kind) {
            case Kind::fault:
                return process.fault(at);
            case Kind::migration:
                return process.migration(at, goes_to_host(event), succeeded(event));
            case Kind::unmap:
                return process.unmap(at, enum_name(event, "trigger") == "unmap_from_cpu");
            case Kind::eviction:
                return process.eviction(at);
            case Kind::allocate:
                return process.allocate({at.range, enum_name(event, "kind")});
            case Kind::advise:
                return process.advise(
                    {range_of(number_of(event, "ptr"), number_of(event, "size")), "managed"});
            case Kind::free:
                return process.free(at.range);
            default:
                return;
        }
    }

    static Table totals_table(const Totals& totals, const char* key, const char* title, int rank) {
        Table table({.key = key,
                     .title = title,
                     .columns = {{"agent", "GPU"},
                                 {"name", "event"},
                                 {"trigger", "trigger"},
                                 {"count", "count", Unit::count},
                                 {"unfinished", "unfinished", Unit::count},
                                 {"total_ns", "time", Unit::ns},
                                 {"bytes", "bytes", Unit::bytes},
                                 {"gb_per_s", "GB/s", Unit::number}},
                     .rank = rank});
        for (const auto& [names, total] : totals) {
            const double rate = total.ns != 0 ? static_cast<double>(total.timed_bytes) /
                                                    static_cast<double>(total.ns)
                                              : 0;
            table.rows.push_back({text_cell(names[0]), text_cell(names[1]), text_cell(names[2]),
                                  total.count, total.unfinished, total.ns, bytes_cell(total.bytes),
                                  rate != 0 ? Cell(rate) : Cell()});
        }
        table.sort_by("total_ns");
        return table;
    }

    [[nodiscard]] Table costs_table() const {
        Table table({.key = "paging_by_allocation",
                     .title = "GPU paging by allocation and kernel",
                     .columns = {{"process", ""},
                                 pid_column(),
                                 {"allocation", "allocation"},
                                 {"allocation_bytes", "size", Unit::bytes},
                                 {"allocation_kind", ""},
                                 {"kernel", "during kernel", Unit::name},
                                 {"faults", "faults", Unit::count},
                                 {"fault_ns", "fault time", Unit::ns},
                                 {"migrations", "", Unit::count},
                                 {"to_gpu_bytes", "to GPU", Unit::bytes},
                                 {"to_host_bytes", "to host", Unit::bytes},
                                 {"migration_ns", "migration time", Unit::ns},
                                 {"unmaps", "", Unit::count},
                                 {"evictions", "", Unit::count},
                                 {"eviction_ns", "evicted", Unit::ns},
                                 {"total_ns", "", Unit::ns}},
                     .footer = "A fault's time includes the migration that it waits for.",
                     .rank = first_rank + 2});
        for (const auto& [index, attribution] : processes_) {
            const keel_process& process = *trace_.process(&trace_, index);
            for (const auto& [key, cost] : attribution.costs()) {
                const auto& [allocation, kernel] = key;
                table.rows.push_back(
                    {process.key, uint64_t{process.pid}, address_cell(allocation.range),
                     bytes_cell(allocation.range.bytes()), text_cell(allocation.kind),
                     text_cell(kernel), cost.faults, cost.fault_ns, cost.migrations,
                     cost.to_gpu_bytes, cost.to_host_bytes, cost.migration_ns, cost.unmaps,
                     cost.evictions, cost.eviction_ns,
                     std::max(cost.fault_ns, cost.migration_ns) + cost.eviction_ns});
            }
        }
        table.sort_by("total_ns");
        return table;
    }

    Table thrashing_table() {
        Table table(
            {.key = "thrashing",
             .title = "Memory that thrashes between host and GPU",
             .columns = {{"process", ""},
                         pid_column(),
                         {"address", "address"},
                         {"size_bytes", "size", Unit::bytes},
                         {"round_trips", "round trips", Unit::count},
                         {"moved_bytes", "moved", Unit::bytes},
                         {"total_ns", "time", Unit::ns},
                         {"allocation", "in allocation"},
                         {"allocation_bytes", "", Unit::bytes},
                         {"allocation_kind", ""},
                         {"kernel", "wanted by kernel", Unit::name}},
             .footer =
                 "Keep the host off these ranges between kernels, or leave them in host memory.",
             .rank = first_rank,
             .in_summary = true});
        for (auto& [index, attribution] : processes_) {
            const keel_process& process = *trace_.process(&trace_, index);
            for (const Thrashing& found : attribution.thrashing()) {
                const auto ns = saturated(found.ns + 0.5);
                table.rows.push_back({process.key, uint64_t{process.pid}, address_cell(found.range),
                                      found.range.bytes(), found.round_trips, found.moved_bytes, ns,
                                      address_cell(found.allocation.range),
                                      bytes_cell(found.allocation.range.bytes()),
                                      text_cell(found.allocation.kind), text_cell(found.kernel)});
            }
        }
        table.sort_by("total_ns");
        return table;
    }

    /// The text tells processes apart only if several used a GPU.
    [[nodiscard]] Column pid_column() const { return {"pid", processes_.size() > 1 ? "pid" : ""}; }

    const keel_trace& trace_;
    std::vector<Kind> kinds_;  // by type
    Totals own_;
    Totals foreign_;
    std::map<std::string, uint64_t> troubles_;
    ByName<std::string> kernel_names_;  // copies that outlive their events
    std::map<uint32_t, Attribution> processes_;
};

}  // namespace

std::unique_ptr<Section> make_paging(const keel_trace& trace) {
    return std::make_unique<Paging>(trace);
}

}  // namespace keel::analysis
