// What the analysis keeps for each thread: the OpenMP spans that it is inside.
#pragma once

#include "teams.hpp"

namespace keel::openmp {

/// Any span that is followed.
struct Frame {
    keel_id id = 0;
    uint64_t begin_ns = 0;
    uint64_t start_ns = 0;   ///< the thread's Times::in_openmp_ns at its begin
    uint64_t nested_ns = 0;  ///< of that, in the frames directly inside it
};

/// A region that this thread began.
struct OwnRegion {
    keel_id id;
    Site* site;
    Times at_begin;
    Times at_last_implicit_task;  ///< the begin or the end of the thread's own implicit task
    uint64_t threads = 0;
};

/// This thread's part of a region.
struct ImplicitTask {
    keel_id id;
    keel_id region;
    bool is_primary;
    Site* site;
    uint64_t threads;
    Times at_begin;
    Times at_phase_begin;
    /// If more is unknown later, barriers may have been missed, and its phases cannot be matched.
    uint64_t unknown_at_begin_ns;
    Times left_out = {};  ///< in nested regions, and after the region's end
    Times left_out_of_phase = {};
    uint64_t nested_in_phase_ns = 0;
    uint64_t phase = 0;
    ThreadPhase thread_phase = {};
};

/// The time between two outermost regions.
struct Serial {
    Site* after = nullptr;  ///< null inside a region, and on a thread that has begun none
    uint64_t begin_ns = 0;
    uint64_t interrupted_ns = 0;
    uint64_t claimed_until_ns = 0;
};

struct Held {
    Waits* lock;
    uint64_t since_ns;
};

struct Thread {
    std::vector<Frame> frames{Frame()};  ///< the first stands for no span
    std::vector<OwnRegion> regions;
    std::vector<ImplicitTask> implicit_tasks;
    Serial serial;
    /// It was in a region whose begin was not recorded, so its next is not the program's first.
    bool missed_a_region = false;
    uint64_t last_signal_ns = 0;  ///< to its team
    std::unordered_map<uint64_t, Held> held;
};

/// How much each of the latest tasks has worked so far. An untied one runs in several parts, on any
/// thread. One that is forgotten in between counts as two.
class TaskWork {
public:
    struct Entry {
        keel_id task = 0;
        uint64_t ns = 0;
    };

    /// The entry may still hold another task.
    Entry& of(keel_id task) {
        if (entries_.empty()) entries_.resize(size);
        return entries_[(task + (task >> 20) * 4099) % size];  // threads' IDs differ by 2^20
    }

private:
    static constexpr size_t size = 1 << 15;
    std::vector<Entry> entries_;
};

}  // namespace keel::openmp
