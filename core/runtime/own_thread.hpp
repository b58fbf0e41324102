// Keel's own threads, inside someone else's process.
#pragma once

#include <atomic>
#include <cstdint>
#include <ctime>

namespace keel::runtime {

/// Remembers where this thread may run, before an OpenMP runtime binds it to one core, and how much
/// of each stack the program's thread variables take.
void prepare_threads();

/// Starts a thread that none of the program's signals is delivered to. False if none can be had.
/// It is detached: ThreadSanitizer ends a forked child that reuses a joinable thread's stack.
bool start_thread(size_t stack_bytes, void* (*body)(void*), void* argument);
/// Each such thread calls this first. It sets its name, and the affinity that was remembered.
void set_up_own_thread(const char* name);
/// Returns when the kernel no longer counts that thread, which is on its way out, as the process's.
void wait_until_gone(long tid);

/// Sleeps if `word` holds `value`, and may return early.
void sleep_while(std::atomic<uint32_t>& word, uint32_t value, const timespec* timeout = nullptr);
/// Wakes the thread that sleeps on `word`. Keeps errno.
void wake_sleeper(std::atomic<uint32_t>& word);

}  // namespace keel::runtime
