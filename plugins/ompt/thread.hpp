// What the plugin keeps for each thread, above all the stack of constructs that it is inside.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <keel/cpp/plugin.hpp>
#include <new>
#include <support/own_stack.hpp>

#include "events.hpp"
#include "slots.hpp"

namespace keel::ompt {

inline const keel_host* host = nullptr;
inline bool records_frames = false;

/// Runs a slow step on Keel's stack rather than the program's.
template <class Body>
void on_keel_stack(Body body) {
    support::on_own_stack(*Host(host).service<keel_process_service>(KEEL_PROCESS_SERVICE),
                          [&] { guarded(host, body); });
}

/// Where the OpenMP runtime's code lies.
struct CodeRange {
    uintptr_t begin = 0;
    uintptr_t size = 0;
};
inline CodeRange runtime_code;

inline bool in_runtime(const void* code) {
    return reinterpret_cast<uintptr_t>(code) - runtime_code.begin < runtime_code.size;
}

/// Ends a span at the time of its thread's previous event.
inline constexpr keel_ticks at_previous_event = 1;

/// 2^64 divided by the golden ratio: the factor of Fibonacci hashing.
inline constexpr uint64_t golden_ratio = 0x9e3779b97f4a7c15;

/// An array that only grows. Callbacks cannot throw, so it reports a lack of memory instead.
template <class T>
struct Buffer {
    T* items = nullptr;
    size_t capacity = 0;

    [[nodiscard]] bool reserve(size_t count) { return count <= capacity || grow(count); }

private:
    [[gnu::cold, gnu::noinline]] bool grow(size_t count) {
        const size_t larger = 2 * count + 16;
        T* moved = new (std::nothrow) T[larger];
        if (moved == nullptr) return false;
        std::copy_n(items, capacity, moved);
        delete[] std::exchange(items, moved);
        capacity = larger;
        return true;
    }
};

/// When a region ended, for its workers. Only the primary thread writes it.
struct Ending {
    std::atomic<uint64_t> region_number{0};
    std::atomic<keel_ticks> ticks{0};
};

/// A running region, as its parallel_data points to it. Its primary thread reuses the object for
/// each region at that depth, and never frees it.
///
/// A worker learns that it has left the last barrier only when it is woken for another region, and
/// then looks up when this one ended. By that time the next region is running, and smaller teams
/// may have come and gone without waking it. So the endings are kept by team size, for the last two
/// regions of each, and carry the region's number in case one is overwritten all the same. Unlike
/// counting the readers, this has no worker write to a shared cache line.
struct Region {
    static constexpr unsigned team_sizes = 61;  // a prime keeps the powers of two apart

    keel_id id = 0;
    const void* code = nullptr;
    bool internal = false;
    uint64_t number = 0;
    Ending* ending = nullptr;
    Region* outer = nullptr;
    Region* inner = nullptr;
    bool turn[team_sizes] = {};
    Ending endings[team_sizes][2];
};

enum class Construct : uint8_t {
    parallel,
    implicit_task,
    tied_task,
    untied_task,
    worksharing,  ///< a loop, sections or single: no barrier or other such construct is inside
    other_work,
    masked,
    sync_region,
    wait,
    dependence_wait,
    reduction,
    target,
    target_submit,
    none,  ///< the thread is inside no construct
};

struct Frame {
    Construct construct = Construct::none;
    keel_id id;  ///< 0 if the span is not recorded
    const keel_type* type;
    const void* code;
    const ompt_data_t* task;         ///< of a task
    const ompt_data_t* interrupted;  ///< the task that it took the thread from
};

/// A span that is a thread span if it can be, else an async one.
struct Lifetime {
    keel_id id = 0;
    bool is_async = false;
};

/// Never freed, since other threads read its regions and return its slots. When its thread ends,
/// the next new thread takes it over.
struct alignas(64) Thread {
    struct Reentry {
        ompt_wait_id_t lock;
        keel_id id;
    };

    /// The first frame stands for no construct, so `top` is never null, and callbacks need not ask.
    Frame* top = &no_frames;
    Frame* last_frame = &no_frames;  ///< the last that there is room for
    Frame no_frames{};               ///< the first frame, until `frames` has memory
    Buffer<Frame> frames;
    /// The reading of the last barrier callback, if the next one follows it at once.
    keel_ticks sync_ticks = KEEL_NOW;
    /// That of the last task's creation, if its dependences follow.
    keel_ticks created_ticks = KEEL_NOW;
    /// That of the last `ordered depend` that it passed.
    keel_ticks ordered_ticks = 0;
    keel_id acquiring = 0;
    Region* region = nullptr;  ///< the innermost of which this thread is the primary

    /// Of the region in which this thread is a worker, if any.
    const Ending* ending = nullptr;
    uint64_t region_number = 0;

    bool is_worker = false;
    bool is_named = false;
    int pid = 0;
    Lifetime life;
    Lifetime initial_task;
    keel_id data_op = 0;
    const void* tracked_code = nullptr;
    Region* outermost = nullptr;
    Buffer<Reentry> reentries;
    size_t reentry_count = 0;
    Buffer<keel_value> scratch;
    ThreadSlots slots;

    std::atomic<bool> in_use{true};
    Thread* next = nullptr;

    [[nodiscard]] bool is_in_construct() const { return top->construct != Construct::none; }
    [[nodiscard]] bool has_room() const { return top != last_frame; }
    /// Makes room for one more frame. False if memory is short.
    [[gnu::cold]] bool add_room();
    void forget_frames() {
        while (is_in_construct()) --top;
    }

    /// `code`, or that of the enclosing construct where the runtime gives none or its own, as it
    /// does for a taskloop, a tail call and a worker's last barrier.
    [[nodiscard]] const void* place(const void* code) const {
        if (code != nullptr && !in_runtime(code)) [[likely]]
            return code;
        return is_in_construct() ? top->code : code;
    }

    /// Has the trace describe the library around `code`, which the program may unload.
    void track(const void* code) {
        if (code != tracked_code && code != nullptr) host->track_code(tracked_code = code);
    }

    /// Opens a span and its frame, for which there is room.
    template <const auto& S, class... Args>
    [[gnu::always_inline]] Frame& open(Construct construct, const void* code, At at,
                                       const Args&... arguments) {
        Frame& frame = *++top;
        frame.construct = construct;
        frame.type = Event<S>::handle;
        frame.code = code;
        const keel_id id = Event<S>::begin(at, arguments...);
        top->id = id;  // a subscriber that uses OpenMP may have moved the frames
        return *top;
    }

    void close_top(keel_ticks ticks) {
        const Frame& frame = *top--;
        keel_end_at(frame.type, frame.id, nullptr, ticks);
    }

    /// Closes the innermost `construct`, and those inside it whose end the runtime left out.
    void close(Construct construct, keel_ticks ticks = KEEL_NOW) {
        if (top->construct == construct) [[likely]]
            close_top(ticks);
        else if (is_in_construct())
            close_outer(construct, ticks);
    }

    /// When the region ended in which this thread is a worker.
    [[nodiscard]] keel_ticks region_end() const;

private:
    void close_outer(Construct construct, keel_ticks ticks);
};

extern constinit thread_local Thread* this_thread [[gnu::tls_model("initial-exec")]];

/// Gives the calling thread its Thread; null if memory is short.
[[gnu::cold]] Thread* adopt_thread();
void release_thread();
/// In a forked child that has not used OpenMP yet, records its start and gives its Thread.
Thread* resume_thread();

inline Thread* self() { return this_thread != nullptr ? this_thread : adopt_thread(); }

/// The thread, if it is inside a construct that has a frame.
inline Thread* thread_for_end() {
    Thread* thread = this_thread;
    return thread != nullptr && thread->is_in_construct() ? thread : nullptr;
}

/// The thread, with room for a frame, or null if the construct needs none. One that is not recorded
/// needs a frame only inside another frame, so that its end is not taken for that of an outer one.
inline Thread* thread_for_begin(bool recorded) {
    Thread* thread = recorded ? self() : thread_for_end();
    return thread != nullptr && (thread->has_room() || thread->add_room()) ? thread : nullptr;
}

inline bool is_ready(const Thread* thread) { return thread != nullptr && thread->has_room(); }

/// For a frequent callback that finds its thread not ready: it returns by way of this, which calls
/// it again. It then has no rare call in its middle, for which it would always save its registers.
template <auto Callback, class... Args>
[[gnu::cold, gnu::noinline]] void make_ready_and_call(Args... arguments) {
    if (thread_for_begin(true) != nullptr) Callback(arguments...);
}

/// False while these events are off and the thread is in no construct, as during a pause. A
/// frequent callback asks first and keeps the rest out of line, so that it then saves no registers.
template <const auto&... S>
[[gnu::always_inline]] inline bool has_work() {
    return (Event<S>::enabled() || ...) || thread_for_end() != nullptr;
}

/// The runtime's frame, or an empty one.
inline const ompt_frame_t& frame_or_none(const ompt_frame_t* frame) {
    static constexpr ompt_frame_t none{};
    return frame != nullptr ? *frame : none;
}

/// OMPT passes sets of bits, the sign bit among them, as an int.
inline unsigned bits(int flags) { return static_cast<unsigned>(flags); }

}  // namespace keel::ompt
