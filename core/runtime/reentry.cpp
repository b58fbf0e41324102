#include "reentry.hpp"

#include <keel/loaded.h>
#include <unistd.h>

#include <algorithm>

#include "contexts.hpp"
#include "critical_section.hpp"
#include "own_libraries.hpp"
#include "process.hpp"
#include "thread.hpp"
#include "x86_64.hpp"

namespace keel::runtime {
namespace {

struct OwnCode {
    stacks::AddressRange range;
    const std::string* shim_prefix = nullptr;  ///< with its dot
};

constinit std::array<OwnCode, 128> own_code{};
constinit std::atomic<size_t> own_code_count = 0;
// The loader puts these libraries side by side, so most other addresses lie outside both bounds.
constinit std::atomic<uint64_t> lowest_own_address = UINT64_MAX;
constinit std::atomic<uint64_t> highest_own_address = 0;

std::span<const OwnCode> own_libraries() { return std::span(own_code).first(own_code_count); }

int is_own_call(const void* return_address) {
    if (inside == Inside::core || inside == Inside::plugin) return 1;
    const auto address = reinterpret_cast<uintptr_t>(return_address);
    return address >= lowest_own_address && address <= highest_own_address &&
           std::ranges::any_of(own_libraries(),
                               [address](const OwnCode& it) { return it.range.holds(address); });
}

/// Whether the event stands for a call that the running plugin made through another's shim.
bool is_call_by_other_plugin(const Type& type) {
    const keel_schema& schema = type.schema;
    if (schema.shape == KEEL_SHAPE_COUNTER || schema.shape == KEEL_SHAPE_DESCRIPTION ||
        schema.meaning == KEEL_MEANING_RANGE || schema.meaning == KEEL_MEANING_MARK)
        return false;
    bool is_from_shim = false;
    for (const OwnCode& plugin : own_libraries()) {
        if (plugin.shim_prefix == nullptr || !type.kind.starts_with(*plugin.shim_prefix)) continue;
        if (plugin.range.holds(plugin_function)) return false;
        is_from_shim = true;
    }
    return is_from_shim;
}

[[gnu::noinline]] bool is_in_signal_handler() {
    const stacks::Registers start = stacks::current_registers();
    return in_critical_section([&] { return caller_of_core(start) == Caller::signal_handler; });
}

/// Every signal but those that a fault raises, as a mask for `change_signal_mask`.
constexpr uint64_t asynchronous_signals = [] {
    uint64_t signals = UINT64_MAX;
    for (const int fault : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS})
        signals &= ~(uint64_t{1} << (fault - 1));
    return signals;
}();

/// A handler that called exit, or jumped away, never returns to the call that it interrupted. Only
/// the stack can tell, and to walk it is too slow for every signal. Another handler may jump out of
/// this function, so it changes nothing until signals are blocked.
[[gnu::noinline]] bool recover_if_abandoned() {
    constexpr uint64_t ticks_between_walks = 30'000'000;  // about 10 ms
    static constinit thread_local uint64_t next_walk_ticks = 0;
    const uint64_t now = clock::read_tsc();
    if (now < next_walk_ticks) return false;
    const uint64_t old_mask = change_signal_mask(SIG_BLOCK, asynchronous_signals);
    inside = Inside::core;  // so that a shim ignores the calls from here on
    const stacks::Registers start = stacks::current_registers();
    const bool is_abandoned = in_critical_section([&] {
        const Caller caller = caller_of_core(start);
        if (caller != Caller::program && caller != Caller::exit) return false;
        current_thread->forget_interrupted_call();
        return true;
    });
    if (!is_abandoned) next_walk_ticks = now + ticks_between_walks;
    inside = Inside::recording;
    change_signal_mask(SIG_SETMASK, old_mask);
    return is_abandoned;
}

/// A handler's own signal is blocked while it runs, unless it has asked otherwise.
[[gnu::noinline]] bool blocks_a_signal() {
    sigset_t blocked{};
    pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
    return sigisemptyset(&blocked) == 0;
}

}  // namespace

constinit thread_local Inside inside = Inside::program;
constinit thread_local uintptr_t plugin_function = 0;

void add_own_code(const void* address, const std::string& shim_prefix) {
    const keel_library library = keel_library_around(address);
    if (library.begin == 0 || own_code_count == own_code.size()) return;
    own_code[own_code_count] = {{library.begin, library.end},
                                shim_prefix.empty() ? nullptr : new std::string(shim_prefix + ".")};
    ++own_code_count;
    lowest_own_address = std::min<uint64_t>(lowest_own_address, library.begin);
    highest_own_address = std::max<uint64_t>(highest_own_address, library.end);
}

const keel_shims& shims_service() {
    static constexpr keel_shims service{sizeof(keel_shims), is_own_call};
    return service;
}

bool may_reenter(const Type& type, bool is_end) noexcept {
    if (inside == Inside::core) return false;
    if (inside == Inside::plugin) return is_end || !is_call_by_other_plugin(type);
    if (recover_if_abandoned()) {
        inside = Inside::program;
        return true;
    }
    catch_and_log([] { ++process().lost_in_signal_handler; });
    return false;
}

bool may_join_trace(const Type& type) {
    const uint32_t enabled = __atomic_load_n(&type.enabled, __ATOMIC_RELAXED);
    if ((enabled & (trace_bit | wake_bit)) == 0) return true;
    Process& self = process();
    const bool is_vfork_child = self.pid != getpid();
    // To start a thread calls malloc, which may be what the signal has interrupted.
    if (!is_vfork_child &&
        (is_background_thread_running() || !blocks_a_signal() || !is_in_signal_handler()))
        return true;
    (is_vfork_child ? self.lost_in_vfork : self.lost_in_signal_handler) += enabled & trace_bit;
    return false;
}

}  // namespace keel::runtime
