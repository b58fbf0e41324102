// How much of each of a run's equal steps is covered by some stretches.
#pragma once

#include <cmath>
#include <trace/stretch.hpp>

namespace keel::analysis::page {

class Steps {
public:
    Steps(uint64_t duration_ns, size_t count)
        : step_ns_(length_of_step(duration_ns, count)), ns_(count) {}

    static uint64_t length_of_step(uint64_t duration_ns, size_t count) {
        return duration_ns / count + 1;
    }

    /// It lies between 0 and the duration.
    void add(trace::Stretch when) {
        for (size_t step = when.begin_ns / step_ns_; when.begin_ns < when.end_ns; ++step) {
            const uint64_t ns =
                std::min(when.end_ns - when.begin_ns, step_ns_ - (when.begin_ns - step * step_ns_));
            ns_[step] += ns;
            when.begin_ns += ns;
        }
    }

    uint64_t operator[](size_t step) const { return ns_[step]; }

private:
    uint64_t step_ns_;
    std::vector<uint64_t> ns_;
};

/// A share as one letter, in fiftieths from '(' to 'Z'. A space stands for one that is not known.
inline char letter_of(uint64_t part, uint64_t whole) {
    if (whole == 0) return ' ';
    const double share = std::min(1.0, static_cast<double>(part) / static_cast<double>(whole));
    return static_cast<char>('(' + std::lround(50 * share));
}

}  // namespace keel::analysis::page
