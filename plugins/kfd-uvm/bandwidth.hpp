// Draws the migrations of one GPU and direction as a graph whose area is the bytes that moved.
#pragma once

#include <algorithm>

#include "schemas.hpp"

namespace keel::kfd {

/// Migrations that begin close together share one step, so the graph adds few events to a storm.
class BandwidthMeter {
public:
    static constexpr uint64_t step_ns = 1'000'000;

    BandwidthMeter(uint64_t agent, Direction direction) : agent_(agent), direction_(direction) {}

    void add(uint64_t begin_ns, uint64_t end_ns, uint64_t bytes) {
        if (bytes_ != 0 && begin_ns > begin_ns_ + step_ns) flush();
        if (bytes_ == 0) {
            // Steps must not overlap. One that lies wholly inside the last follows it instead.
            begin_ns_ = std::max(begin_ns, end_ns_ + 1);
            end_ns_ = end_ns > begin_ns_ ? end_ns : begin_ns_ + (end_ns - begin_ns);
        }
        end_ns_ = std::max({end_ns_, end_ns, begin_ns_ + 1});
        bytes_ += bytes;
    }

    void flush() {
        if (bytes_ == 0) return;
        reading(begin_ns_,
                static_cast<double>(bytes_) * 1e9 / static_cast<double>(end_ns_ - begin_ns_));
        reading(end_ns_, 0);
        bytes_ = 0;
    }

private:
    void reading(uint64_t ns, double bytes_per_second) const {
        Event<bandwidth_schema>::emit({.parent = KEEL_PARENT_NONE, .begin_ns = ns, .end_ns = ns},
                                      agent_, direction_, bytes_per_second);
    }

    uint64_t agent_;
    Direction direction_;
    uint64_t begin_ns_ = 0;
    uint64_t end_ns_ = 0;
    uint64_t bytes_ = 0;
};

}  // namespace keel::kfd
