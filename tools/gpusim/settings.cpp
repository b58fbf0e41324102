#include "settings.hpp"

#include <linux/kfd_ioctl.h>

#include <base/numbers.hpp>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <stdexcept>
#include <utility>

namespace keel::gpusim {
namespace {

constexpr Flag all_flags[] = {
    {"topology", "DIR", "a folder that holds nodes/, or a built-in: gfx90a (default), gfx942"},
    {"truth", "FILE", "write all that the GPUs did to this file, as JSON lines"},
    {"clock-hz", "N", "the nominal rate of the GPUs' clocks (default 25000000)"},
    {"clock-offset", "TICKS", "added to the GPUs' clocks"},
    {"clock-drift", "PPM", "how much faster than nominal they run; may be negative"},
    {"clock-jitter", "NS", "each comparison of the clocks is off by up to this, either way"},
    {"clock-skew", "NS", "GPU times come out this much too late; may be negative"},
    {"timestamps", "HABIT[@N],...", "zero, inverted or overlapping, for every Nth kernel or copy"},
    {"profiling-bit", "live|latched", "latched: a queue reads it only at its first packet"},
    {"counters", "live|frozen", "frozen: every performance counter stays at 0"},
    {"power-level", "NAME", "what power_dpm_force_performance_level says (default auto)"},
    {"kfd-version", "1.N", "the driver's interface version (default 1.14)"},
    {"linux", "X.Y", "the kernel whose SMI events to imitate (default 6.1)"},
    {"smi-full", "drop|wait", "whether an SMI event waits for its reader (default drop)"},
    {"fail", "IOCTL=ERRNO[@N],...", "fail an ioctl, or OPEN, from its Nth call on"},
    {"hide", "NODE,...", "remove these GPUs' render nodes, as a container does"},
    {"deny", "NODE,...", "refuse these GPUs' render nodes and sysfs files, as a cgroup does"},
};

#define REQUEST(name) {#name, _IOC_NR(AMDKFD_IOC_##name)}
constexpr std::pair<std::string_view, uint32_t> requests[] = {
    {"OPEN", open_request},
    REQUEST(GET_VERSION),
    REQUEST(CREATE_QUEUE),
    REQUEST(DESTROY_QUEUE),
    REQUEST(UPDATE_QUEUE),
    REQUEST(SET_MEMORY_POLICY),
    REQUEST(GET_CLOCK_COUNTERS),
    REQUEST(CREATE_EVENT),
    REQUEST(DESTROY_EVENT),
    REQUEST(SET_EVENT),
    REQUEST(RESET_EVENT),
    REQUEST(WAIT_EVENTS),
    REQUEST(SET_SCRATCH_BACKING_VA),
    REQUEST(GET_TILE_CONFIG),
    REQUEST(SET_TRAP_HANDLER),
    REQUEST(GET_PROCESS_APERTURES_NEW),
    REQUEST(ACQUIRE_VM),
    REQUEST(ALLOC_MEMORY_OF_GPU),
    REQUEST(FREE_MEMORY_OF_GPU),
    REQUEST(MAP_MEMORY_TO_GPU),
    REQUEST(UNMAP_MEMORY_FROM_GPU),
    REQUEST(SET_CU_MASK),
    REQUEST(ALLOC_QUEUE_GWS),
    REQUEST(SMI_EVENTS),
    REQUEST(SVM),
    REQUEST(SET_XNACK_MODE),
    REQUEST(AVAILABLE_MEMORY),
};
#undef REQUEST

[[noreturn]] void refuse(std::string_view flag, std::string_view text, const std::string& wanted) {
    throw std::runtime_error("--" + std::string(flag) + ": \"" + std::string(text) + "\" is not " +
                             wanted);
}

std::string_view value_of(std::string_view flag) {
    const char* text = getenv(variable_of(flag).c_str());
    return text != nullptr ? text : "";
}

/// Returns what comes before the first `separator`, and leaves what comes after it.
std::string_view take(std::string_view& text, char separator) {
    const std::string_view head = text.substr(0, text.find(separator));
    text.remove_prefix(std::min(head.size() + 1, text.size()));
    return head;
}

template <class T>
T number(std::string_view flag, std::string_view text, int64_t least, int64_t most) {
    const std::optional<T> value = base::parse_number<T>(text);
    if (!value || !(*value >= static_cast<T>(least) && *value <= static_cast<T>(most)))
        refuse(flag, text,
               "a number from " + std::to_string(least) + " to " + std::to_string(most));
    return *value;
}

template <class T>
void read_number(std::string_view flag, T& value, int64_t least, int64_t most) {
    const std::string_view text = value_of(flag);
    if (!text.empty()) value = number<T>(flag, text, least, most);
}

/// Whether a flag that has two values is given the one that is not its default.
bool read_choice(std::string_view flag, const std::string& usual, const std::string& other) {
    const std::string_view text = value_of(flag);
    if (!text.empty() && text != usual && text != other) refuse(flag, text, usual + " or " + other);
    return text == other;
}

void read_habit(std::string_view text, Settings& settings) {
    const std::string_view name = take(text, '@');
    const uint64_t period = text.empty() ? 1 : number<uint64_t>("timestamps", text, 1, INT32_MAX);
    if (name == "zero")
        settings.zero_period = period;
    else if (name == "inverted")
        settings.inverted_period = period;
    else if (name == "overlapping")
        settings.overlapping_period = period;
    else
        refuse("timestamps", name, "zero, inverted or overlapping");
}

std::vector<uint32_t> read_nodes(std::string_view flag) {
    std::vector<uint32_t> nodes;
    for (std::string_view rest = value_of(flag); !rest.empty();)
        nodes.push_back(number<uint32_t>(flag, take(rest, ','), 0, UINT16_MAX));
    return nodes;
}

uint32_t request_number(std::string_view name) {
    std::string known;
    for (const auto& [candidate, request] : requests) {
        if (candidate == name) return request;
        known += " " + std::string(candidate);
    }
    refuse("fail", name, "one of" + known);
}

int error_number(std::string_view name) {
    constexpr std::pair<std::string_view, int> errors[] = {
        {"EPERM", EPERM},   {"ENOENT", ENOENT},         {"ESRCH", ESRCH},        {"EINTR", EINTR},
        {"EIO", EIO},       {"ENXIO", ENXIO},           {"EBADF", EBADF},        {"EAGAIN", EAGAIN},
        {"ENOMEM", ENOMEM}, {"EACCES", EACCES},         {"EFAULT", EFAULT},      {"EBUSY", EBUSY},
        {"EEXIST", EEXIST}, {"ENODEV", ENODEV},         {"EINVAL", EINVAL},      {"EMFILE", EMFILE},
        {"ENOTTY", ENOTTY}, {"ENOSPC", ENOSPC},         {"ERANGE", ERANGE},      {"ENOSYS", ENOSYS},
        {"ETIME", ETIME},   {"EOPNOTSUPP", EOPNOTSUPP}, {"ETIMEDOUT", ETIMEDOUT}};
    for (const auto& [known, error] : errors)
        if (known == name) return error;
    refuse("fail", name, "the name of an error that a driver gives, such as ENOMEM");
}

Failure parse_failure(std::string_view text) {
    Failure failure{};
    failure.request = request_number(take(text, '='));
    failure.error = error_number(take(text, '@'));
    failure.first_call = text.empty() ? 1 : number<uint64_t>("fail", text, 1, INT32_MAX);
    return failure;
}

}  // namespace

std::span<const Flag> flags() { return all_flags; }

std::string variable_of(std::string_view flag) {
    std::string name = "KEEL_GPUSIM_";
    for (const char letter : flag) name += letter == '-' ? '_' : static_cast<char>(toupper(letter));
    return name;
}

std::string request_name(uint32_t number) {
    for (const auto& [name, request] : requests)
        if (request == number) return std::string(name);
    char text[16];
    snprintf(text, sizeof text, "0x%02x", number);
    return text;
}

Settings read_settings() {
    Settings settings;
    settings.topology = value_of("topology");
    settings.truth = value_of("truth");
    read_number("clock-hz", settings.clock_hz, 1'000'000, 1'000'000'000);
    read_number("clock-offset", settings.clock_offset_ticks, 0, int64_t{1} << 60);
    read_number("clock-drift", settings.clock_drift_ppm, -100'000, 100'000);
    read_number("clock-jitter", settings.clock_jitter_ns, 0, 1'000'000);
    read_number("clock-skew", settings.clock_skew_ns, -1'000'000'000, 1'000'000'000);
    for (std::string_view rest = value_of("timestamps"); !rest.empty();)
        read_habit(take(rest, ','), settings);
    settings.latches_profiling_bit = read_choice("profiling-bit", "live", "latched");
    settings.counters_are_frozen = read_choice("counters", "live", "frozen");
    if (const std::string_view level = value_of("power-level"); !level.empty())
        settings.power_level = level;
    if (const std::string_view version = value_of("kfd-version"); !version.empty()) {
        if (!version.starts_with("1.")) refuse("kfd-version", version, "a version such as 1.14");
        settings.kfd_minor = number<uint32_t>("kfd-version", version.substr(2), 0, 99);
    }
    if (std::string_view version = value_of("linux"); !version.empty()) {
        const auto major = number<uint32_t>("linux", take(version, '.'), 5, 99);
        settings.linux_version = major * 100 + number<uint32_t>("linux", version, 0, 99);
    }
    settings.smi_waits = read_choice("smi-full", "drop", "wait");
    for (std::string_view rest = value_of("fail"); !rest.empty();)
        settings.failures.push_back(parse_failure(take(rest, ',')));
    settings.hidden_nodes = read_nodes("hide");
    settings.denied_nodes = read_nodes("deny");
    return settings;
}

}  // namespace keel::gpusim
