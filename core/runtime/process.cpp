#include "process.hpp"

#include <sys/mman.h>

#include "contexts.hpp"
#include "critical_section.hpp"
#include "own_thread.hpp"
#include "run_directory.hpp"
#include "thread.hpp"

namespace keel::runtime {
namespace {

constinit const TraceOptions* trace_options = nullptr;
constinit Process* forking_process = nullptr;
constinit pid_t prepared_pid = 0;

std::atomic<Process*>& process_slot() {
    static auto* slot = new (map_wiped_on_fork(sizeof(void*))) std::atomic<Process*>;
    return *slot;
}

void lock_for_fork() {
    modules_mutex().lock();
    registry_mutex().lock();
    ForkMutex::forking = true;
    forking_process = process_slot();
}

void unlock_after_fork() {
    ForkMutex::forking = false;
    registry_mutex().unlock();
    modules_mutex().unlock();
}

// The wiping is repeated here for kernels and sandboxes that lack MADV_WIPEONFORK.
void enter_child() {
    const CriticalSection section;
    unlock_after_fork();
    if (process_slot() == forking_process) {
        process_slot() = nullptr;
        forget_thread();
    }
    catch_and_log([] { process(); });  // now, or a child of vfork could be the one to make it
    set_background_thread_running(false);
    restart_watch();
}

void create_trace(Process& self, std::unique_lock<std::mutex> opening) {
    self.file_thread.hold();  // until the background thread does, so that the new files stay open
    const std::unique_ptr<FileThread, void (*)(FileThread*)> held(
        &self.file_thread, [](FileThread* it) { it->release(); });
    TraceOptions options = *trace_options;
    try {
        if (options.settle_run != nullptr) options.settle_run(options);
        self.trace = new Trace(options);
    } catch (const std::exception& error) {
        const bool is_memory = dynamic_cast<const std::bad_alloc*>(&error) != nullptr;
        const std::string cause = is_memory ? "there is no memory for buffer.size" : error.what();
        set_trace_available(false);
        log(KEEL_LOG_ERROR, "cannot write a trace: " + cause);
        return report_unrecorded(options, cause);
    }
    opening.unlock();
    publish_registry();
    count_pending_losses();
    if (trace_options->on_opened) trace_options->on_opened();
    this_thread().become_producer();
}

}  // namespace

void* map_wiped_on_fork(size_t bytes) {
    const int program_errno = errno;
    void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory != MAP_FAILED) {
        madvise(memory, bytes, MADV_WIPEONFORK);
        madvise(memory, bytes, MADV_NOHUGEPAGE);  // most of it is never touched
    }
    errno = program_errno;
    return memory != MAP_FAILED ? memory : throw std::bad_alloc();
}

Process& process() {
    Process* current = process_slot().load(std::memory_order_acquire);
    if (current != nullptr) return *current;
    auto fresh = std::make_unique<Process>();
    return process_slot().compare_exchange_strong(current, fresh.get()) ? *fresh.release()
                                                                        : *current;
}

const TraceOptions& trace_settings() {
    static const TraceOptions& none = *new TraceOptions;
    return trace_options != nullptr ? *trace_options : none;
}

Trace* open_trace() {
    Process& self = process();
    if (Trace* trace = self.trace.load(std::memory_order_acquire)) return trace;
    // In the midst of a fork, plugins may hold locks that their trace_opened needs.
    if (!trace_available() || ForkMutex::forking) return nullptr;
    const CriticalSection section;
    std::unique_lock opening(self.opening);
    if (self.trace == nullptr && trace_available())
        in_critical_section([&] { create_trace(self, std::move(opening)); }, Stack::callbacks);
    return self.trace;
}

bool trace_is_open() { return process().trace != nullptr; }

void count_pending_losses() {
    Process& self = process();
    count_lost("made by a fork handler before the trace was open", self.lost_in_fork.exchange(0));
    count_lost("made by a child of vfork before its parent had recorded",
               self.lost_in_vfork.exchange(0));
    count_lost("made by a signal handler at a moment when Keel could not record",
               self.lost_in_signal_handler.exchange(0));
    count_lost("the process had no memory left", self.lost_for_memory.exchange(0));
}

void publish_registry() {
    if (Trace* trace = process().trace) trace->meta.add_registry();
}

void prepare_process() {
    prepared_pid = getpid();
    prepare_threads();
    remember_root();
    prepare_thread_states();
    restart_watch();
}

void start_trace(TraceOptions options) {
    trace_options = new TraceOptions(std::move(options));
    if (prepared_pid == 0)
        prepare_process();
    else if (prepared_pid != getpid())
        restart_watch();  // a forked child was not there at its parent's start
    process();
    pthread_atfork(lock_for_fork, unlock_after_fork, enter_child);
    create_main_context(trace_options->include, trace_options->exclude);
    set_trace_available(!trace_options->directory.empty());
}

void finish_trace() {
    if (CriticalSection::interrupted()) return;  // the pool stays, and holds everything
    in_critical_section([] {
        count_pending_losses();
        set_trace_available(false);
        Process& self = process();
        if (const std::lock_guard lock(self.opening); Trace* trace = self.trace) {
            record_thread_names(*trace);
            trace->finish();
        }
        // Valgrind counts what the C library allocated for a running thread as a leak.
        if (is_under_valgrind()) self.background_thread.end_threads();
    });
}

}  // namespace keel::runtime
