// Whose code a thread is running. It decides what becomes of a recording call that re-enters Keel:
// from a shim that wraps a function which Keel uses, or from a signal handler.
#pragma once

#include <keel/ext/shims.h>

#include <atomic>
#include <cstdint>
#include <string>
#include <utility>

namespace keel::runtime {

enum class Inside : uint8_t {
    program,    ///< events are recorded, and only here by the fast path
    recording,  ///< the thread's state may be half changed, so events are counted as lost
    core,       ///< Keel's slow work, perhaps under a lock, so events are ignored
    plugin,     ///< a function of a plugin that Keel called: see PluginCall
};

extern constinit thread_local Inside inside [[gnu::tls_model("initial-exec")]];
/// While `inside` is `plugin`, the function that Keel called.
extern constinit thread_local uintptr_t plugin_function [[gnu::tls_model("initial-exec")]];

/// Sets `inside` for a scope, in an order that a signal handler can rely on.
class InsideScope {
public:
    explicit InsideScope(Inside now) : outer_(std::exchange(inside, now)) {
        std::atomic_signal_fence(std::memory_order_seq_cst);
    }
    ~InsideScope() {
        std::atomic_signal_fence(std::memory_order_seq_cst);
        inside = outer_;
    }
    InsideScope(const InsideScope&) = delete;
    InsideScope& operator=(const InsideScope&) = delete;

    [[nodiscard]] Inside outer() const { return outer_; }

private:
    Inside outer_;
};

/// Surrounds each call of a plugin's function, which may record. The calls that it makes through
/// another plugin's shim are not the program's, and are ignored.
class PluginCall {
public:
    template <class Function>
    explicit PluginCall(Function* function)
        : outer_function_(std::exchange(plugin_function, reinterpret_cast<uintptr_t>(function))) {}
    ~PluginCall() { plugin_function = outer_function_; }

private:
    uintptr_t outer_function_;
    InsideScope scope_{Inside::plugin};
};

/// Makes the library around `address` count as Keel's own code. `shim_prefix` is the prefix of its
/// events if it is a plugin with a shim, and else empty. For one thread at a time.
void add_own_code(const void* address, const std::string& shim_prefix = {});

const keel_shims& shims_service();

}  // namespace keel::runtime
