// What is kept of another tool's files. Their events come in no order, so all are read before any
// is written.
#pragma once

#include <keel/ext/importer.h>

#include <array>
#include <base/text.hpp>
#include <deque>
#include <importing/sorted.hpp>
#include <map>
#include <tuple>

namespace keel::importing {

/// Each text has a number, and "" has 0.
class Names {
public:
    uint32_t number_of(std::string_view text) {
        if (const auto known = numbers_.find(text); known != numbers_.end()) return known->second;
        texts_.push_back(&numbers_.emplace(text, texts_.size()).first->first);
        return static_cast<uint32_t>(texts_.size() - 1);
    }
    /// That of the name demangled, and without the ".kd" of an AMD kernel's symbol.
    uint32_t number_of_kernel(std::string_view name);
    const std::string& operator[](uint32_t number) const { return *texts_[number]; }

private:
    base::TextMap<uint32_t> numbers_{{"", 0}};
    base::TextMap<uint32_t> symbols_;
    std::vector<const std::string*> texts_{&numbers_.begin()->first};
};

inline constexpr uint32_t unknown = UINT32_MAX;
/// No time is later than this, so that a sum of three cannot overflow.
inline constexpr uint64_t latest_ns = uint64_t{1} << 62;

struct Timed {
    uint64_t begin_ns = 0;
    uint64_t end_ns = 0;
    uint64_t correlation = KEEL_NONE;  ///< which a call shares with the work that it launched
    uint32_t process = 0;
    uint32_t tid = 0;
    uint32_t name = 0;
    uint8_t schema = 0;            ///< an index in Format::schemas
    bool is_later_thread = false;  ///< threads that have this are written after the others
};

/// Something that happened on the host.
struct Span : Timed {
    uint32_t stream = unknown;  ///< these two are what a call records, or waits for
    uint32_t event = unknown;   ///< or the thread that a wait is for

    /// Of two spans with the same times, the one with the lower schema is the outer.
    bool operator<(const Span& other) const {
        return std::tie(process, is_later_thread, tid, begin_ns, other.end_ns, schema) <
               std::tie(other.process, other.is_later_thread, other.tid, other.begin_ns, end_ns,
                        other.schema);
    }
};

/// As in `directions`.
enum class Direction : uint8_t {
    host_to_host,
    host_to_device,
    device_to_host,
    device_to_device,
    not_known
};
/// As in `memories`.
enum class Memory : uint8_t { not_known, pageable, pinned, device };

/// A kernel, a copy or a memset. With a counter's schema, it is a kernel and one reading of it.
/// With a call's, it holds what that call says of the work that it launched.
struct Operation : Timed {
    uint64_t bytes = KEEL_NONE;
    uint64_t source = KEEL_NONE;
    uint64_t destination = KEEL_NONE;
    double reading = 0;
    uint32_t counter = 0;  ///< its name
    uint32_t gpu = unknown;
    uint32_t peer = unknown;  ///< where a copy from its GPU to a device goes
    uint32_t stream = unknown;
    uint32_t queue = unknown;
    uint32_t dispatch_id = unknown;
    uint32_t kernel_id = unknown;
    std::array<uint32_t, 3> grid{};  ///< 0 if it is not known
    std::array<uint32_t, 3> workgroup{};
    uint32_t lds_bytes = unknown;
    uint32_t scratch_bytes = unknown;
    std::array<uint16_t, 3> registers{UINT16_MAX, UINT16_MAX, UINT16_MAX};  ///< VGPR, AGPR, SGPR
    bool grid_counts_workgroups = false;
    Direction direction = Direction::not_known;
    std::array<Memory, 2> memories{};

    /// A call comes before its work, and a kernel before its readings.
    bool operator<(const Operation& other) const {
        const uint32_t place = dispatch_id + 1;  // 0 if it is unknown
        const uint32_t other_place = other.dispatch_id + 1;
        return std::tie(process, correlation, place, schema, begin_ns) <
               std::tie(other.process, other.correlation, other_place, other.schema,
                        other.begin_ns);
    }
};

struct Gpu {
    std::string label;  ///< "GPU 0"
    std::string name;
    uint64_t compute_units = KEEL_NONE;
    uint64_t memory_bytes = KEEL_NONE;
    uint64_t node = KEEL_NONE;  ///< these three are as the KFD driver has them
    uint64_t pci_domain = KEEL_NONE;
    uint64_t pci_location = KEEL_NONE;
};

struct Process {
    uint32_t pid = 0;
    int32_t rank = -1;
    uint32_t rank_count = 0;
    std::string host;
    std::string program;
    uint64_t shift_ns = 0;  ///< added to all of its times, modulo 2^64
    std::map<uint32_t, std::string> thread_names;
    std::map<uint32_t, Gpu> gpus;  ///< one that is used and is not here is "GPU N"
    std::vector<std::string> notes;
    std::vector<std::string> losses;
    // Recording::add keeps these.
    uint64_t begin_ns = UINT64_MAX;
    uint64_t end_ns = 0;
    std::map<uint32_t, uint64_t> spans_by_thread;

    [[nodiscard]] bool has_events() const { return begin_ns <= end_ns; }
};

struct Recording {
    /// `directory` takes what does not fit in memory.
    explicit Recording(const char* directory) : spans(directory), operations(directory) {}

    /// Its times must be in order, and no later than twice `latest_ns`.
    void add(const Span& span);
    void add(const Operation& operation);

    [[nodiscard]] bool has_events() const {
        return std::ranges::any_of(processes, &Process::has_events);
    }

    Names names;
    std::deque<Process> processes;
    Sorted<Span> spans;
    Sorted<Operation> operations;
};

}  // namespace keel::importing
