// A hardware queue, as the engine that serves it sees it. Each has a thread of its own.
#pragma once

#include <algorithm>

#include "kfd.hpp"

namespace keel::gpusim {

template <class T>
T load(const volatile T* place) {
    return __atomic_load_n(place, __ATOMIC_ACQUIRE);
}
template <class T>
void store(volatile T* place, std::type_identity_t<T> value) {
    __atomic_store_n(place, value, __ATOMIC_RELEASE);
}

/// Thrown through an engine when its queue is destroyed.
struct QueueDestroyed {};

struct Queue {
    const Node& gpu;
    uint32_t number;  ///< from 1, in the order of creation
    char* ring;
    uint64_t ring_bytes;
    uint64_t* read_pointer;
    uint64_t* write_pointer;
    std::atomic<bool> active = true;
    std::atomic<bool> destroyed = false;

    /// Polls, ever more slowly, since a doorbell is a plain store that nothing traps cheaply.
    /// `next_ns` returns a time by which to look again.
    template <class Ready, class Next>
    void wait(Ready ready, Next next_ns) const {
        constexpr uint64_t shortest_ns = 2'000;
        constexpr uint64_t longest_ns = 2'000'000;
        const uint64_t begin = now_ns();
        while (!destroyed) {
            if (active && ready()) return;
            const uint64_t now = now_ns();
            const uint64_t poll = now + std::clamp((now - begin) / 4, shortest_ns, longest_ns);
            sleep_until(active ? std::min(poll, next_ns()) : poll);
        }
        throw QueueDestroyed();
    }
    template <class Ready>
    void wait(Ready ready) const {
        wait(ready, [] { return UINT64_MAX; });
    }
};

[[noreturn]] void run_compute_engine(Queue& queue);
[[noreturn]] void run_copy_engine(Queue& queue);

/// Bytes that a copy engine or one of the runtime's nameless kernels moved. Addresses are a GPU's.
struct Transfer {
    static constexpr uint64_t latency_ns = 1000;

    uint64_t from = 0;  ///< 0 for a fill
    uint64_t to = 0;
    uint64_t bytes = 0;

    /// Adds it to the truth file, and returns its end.
    [[nodiscard]] uint64_t record(const Queue& queue, CopyUnit unit, uint64_t begin_ns) const;
};

void copy_bytes(uint64_t to, uint64_t from, uint64_t bytes);
void fill_bytes(uint64_t to, uint64_t bytes, const void* pattern, uint64_t pattern_bytes);

}  // namespace keel::gpusim
