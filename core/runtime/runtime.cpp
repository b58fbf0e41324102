// The small functions of keel_host and of the process service.
#include "critical_section.hpp"
#include "process.hpp"
#include "registry.hpp"
#include "thread.hpp"
#include "timers.hpp"

namespace keel::runtime {
namespace {

void track_code(const void* address) {
    Trace* trace = current_thread->trace;  // if not open yet, opening scans
    if (trace == nullptr || address == nullptr) return;
    if (!trace->modules.covers(reinterpret_cast<uintptr_t>(address)))
        in_critical_section([trace] { trace->modules.scan(trace->meta); });
}

// A plugin's code could need the loader's lock, which a thread that waits for the trace's file
// thread may hold: see on_file_thread. So timers have a file thread of their own, and no other
// caller gets one.
void with_own_descriptors(void (*body)(void*), void* user) {
    if (!BackgroundThread::is_this_thread()) return body(user);
    process().timer_file_thread.run(body, user);
}

void on_plugin_stack(void (*body)(void*), void* user) {
    // A shim may get here from Keel's own work, or from a handler that has interrupted it.
    const bool may_record = inside == Inside::program || inside == Inside::plugin;
    const CriticalSection section;
    if (!may_record) return call_on_own_stack(Stack::plugin, body, user);
    const PluginCall call(body);
    call_on_own_stack(Stack::plugin, body, user);
}

void* lasting_memory(const char* name, uint64_t bytes) {
    return in_critical_section([&]() -> void* {
        Trace* trace = open_trace();
        return trace != nullptr ? trace->pool.add_lasting_memory(name, bytes) : nullptr;
    });
}

}  // namespace

void fill_host(keel_host& host) {
    host.intern = [](const char* text) {
        return in_critical_section([text] { return intern(text != nullptr ? text : ""); });
    };
    host.new_id = [] { return catch_and_log([] { return this_thread().new_id(); }); };
    host.current_id = [] { return current_thread->innermost(); };
    host.ticks = [] { return current_thread->now(); };
    host.now_ns = clock::now_ns;
    host.name_thread = [](const char* name) { in_critical_section([name] { name_thread(name); }); };
    host.never_block = [] { catch_and_log([] { this_thread().cold().never_block = true; }); };
    host.track_code = track_code;
}

const keel_process_service& process_service() {
    static constexpr keel_process_service service{
        .size = sizeof(keel_process_service),
        .rank = [] { return trace_settings().rank; },
        .directory =
            [] {
                const Trace* trace = process().trace;
                return (trace != nullptr ? trace->directory : trace_settings().directory).c_str();
            },
        .every = [](const keel_host* owner, uint64_t interval_ns, void (*tick)(void*),
                    void* user) -> int {
            return in_critical_section([&] { return add_timer(owner, interval_ns, tick, user); });
        },
        .open_trace = [] { catch_and_log([] { this_thread().join_trace(); }); },
        .mute_thread = [](uint32_t tid, int muted) -> int {
            return in_critical_section([&] { return mute_thread(tid, muted != 0); });
        },
        .with_own_descriptors = with_own_descriptors,
        .on_own_stack = on_plugin_stack,
        .lasting_memory = lasting_memory,
    };
    return service;
}

bool without_own_threads(const std::function<void()>& body) {
    return in_critical_section([&] {
        Process& self = process();
        if (!self.background_thread.without_threads(body)) return false;
        if (Trace* trace = self.trace) trace->reopen_files();
        return true;
    });
}

void note(const std::string& text) {
    in_critical_section([&] {
        if (Trace* trace = open_trace()) trace->meta.add_note(text);
    });
}

void count_lost(const std::string& cause, uint64_t events) {
    if (events == 0) return;
    in_critical_section([&] {
        if (Trace* trace = open_trace()) trace->meta.add_loss(cause, events);
    });
}

}  // namespace keel::runtime
