// What the user asked of the simulator. The launcher passes each flag to the driver in a variable
// (--clock-hz in KEEL_GPUSIM_CLOCK_HZ), so both read them with this one parser.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace keel::gpusim {

struct Flag {
    const char* name;
    const char* value;
    const char* help;
};
std::span<const Flag> flags();
std::string variable_of(std::string_view flag);

/// Stands for opening /dev/kfd among the ioctl numbers.
constexpr uint32_t open_request = 0x100;
/// "CREATE_QUEUE", or the number in hexadecimal.
std::string request_name(uint32_t number);

struct Failure {
    uint32_t request;
    int error;
    uint64_t first_call;  ///< counted from 1; every later call fails too
};

struct Settings {
    std::string topology;
    std::string truth;
    uint64_t clock_hz = 25'000'000;
    uint64_t clock_offset_ticks = 0;
    double clock_drift_ppm = 0;
    uint64_t clock_jitter_ns = 0;
    int64_t clock_skew_ns = 0;
    /// Each bad habit strikes every so many kernels or copies of a queue; 0 for never.
    uint64_t zero_period = 0;
    uint64_t inverted_period = 0;
    uint64_t overlapping_period = 0;
    bool latches_profiling_bit = false;
    bool counters_are_frozen = false;
    std::string power_level = "auto";
    uint32_t kfd_minor = 14;
    uint32_t linux_version = 601;  ///< major * 100 + minor
    bool smi_waits = false;
    std::vector<Failure> failures;
    std::vector<uint32_t> hidden_nodes;
    std::vector<uint32_t> denied_nodes;
};

/// Throws std::runtime_error, naming the flag, if a value is wrong.
Settings read_settings();

}  // namespace keel::gpusim
