// Copies to or from pageable memory, which the runtime must pass through a buffer of its own.
//
// CUDA's copies say what their memory is. HIP's do not, but its calls show which memory is pinned.
#include <fnmatch.h>

#include "code/lines.hpp"
#include "parts/part.hpp"

namespace keel::parts::gpu_pageable {
namespace {

using namespace column;

constexpr keel_column columns[] = {key("location", "line"),
                                   name("name", "copy"),
                                   count("count", "count"),
                                   time("total_ns", "total"),
                                   time("exposed_ns", "with no kernel running"),
                                   time("idle_ns", "GPU idle in the call")};
constexpr keel_table tables[] = {
    table({"pageable_copies", "Copies to or from pageable memory", columns, "total_ns", 15})};

/// What the fastest PCIe link does with pinned memory. Pinning cannot save that part of a copy.
constexpr uint64_t pinned_bytes_per_ns = 50;

bool pins(const keel_schema& call) {
    return std::ranges::any_of(
        std::array{"*HostMalloc", "*HostAlloc", "*MallocHost", "*AllocHost", "*HostRegister",
                   "*MallocManaged"},
        [&](const char* pattern) { return fnmatch(pattern, call.name, 0) == 0; });
}

class Pageable : analysis::GpuObserver {
public:
    static uint32_t wants(const keel_schema& schema) {
        const bool is_copy = number_field(schema, "src") >= 0 && number_field(schema, "kind") >= 0;
        return schema.meaning == KEEL_MEANING_CALL && schema.field_count >= 2 &&
                       (is_copy || pins(schema))
                   ? KEEL_WANT_EVENTS | KEEL_WANT_OUTSIDE
                   : 0;
    }

    explicit Pageable(Analysis analysis)
        : analysis_(analysis), model_(model_of(analysis)), cause_(analysis.cause("pageable")) {
        model_.gpu_observers.push_back(this);
    }

    void on_event(const keel_event& call, const keel_moment& /*moment*/) {
        if (const std::string_view kind = enum_of(call, "kind");
            kind.ends_with("HostToDevice") || kind.ends_with("DeviceToHost")) {
            if (const keel_stack* stack = model_.launch_stacks.numbered(call.stack))
                host_addresses_[stack] = number_of(call, kind.ends_with("Device") ? "src" : "dst");
        } else if (pins(*call.schema)) {
            const uint64_t address =
                number_of(call, "ptr", number_of(call, "hostPtr", number_of(call, "dev_ptr")));
            uint64_t& end = pinned_[address];
            end = std::max(end, address + number_of(call, "size", number_of(call, "sizeBytes")));
        }
    }

    void end_process() const {
        for (const auto& [place, copies] : by_place_) {
            model_.claims.blame(cause_, place.first, copies.exposed_ns + copies.idle_ns);
            analysis_.add_row(
                "pageable_copies",
                {place.first != nullptr ? Cell(analysis::subject_of(*place.first)->text) : Cell(),
                 model_.labels[place.second].name, copies.count, copies.total_ns, copies.exposed_ns,
                 copies.idle_ns});
        }
    }

    static void conclude(Conclusion run) {
        if (run.rows("pageable_copies").empty()) return;
        run.finding({.kind = "pageable_copy",
                     .cause = "pageable",
                     .what = "the program copies to or from pageable host memory " +
                             run.count(run.sum("pageable_copies", "count"), "time") +
                             ", which is slower than pinned memory",
                     .advice = "allocate the host buffers as pinned memory, with cudaMallocHost or "
                               "hipHostMalloc, or in PyTorch with pin_memory=True",
                     .precedence = pageable_copy});
    }

private:
    struct Copies {
        uint64_t count = 0;
        uint64_t total_ns = 0;
        uint64_t exposed_ns = 0;
        uint64_t idle_ns = 0;
    };

    [[nodiscard]] bool is_pageable(const analysis::Operation& copy) const {
        if (copy.pageable_kib != 0) return true;
        // Memory may have been pinned while nothing was recorded.
        if (copy.is_transfer == 0 || !model_.unrecorded.holes().empty()) return false;
        const auto host = host_addresses_.find(copy.stack);
        if (host == host_addresses_.end()) return false;
        const auto after = pinned_.upper_bound(host->second);
        return after == pinned_.begin() || std::prev(after)->second <= host->second;
    }

    void on_operation(const analysis::Gpu& /*gpu*/, const analysis::Operation& copy,
                      const analysis::LaunchRanges& /*ranges*/) override {
        if (!is_pageable(copy) || !model_.is_in_window(copy.begin_ns, copy.end_ns)) return;
        Copies& copies = by_place_[{copy.stack, copy.label}];
        ++copies.count;
        copies.total_ns += model_.unrecorded.recorded_ns(copy.begin_ns, copy.end_ns);
    }

    void on_exposed_copy(const analysis::Gpu& gpu, const analysis::Operation& copy,
                         trace::Stretch when) override {
        const uint64_t ns = model_.unrecorded.recorded_ns(when.begin_ns, when.end_ns);
        if (ns == 0 || !is_pageable(copy)) return;
        by_place_[{copy.stack, copy.label}].exposed_ns += ns;
        const uint64_t pinned_ns = uint64_t{copy.pageable_kib} * 1024 / pinned_bytes_per_ns;
        model_.claims.add(cause_, std::max(when.begin_ns, copy.begin_ns + pinned_ns), when.end_ns,
                          gpu.number);
    }

    /// The GPU is idle while the call moves the data to or from the runtime's buffer.
    void on_idle(const analysis::Gpu& gpu, const analysis::Operation& last,
                 const analysis::Operation& next) override {
        const analysis::Operation& copy = is_pageable(next) ? next : last;
        if (!is_pageable(copy)) return;
        model_.activities->of_thread(copy.tid).walk(
            last.end_ns, next.begin_ns,
            [&](uint64_t begin_ns, uint64_t end_ns, const analysis::Activity& activity) {
                const uint64_t ns = model_.unrecorded.recorded_ns(begin_ns, end_ns);
                if (ns == 0 || model_.labels[activity.call].role != analysis::CallRole::copies ||
                    model_.launch_stacks.numbered(activity.stack) != copy.stack)
                    return;
                by_place_[{copy.stack, copy.label}].idle_ns += ns;
                model_.claims.add(cause_, begin_ns, end_ns, gpu.number);
            });
    }

    Analysis analysis_;
    ProcessModel& model_;
    uint32_t cause_;
    std::unordered_map<const keel_stack*, uint64_t>
        host_addresses_;                   // the last that each line copied
    std::map<uint64_t, uint64_t> pinned_;  // from each begin to its end
    std::map<std::pair<const keel_stack*, uint32_t>, Copies> by_place_;
};

}  // namespace
}  // namespace keel::parts::gpu_pageable

KEEL_PART_OF_REPORT(gpu_pageable, Pageable, KEEL_ANALYSER_EVERY_PROCESS)
