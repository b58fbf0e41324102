#include "thread.hpp"

#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "critical_section.hpp"
#include "process.hpp"

namespace keel::runtime {
namespace {

/// Held back at the end of a chunk for the ends of open spans, and for the fast path's overshoot.
constexpr size_t held_back_words = 192;
constexpr size_t state_words = 1 + format::words_in<format::State>;

/// Threads take IDs in blocks, so the shared counter is touched once in a million events.
using format::id_block;
constinit std::atomic<keel_id> next_id_block = 1;

constinit Thread no_thread{};

std::string kernel_name_of(const ColdState& thread) {
    if (&thread == current_thread->cold_state) {
        char name[16] = {};
        prctl(PR_GET_NAME, name);
        return name;
    }
    std::string name = read_small_file("/proc/self/task/" + std::to_string(thread.tid) + "/comm");
    if (name.ends_with('\n')) name.pop_back();
    return name;
}

/// With Process::threads_mutex held.
void record_name(Trace& trace, ColdState& thread) {
    if (thread.name_given) return;
    const std::string name = kernel_name_of(thread);
    if (name == thread.name) return;
    thread.name = name;
    trace.meta.add(format::ThreadMeta{thread.tid, name});
}

void detach(Thread& thread) {
    Process& self = process();
    const std::unique_ptr<ColdState> cold(thread.cold_state);
    if (thread.slot != nullptr) thread.trace->seal(*thread.slot);
    for (Ring* ring : cold->rings)
        if (ring != nullptr) ring->release();
    if (cold->is_producer) self.background_thread.remove_producer();

    const std::lock_guard lock(self.threads_mutex);
    if (thread.trace != nullptr) record_name(*thread.trace, *cold);
    std::erase(self.threads, &thread);
    std::memset(static_cast<void*>(&thread), 0, offsetof(Thread, first_spans));
    current_thread = &no_thread;
    self.spare_threads.push_back(&thread);
}

pthread_key_t exit_key();

// A runtime reports a thread's last events from a destructor like this one, which may run later.
// Asking for a second round puts this after them.
void on_thread_exit(void* /*value*/) {
    Thread& thread = *current_thread;
    if (thread.cold_state == nullptr) return;
    if (thread.cold().exit_rounds++ == 0)
        return static_cast<void>(pthread_setspecific(exit_key(), &thread));
    const CriticalSection section;  // the thread's stack is empty now, so it needs none of Keel's
    catch_and_log([&] { detach(thread); });
}

pthread_key_t exit_key() {
    static const pthread_key_t key = [] {
        pthread_key_t created{};
        if (pthread_key_create(&created, on_thread_exit) != 0) throw std::bad_alloc();
        return created;
    }();
    return key;
}

}  // namespace

constinit thread_local Thread* current_thread = &no_thread;

void forget_thread() { current_thread = &no_thread; }

void prepare_thread_states() { exit_key(); }

Thread& attach_thread() {
    const CriticalSection section;
    if (current_thread->cold_state != nullptr) return *current_thread;  // a handler was quicker
    Process& self = process();
    auto cold = std::make_unique<ColdState>();
    cold->tid = static_cast<uint32_t>(syscall(SYS_gettid));

    const std::lock_guard lock(self.threads_mutex);
    if (self.spare_threads.empty())
        self.spare_threads.push_back(static_cast<Thread*>(map_wiped_on_fork(sizeof(Thread))));
    Thread* thread = self.spare_threads.back();
    pthread_setspecific(exit_key(), thread);
    self.threads.push_back(thread);
    self.spare_threads.pop_back();
    thread->fast_sinks = trace_bit;
    thread->spans = thread->first_spans.data();
    thread->span_room = thread->first_spans.size();
    thread->cold_state = cold.release();
    return *(current_thread = thread);
}

bool mute_thread(uint32_t tid, bool muted) {
    const uint32_t own = this_thread().cold().tid;
    const std::lock_guard lock(process().threads_mutex);
    for (Thread* thread : process().threads) {
        if (thread->cold().tid != (tid != 0 ? tid : own)) continue;
        __atomic_store_n(&thread->fast_sinks, muted ? Thread::muted : trace_bit, __ATOMIC_RELAXED);
        return true;
    }
    return false;
}

void name_thread(const char* name) {
    ColdState& thread = this_thread().cold();
    const std::lock_guard lock(process().threads_mutex);
    thread.name = name;
    thread.name_given = true;
    if (Trace* trace = current_thread->trace) trace->meta.add(format::ThreadMeta{thread.tid, name});
}

void record_thread_names(Trace& trace) {
    const std::lock_guard lock(process().threads_mutex);
    for (const Thread* thread : process().threads)
        if (!thread->cold().name.empty()) record_name(trace, thread->cold());
}

keel_id Thread::innermost_traced(uint32_t below) const {
    while (below > 0 && (spans[below - 1] & untraced_mark) != 0) --below;
    return below > 0 ? id_of(spans[below - 1]) : 0;
}

keel_id Thread::new_id() {
    if (next_other_id == other_id_limit) {
        next_other_id = next_id_block.fetch_add(id_block);
        other_id_limit = next_other_id + id_block;
    }
    return next_other_id++;
}

bool Thread::deepen() {
    if (span_room == max_depth) return false;
    const CriticalSection section;
    cold().deep_spans = std::make_unique_for_overwrite<uint64_t[]>(max_depth);
    spans = cold().deep_spans.get();
    std::copy(first_spans.begin(), first_spans.end(), spans);
    span_room = max_depth;
    return true;
}

void Thread::become_producer() {
    if (cold().is_producer || BackgroundThread::is_this_thread()) return;
    cold().is_producer = true;
    process().background_thread.add_producer();
}

// A signal handler that calls exit may record from any point in here, so the thread has no chunk
// while it changes them.
bool Thread::next_chunk(Extent extent) {
    const auto seal_own = [this] {
        Slot* full = std::exchange(slot, nullptr);
        restate();
        std::atomic_signal_fence(std::memory_order_seq_cst);
        if (full != nullptr) trace->seal(*full);
    };
    // A thread that lost its core while it held two chunks could leave others none to overwrite.
    if (trace->overwrites()) seal_own();
    Slot* next = trace->claim_chunk(!cold().never_block, extent);
    if (next == nullptr) return false;
    seal_own();
    trace->pool.publish(*next, cold().tid);
    chunk = next->chunk;
    cursor = next->records();
    chunk_end = next->end();
    if (traced_id_limit - next_traced_id < trace->pool.record_words()) {
        next_traced_id = next_id_block.fetch_add(id_block);
        traced_id_limit = next_traced_id + id_block;
    }
    std::atomic_signal_fence(std::memory_order_seq_cst);
    slot = next;
    return true;
}

// Its record is committed or absent, and the state record that comes next makes either consistent.
void Thread::forget_interrupted_call() {
    if (cold_state == nullptr) return;
    if (slot != nullptr) cursor = slot->records() + chunk->used_bytes / sizeof(uint64_t);
    if (cold().stack_scratch != nullptr) cold().stack_scratch->is_walking = false;
    cold().has_lost_events = true;  // which skips the ID that the record may have taken
    restate();
}

bool Thread::join_trace() {
    if (trace != nullptr) return true;
    Trace* opened = open_trace();  // plugins may record from in there
    if (opened == nullptr) return false;
    const CriticalSection section;
    trace = opened;
    become_producer();
    const std::lock_guard lock(process().threads_mutex);
    on_own_stack(Stack::core, [this] {
        if (cold().name_given) trace->meta.add(format::ThreadMeta{cold().tid, cold().name});
        record_name(*trace, cold());
    });
    return true;
}

bool Thread::reserve(size_t words, bool is_end) {
    if (trace == nullptr && !join_trace()) {
        if (ForkMutex::forking) ++process().lost_in_fork;
        return false;
    }
    const size_t needed = state_words + 1 + words;
    const auto has_room = [this](size_t wanted) {
        return slot != nullptr && static_cast<size_t>(chunk_end - cursor) >= wanted;
    };
    const bool oversized =
        words > format::max_record_words || needed + held_back_words > trace->pool.record_words();
    if (!oversized) {
        // A thread's first chunk is a small one, which this record may not fit.
        if (slot == nullptr) next_chunk(Extent::small);
        if (slot != nullptr && !has_room(needed + held_back_words)) next_chunk(Extent::whole);
        if (has_room(is_end ? needed : needed + held_back_words)) return true;
    }
    trace->pool.count_loss(is_end      ? format::end_dropped
                           : oversized ? format::oversized
                                       : trace->loss_cause());
    cold().has_lost_events |= !oversized;
    restate();
    return false;
}

uint64_t* Thread::start_record(format::Op op, size_t words, uint32_t schema, uint64_t ticks) {
    ticks = std::max(ticks, last_ticks);
    uint64_t* out = cursor;
    if (must_restate || !format::fits_delta(ticks - last_ticks)) {
        // A skipped ID tells the reader that the time since the last record is unknown.
        if (std::exchange(cold().has_lost_events, false)) ++next_traced_id;
        const format::State state{ticks, next_traced_id, innermost_traced(depth),
                                  cold().trace_ids.top()};
        *out = format::header(format::Op::state, format::words_in<format::State>, 0, 0);
        std::memcpy(out + 1, &state, sizeof state);
        out += state_words;
        last_ticks = ticks;
        stated_depth = depth;
        must_restate = false;
        fast_limit = clock::uses_tsc() ? chunk_end - held_back_words : nullptr;
    }
    *out = format::header(op, words, schema, ticks - last_ticks);
    last_ticks = ticks;
    return out + 1;
}

}  // namespace keel::runtime
