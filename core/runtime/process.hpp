// What belongs to one process image, and must start afresh in a forked child.
//
// pthread_atfork misses _Fork and raw clone, so the pointer to this, and each thread's state, are
// in memory that the kernel zeroes in a child. Zero sends the child's first event down the slow
// path, which builds everything anew; the parent's objects, locks and all, are left where they lie.
#pragma once

#include <unistd.h>

#include "background_thread.hpp"
#include "batches.hpp"
#include "file_thread.hpp"
#include "trace.hpp"

namespace keel::runtime {

struct Thread;
class CallStacks;

struct Process {
    const pid_t pid = getpid();           ///< a child of vfork shares all this, and has another
    std::atomic<Trace*> trace = nullptr;  ///< null until the first event
    std::array<Batches, KEEL_MAX_CONTEXTS> batches;
    AsyncSpans async_spans;
    FileThread file_thread{"keel-files"};
    FileThread timer_file_thread{"keel-timers"};  ///< for plugins' timers that use files
    BackgroundThread background_thread{*this};

    // Events that were lost where no trace could be told.
    std::atomic<uint64_t> lost_in_fork = 0;
    std::atomic<uint64_t> lost_in_vfork = 0;
    std::atomic<uint64_t> lost_in_signal_handler = 0;
    std::atomic<uint64_t> lost_for_memory = 0;
    std::mutex opening;
    std::recursive_mutex ticking;  ///< held while a timer runs
    std::mutex threads_mutex;
    std::vector<Thread*> threads;  ///< in use
    std::vector<Thread*> spare_threads;
    CallStacks* call_stacks = nullptr;  ///< made for the first stack, under `threads_mutex`
};

Process& process();

const TraceOptions& trace_settings();
/// Opens this process's trace if it is not open yet. Null if there is to be none.
Trace* open_trace();
/// Moves the Process's counts of lost events into the trace, which it may open.
void count_pending_losses();
/// Has new schemas and strings written, if the trace is open.
void publish_registry();

/// Zeroed memory, zeroed again in a forked child. Throws std::bad_alloc.
void* map_wiped_on_fork(size_t bytes);

}  // namespace keel::runtime
