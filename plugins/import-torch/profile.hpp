// What is kept of one of torch.profiler's files. Its events come in no order, so all are read
// before any is written.
#pragma once

#include <keel/ext/importer.h>

#include <array>
#include <base/text.hpp>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <unordered_map>
#include <vector>

namespace keel::torch {

/// Each text has a number, and "" has 0.
class Names {
public:
    uint32_t number_of(std::string_view text) {
        if (const auto known = numbers_.find(text); known != numbers_.end()) return known->second;
        texts_.push_back(&numbers_.emplace(text, texts_.size()).first->first);
        return static_cast<uint32_t>(texts_.size() - 1);
    }
    const std::string& operator[](uint32_t number) const { return *texts_[number]; }
    [[nodiscard]] size_t size() const { return texts_.size(); }

private:
    base::TextMap<uint32_t> numbers_{{"", 0}};
    std::vector<const std::string*> texts_{&numbers_.begin()->first};
};

/// Where two spans of a thread overlap without nesting, the later kind in this list stays whole.
enum class Category : uint8_t {
    python,
    annotation,
    operation,
    call,
    kernel,
    copy,
    fill,
    sync,
    other
};

inline constexpr uint32_t unknown = UINT32_MAX;

struct Span {
    uint64_t begin_ns;
    uint64_t end_ns;
    uint32_t tid;
    uint32_t name;
    uint32_t correlation;
    Category category;
};

struct Operation : Span {
    uint64_t bytes;  ///< KEEL_NONE if it is not known
    uint32_t device;
    uint32_t stream;
    std::array<uint32_t, 3> grid;  ///< in blocks
    std::array<uint32_t, 3> block;
};

/// What CUPTI says a call waits for, or records.
struct Order {
    uint32_t stream = unknown;
    uint32_t event = unknown;  ///< the correlation of the call that recorded it
};

struct Device {
    std::string name;
    uint64_t memory_bytes = KEEL_NONE;
    uint64_t multiprocessors = KEEL_NONE;
};

struct Profile {
    Names names;
    std::deque<Span> spans;
    std::deque<Operation> operations;
    std::unordered_map<uint32_t, Order> orders;           ///< by correlation
    std::unordered_map<uint32_t, uint64_t> copied_bytes;  ///< likewise; ROCm puts them on the call
    std::map<uint32_t, Device> devices;
    std::map<std::pair<uint32_t, uint32_t>, std::string> thread_names;  ///< by process and thread
    std::map<uint32_t, std::string> process_names;
    uint32_t pid = 0;
    uint64_t base_ns = 0;  ///< that its times count from
    std::optional<uint32_t> rank;
    uint32_t rank_count = 0;
    std::string host;
    std::string damage;  ///< why it was not read to its end, if it was not
    uint64_t untimed_events = 0;
};

/// Each of these throws std::runtime_error.
bool seems_to_be_profile(const char* path);
void parse(const char* path, Profile& profile);
void write(Profile& profile, const keel_import& out);

}  // namespace keel::torch
