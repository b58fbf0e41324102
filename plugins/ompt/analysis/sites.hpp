// What one process adds up for each place in the source.
#pragma once

#include <map>
#include <optional>
#include <string_view>
#include <unordered_map>

#include "tables.hpp"

namespace keel::openmp {

/// A thread's recorded time, from its states.
struct Times {
    uint64_t work_ns = 0;
    uint64_t barrier_ns = 0;
    uint64_t task_ns = 0;     ///< in taskwait, at the end of a taskgroup, or for a dependence
    uint64_t lock_ns = 0;     ///< also for its turn in an ordered loop
    uint64_t outside_ns = 0;  ///< for another rank, a GPU or the system

    static Times of(const uint64_t* state_ns) {
        return {state_ns[KEEL_STATE_COMPUTING] + state_ns[KEEL_STATE_OVERHEAD],
                state_ns[KEEL_STATE_WAITING_FOR_THREAD], state_ns[KEEL_STATE_WAITING_FOR_TASK],
                state_ns[KEEL_STATE_WAITING_FOR_LOCK],
                state_ns[KEEL_STATE_WAITING_FOR_RANK] + state_ns[KEEL_STATE_WAITING_FOR_GPU] +
                    state_ns[KEEL_STATE_WAITING_FOR_SYSTEM]};
    }

    [[nodiscard]] uint64_t in_openmp_ns() const { return work_ns + barrier_ns + task_ns + lock_ns; }
    [[nodiscard]] uint64_t total_ns() const { return in_openmp_ns() + outside_ns; }
    Times operator+(const Times& other) const {
        return {work_ns + other.work_ns, barrier_ns + other.barrier_ns, task_ns + other.task_ns,
                lock_ns + other.lock_ns, outside_ns + other.outside_ns};
    }
    Times operator-(const Times& other) const {
        return {work_ns - other.work_ns, barrier_ns - other.barrier_ns, task_ns - other.task_ns,
                lock_ns - other.lock_ns, outside_ns - other.outside_ns};
    }
};

struct Tally {
    uint64_t count = 0;
    uint64_t total_ns = 0;
    uint64_t max_ns = 0;

    void add(uint64_t ns) {
        ++count;
        total_ns += ns;
        max_ns = std::max(max_ns, ns);
    }
};

struct Site;

/// A loop, a single or the like; or, with the region's own site and no kind, the region's other
/// code.
struct Construct {
    Site* site = nullptr;
    const char* kind = "";

    auto operator<=>(const Construct&) const = default;
};

struct Waits {
    Tally tally;
    uint64_t acquisitions = 0;
    uint64_t held_ns = 0;
    uint64_t unfinished_ns = 0;  ///< of `tally`, in the waits that had not ended with the trace
    std::optional<uint32_t> cause;
};

/// By the name of their kind, which lives as long as the trace. A site has very few.
using WaitsByKind = std::map<const char*, Waits>;

struct Imbalance {
    uint64_t count = 0;
    uint64_t lost_ns = 0;
    uint64_t busiest_ns = 0;
    std::optional<uint32_t> cause;
};

struct Site {
    std::string text;
    std::string function;
    std::string file;
    uint64_t line = 0;
    bool is_label = false;  ///< its text is the name that a span gave to the region

    // Of the parallel region here.
    Tally runs;  ///< on the thread that began it
    uint64_t threads = 0;
    Times times;  ///< of all its threads, less that in regions nested in it
    uint64_t busiest_ns = 0;
    uint64_t overhead_ns = 0;
    uint64_t tasking_ns = 0;
    uint64_t tasking_work_ns = 0;
    std::map<Construct, Imbalance> imbalances;
    Tally serial_after;
    std::optional<uint32_t> serial_cause;
    std::optional<uint32_t> tasking_cause;

    // Of the tasks that are created here.
    uint64_t tasks_created = 0;
    Tally tasks;

    WaitsByKind barriers;
    WaitsByKind locks;
};

class Sites {
public:
    explicit Sites(Analysis analysis) : analysis_(analysis) {}

    [[gnu::always_inline]] Site& at(const keel_event& event, uint64_t code) {
        const keel_location* location = code != 0 ? &analysis_.locate(event, code) : nullptr;
        auto& [known, site] =
            recent_[reinterpret_cast<uintptr_t>(location) * 0x9e3779b97f4a7c15 >> 58];
        if (site == nullptr || known != location) [[unlikely]] {
            known = location;
            site = &named(location);
        }
        return *site;
    }
    Site& named(const std::string& text, const std::string& function = {},
                const std::string& file = {}, uint64_t line = 0);
    Site& of_label(const char* label);

    /// The number of a cause at a site, which `slot` keeps once it is known.
    uint32_t cause(std::optional<uint32_t>& slot, std::string_view what, const Site& site) const {
        if (!slot) slot = analysis_.cause(cause_at(std::string(what), site.text, site.file));
        return *slot;
    }

    void add_rows() const;

private:
    Site& named(const keel_location* location);
    void add_row(const char* table, const Site& site, std::initializer_list<Cell> more) const;
    void add_region(const Site& site) const;

    Analysis analysis_;
    std::map<std::pair<std::string, std::string>, Site> sites_;  // by text and file
    std::array<std::pair<const keel_location*, Site*>, 64> recent_{};
};

}  // namespace keel::openmp
