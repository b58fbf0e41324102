// rocprofv3's *_stats.csv: durations by name.
#pragma once

#include <base/name_map.hpp>

#include "row.hpp"

namespace keel::csv {

class Statistics {
public:
    void add(const char* name, uint64_t duration_ns) {
        Durations& all = by_name_[name];
        const double before = static_cast<double>(duration_ns) - all.mean_ns();
        ++all.calls;
        all.total_ns += duration_ns;
        all.min_ns = std::min(all.min_ns, duration_ns);
        all.max_ns = std::max(all.max_ns, duration_ns);
        // Welford's method: a sum of squares would lose the spread of long, steady durations.
        all.deviations += before * (static_cast<double>(duration_ns) - all.mean_ns());
        total_ns_ += duration_ns;
    }

    [[nodiscard]] bool empty() const { return by_name_.size() == 0; }

    /// The costliest first.
    void write(Folder& folder, Folder::File& file) const {
        std::vector<const Entry*> entries;
        for (const Entry& entry : by_name_) entries.push_back(&entry);
        std::ranges::sort(entries, [](const Entry* a, const Entry* b) {
            return std::tie(b->second.total_ns, a->first) < std::tie(a->second.total_ns, b->first);
        });
        write_header(
            folder, file,
            words_of("Name Calls TotalDurationNs AverageNs Percentage MinNs MaxNs StdDev"));
        for (const Entry* entry : entries) {
            const Durations& all = entry->second;
            const double share = total_ns_ != 0 ? ratio(all.total_ns, total_ns_) : 0;
            const double variance =
                all.calls > 1 ? all.deviations / static_cast<double>(all.calls - 1) : 0;
            (Row(folder, file) << entry->first << all.calls << all.total_ns << all.mean_ns()
                               << 100 * share << all.min_ns << all.max_ns << std::sqrt(variance))
                .end();
        }
    }

private:
    static double ratio(uint64_t a, uint64_t b) {
        return static_cast<double>(a) / static_cast<double>(b);
    }

    struct Durations {
        uint64_t calls = 0;
        uint64_t total_ns = 0;
        uint64_t min_ns = UINT64_MAX;
        uint64_t max_ns = 0;
        double deviations = 0;  // the sum of their squares

        [[nodiscard]] double mean_ns() const { return calls != 0 ? ratio(total_ns, calls) : 0; }
    };
    using Entry = base::TextMap<Durations>::value_type;

    base::NameMap<Durations> by_name_;
    uint64_t total_ns_ = 0;
};

}  // namespace keel::csv
