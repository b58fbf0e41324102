#pragma once

#include <chrono>
#include <string>
#include <trace/reader.hpp>

namespace keel::cli {

/// While it lives, shows how far the reader's passes have come: only on a terminal, and only once
/// they have taken a noticeable time.
class ProgressLine {
public:
    /// `notices` is asked now and then for lines to print, also where there is no terminal.
    ProgressLine(trace::Reader& reader, std::string activity, bool wanted = true,
                 std::function<std::string()> notices = {});
    ~ProgressLine();
    ProgressLine(const ProgressLine&) = delete;
    ProgressLine& operator=(const ProgressLine&) = delete;

private:
    void update(double fraction);
    void erase();

    trace::Reader& reader_;
    std::string activity_;
    std::function<std::string()> notices_;
    bool draws_;
    std::chrono::steady_clock::time_point next_update_;
    double fraction_ = 0;
    int pass_ = 1;
    bool shown_ = false;
};

}  // namespace keel::cli
