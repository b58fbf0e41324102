#pragma once

#include <chrono>
#include <string>
#include <trace/reader.hpp>

namespace keel::cli {

/// While it lives, shows how far the reader's passes have come: only on a terminal, and only once
/// they have taken a noticeable time.
class ProgressLine {
public:
    ProgressLine(trace::Reader& reader, std::string activity, bool wanted = true);
    ~ProgressLine();
    ProgressLine(const ProgressLine&) = delete;
    ProgressLine& operator=(const ProgressLine&) = delete;

private:
    void update(double fraction);

    trace::Reader& reader_;
    std::string activity_;
    std::chrono::steady_clock::time_point next_update_;
    double fraction_ = 0;
    int pass_ = 1;
    bool shown_ = false;
};

}  // namespace keel::cli
