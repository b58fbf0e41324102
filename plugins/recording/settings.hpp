// The plugin's options, checked.
#pragma once

#include <keel/cpp/plugin.hpp>
#include <utility>

namespace keel::recording {

inline constexpr keel_option options[] = {
    option("start_paused", KEEL_OPTION_BOOL, "false",
           "Record nothing until keel resume, or until the program resumes"),
    option("delay", KEEL_OPTION_DURATION, R"("0s")", "Wait this long before each window"),
    option("duration", KEEL_OPTION_DURATION, R"("0s")",
           "The length of each window; 0 records to the end"),
    option("repeat", KEEL_OPTION_INTEGER, "1", "The number of windows; 0 for no limit"),
    option("ranges", KEEL_OPTION_LIST, "[]",
           "Record only while a range is open whose name matches one of these shell patterns"),
    option("kernels", KEEL_OPTION_LIST, "[]",
           "Of the GPU kernels, record only those that match one of these shell patterns"),
    option("ranks", KEEL_OPTION_LIST, "[]", R"(Record only these ranks, as in [0, "8-15"])"),
    option("poll", KEEL_OPTION_DURATION, R"("200ms")",
           "How often each process looks for keel pause and keel resume; 0 for never"),
};

struct Settings {
    /// Throws std::invalid_argument.
    explicit Settings(Host host);

    [[nodiscard]] bool has_windows() const { return delay_ns != 0 || duration_ns != 0; }
    [[nodiscard]] bool in_window(uint64_t elapsed_ns) const;
    /// How often to look at the clock, for edges within about 2% of the shorter stretch.
    [[nodiscard]] uint64_t window_tick_ns() const;
    [[nodiscard]] bool wants_rank(int64_t rank) const;

    bool start_paused;
    uint64_t delay_ns;
    uint64_t duration_ns;
    uint64_t repeat;
    uint64_t poll_ns;
    std::vector<std::string> ranges;
    std::vector<std::string> kernels;
    std::vector<std::string> ranks;

private:
    std::vector<std::pair<int64_t, int64_t>> rank_spans_;
};

}  // namespace keel::recording
