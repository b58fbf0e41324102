#include "recorder.hpp"

#include <keel/ext/recording.h>
#include <pthread.h>

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <new>
#include <span>
#include <utility>

#include "events.hpp"
#include "labels.hpp"
#include "link.hpp"

// A child process may inherit the variable that names this library without Keel itself.
#pragma weak keel_find_service

namespace keel::kokkos::record {
namespace {

// These are set once, inside Kokkos::initialize.
constinit const keel_host* host = nullptr;
constinit const keel_process_service* process = nullptr;
constinit const keel_recording* watcher = nullptr;  ///< if the user records only some ranges
constinit pthread_key_t exit_key{};

struct Range {
    keel_id id = 0;      ///< 0 if it was not recorded
    uint64_t token = 0;  ///< the watcher's, or 0
};

struct Operation {
    const keel_type* type = nullptr;
    Range range;
};

struct Thread {
    /// A ring, since a loop that throws never ends, and its entry stays.
    std::array<Operation, 64> operations;
    uint32_t operation_depth = 0;
    std::array<Range, 1024> regions;
    size_t region_depth = 0;  ///< may be more than `regions` holds
};
constinit thread_local Thread thread;

struct Section {
    std::atomic<bool> exists = false;
    uint32_t others_number = 0;
    char* label = nullptr;
    Range range;
};
/// Made at its first use, since every process has this library and few have sections.
std::span<Section> sections() {
    constexpr size_t count = 16384;
    static auto* const all = new (std::nothrow) Section[count];
    return {all, all != nullptr ? count : 0};
}
/// The number of a section that found no place there is the other tool's, with this bit.
constexpr uint32_t placeless = 1U << 31;

uint64_t started(const char* label, keel_range_kind kind) {
    if (watcher == nullptr) return 0;
    if (kind == KEEL_RANGE_NESTED) pthread_setspecific(exit_key, &thread);
    return watcher->range_started(label, kind);
}

void ended(Range& range, keel_range_kind kind) {
    if (const uint64_t token = std::exchange(range, {}).token) watcher->range_ended(token, kind);
}

/// Its open ranges stay open in the trace, but no longer hold the watcher's filter open.
void end_thread(void* /*thread*/) {
    for (Operation& operation : thread.operations) ended(operation.range, KEEL_RANGE_NESTED);
    for (Range& region : thread.regions) ended(region, KEEL_RANGE_NESTED);
}

template <const auto& S, class... Values>
void begin_operation(uint64_t token, const Values&... values) {
    Thread& self = thread;
    self.operations[self.operation_depth++ % self.operations.size()] = {
        Event<S>::handle, {Event<S>::begin(values...), token}};
}

/// Kokkos's device ID has the type of the execution space in its top byte.
template <const auto& S>
void begin_on(uint32_t device, const char* label, uint64_t token) {
    begin_operation<S>(token, label, device >> 24, device & 0xffffff);
}

std::array<char, sizeof(MemorySpace)> name_of(const MemorySpace& space) {
    std::array<char, sizeof(MemorySpace)> name{};
    std::memcpy(name.data(), space.name, name.size() - 1);
    return name;
}

}  // namespace

void start() {
    // Two libraries of a process may each have a Kokkos of their own.
    static constinit pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, [] {
        const void* link = keel_find_service != nullptr ? keel_find_service(link_service) : nullptr;
        if (link == nullptr) return;
        host = static_cast<const Link*>(link)->host;
        process =
            static_cast<const keel_process_service*>(host->service(host, KEEL_PROCESS_SERVICE));
        const auto* recording =
            static_cast<const keel_recording*>(host->service(host, KEEL_RECORDING_SERVICE));
        if (recording != nullptr && recording->watches_ranges() != 0 &&
            pthread_key_create(&exit_key, end_thread) == 0)
            watcher = recording;
        for (const keel_schema& schema : all_events) host->declare(host, &schema);
    });
}

void begin_loop(Loop loop, const char* label, uint32_t device) {
    if (process != nullptr) label = readable(label, *process);
    const uint64_t token = started(label, KEEL_RANGE_NESTED);
    switch (loop) {
        case Loop::parallel_for:
            return begin_on<parallel_for>(device, label, token);
        case Loop::parallel_reduce:
            return begin_on<parallel_reduce>(device, label, token);
        case Loop::parallel_scan:
            return begin_on<parallel_scan>(device, label, token);
    }
}

void begin_fence(const char* label, uint32_t device) { begin_on<fence>(device, label, 0); }

void begin_deep_copy(const MemorySpace& dst_space, const char* dst_label, const void* dst,
                     const MemorySpace& src_space, const char* src_label, const void* src,
                     uint64_t bytes) {
    begin_operation<deep_copy>(0, dst_label, name_of(dst_space).data(), dst, src_label,
                               name_of(src_space).data(), src, bytes);
}

void end_operation() {
    Thread& self = thread;
    Operation& operation = self.operations[--self.operation_depth % self.operations.size()];
    keel_end(operation.type, operation.range.id, nullptr);
    ended(operation.range, KEEL_RANGE_NESTED);
}

void push_region(const char* label) {
    Thread& self = thread;
    if (const size_t depth = self.region_depth++; depth < self.regions.size()) {
        self.regions[depth].token = started(label, KEEL_RANGE_NESTED);
        self.regions[depth].id = Event<region>::begin(label);
    } else if (Event<region>::enabled()) {
        host->lost(host, 1, "regions were nested more than 1,024 deep");
    }
}

void pop_region() {
    Thread& self = thread;
    if (self.region_depth == 0) {
        static constinit std::atomic<bool> is_noted = false;
        if (host != nullptr && !is_noted.exchange(true))
            host->note(host, "a popRegion with no region open on its thread was ignored");
    } else if (const size_t depth = --self.region_depth; depth < self.regions.size()) {
        Event<region>::end(self.regions[depth].id);
        ended(self.regions[depth], KEEL_RANGE_NESTED);
    }
}

void mark(const char* label) { Event<kokkos::mark>::instant(label); }

void memory(bool is_allocated, const MemorySpace& space, const char* label, const void* address,
            uint64_t bytes) {
    if (is_allocated)
        Event<allocate>::instant(label, name_of(space).data(), address, bytes);
    else
        Event<deallocate>::instant(label, name_of(space).data(), address, bytes);
}

uint32_t create_section(const char* label, uint32_t others_number) {
    for (uint32_t number = 0; number < sections().size(); ++number) {
        Section& section = sections()[number];
        if (section.exists.load(std::memory_order_relaxed) || section.exists.exchange(true))
            continue;
        section.others_number = others_number;
        section.label = strdup(label);
        return number;
    }
    if (host != nullptr)
        host->lost(host, KEEL_LOST_UNKNOWN, "more than 16,384 sections existed at once");
    return others_number | placeless;
}

uint32_t others_number(uint32_t number) {
    return number < sections().size() ? sections()[number].others_number : number & ~placeless;
}

void start_section(uint32_t number) {
    if (number >= sections().size() || sections()[number].label == nullptr) return;
    stop_section(number);
    Section& own = sections()[number];
    own.range.token = started(own.label, KEEL_RANGE_FREE);
    own.range.id = Event<section>::emit({.phase = KEEL_PHASE_BEGIN}, own.label);
}

void stop_section(uint32_t number) {
    if (number >= sections().size()) return;
    Event<section>::finish(sections()[number].range.id);
    ended(sections()[number].range, KEEL_RANGE_FREE);
}

void destroy_section(uint32_t number) {
    if (number >= sections().size()) return;
    stop_section(number);
    free(std::exchange(sections()[number].label, nullptr));
    sections()[number].exists = false;
}

}  // namespace keel::kokkos::record
