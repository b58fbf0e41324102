// The text lines of KFD's SMI event stream, as every kernel writes them.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace keel::kfd {

/// No line of the driver's is longer, newline included.
inline constexpr size_t max_line_bytes = 96;

/// The driver's event numbers.
enum class LineKind : uint32_t {
    unknown = 0,
    vm_fault = 1,
    throttle = 2,
    before_reset = 3,
    after_reset = 4,
    migrate_start = 5,
    migrate_end = 6,
    fault_start = 7,
    fault_end = 8,
    queue_eviction = 9,
    queue_restore = 10,
    unmap = 11,
    process_start = 12,
    process_end = 13,
    dropped = 14,
};

/// As a location: host memory. Any other location is a gpu_id, or "unset".
inline constexpr uint32_t system_memory = 0;

/// One line, in the driver's units. What its kind does not state is 0.
struct Line {
    LineKind kind = LineKind::unknown;
    uint32_t pid = 0;  ///< a thread's ID for a VM fault
    uint64_t ns = 0;   ///< CLOCK_BOOTTIME
    uint64_t page = 0;
    uint64_t pages = 0;
    uint32_t gpu = 0;
    uint32_t from = 0;
    uint32_t to = 0;
    uint32_t prefetch = 0;
    uint32_t preferred = 0;
    uint32_t trigger = 0;
    std::optional<uint32_t> error;  ///< a migration's errno, unsigned, from Linux 6.13 on
    bool write = false;             ///< a fault's start
    bool migrated = false;          ///< a fault's end
    bool rescheduled = false;       ///< a restore that failed, and will be tried again
    uint64_t causes = 0;            ///< of throttling
    uint64_t count = 0;             ///< throttlings, resets or dropped events
    std::string_view text;          ///< a task's name or a reset's cause; points into the input
};

/// Parses a line without its newline. Fields that a later kernel appends are ignored.
Line parse_line(std::string_view text);

/// Cuts a byte stream into lines, wherever its reads happen to end.
class LineSplitter {
public:
    /// Calls `visit(std::string_view)` for each line that `bytes` completes. A line too long to be
    /// the driver's is given as an empty one.
    template <class Visit>
    void feed(std::string_view bytes, Visit&& visit) {
        for (size_t end = 0; (end = bytes.find('\n')) != std::string_view::npos;) {
            std::string_view line = bytes.substr(0, end);
            bytes.remove_prefix(end + 1);
            if (held_bytes_ != 0) {
                hold(line);
                line = {held_.data(), held_bytes_};
                held_bytes_ = 0;
            }
            visit(line.size() < held_.size() ? line : std::string_view());
        }
        hold(bytes);
    }

    /// Whether the stream stands in the middle of a line.
    [[nodiscard]] bool inside_line() const { return held_bytes_ != 0; }

private:
    void hold(std::string_view part) {
        held_bytes_ += part.copy(held_.data() + held_bytes_, held_.size() - held_bytes_);
    }

    std::array<char, 4 * max_line_bytes> held_{};  // leaves room for later kernels
    size_t held_bytes_ = 0;
};

}  // namespace keel::kfd
