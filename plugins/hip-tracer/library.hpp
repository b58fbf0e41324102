// The program's HIP library, and which of its functions the user wants.
#pragma once

#include <keel/loaded.h>

#include <keel/keel.hpp>

#include "function.hpp"
#include "shim_link.h"

namespace keel::hip {

/// Every HIP exports this, and nothing wraps it.
inline constexpr const char* hip_signature_symbol = "hipApiName";

/// Made at the program's first call. It does not change afterwards, so any thread may use it.
class Library {
public:
    Library(Host host, const keel_hip_shim& shim);

    /// HIP calls some of its own exports; if it jumps to one, that returns to the wrapper.
    [[nodiscard]] bool made(const keel_hip_call& call) const {
        return keel_library_holds(&hip_, call.return_address) ||
               call.return_address == shim_return_;
    }

    /// For an entry of the shim's table. It is never freed.
    [[nodiscard]] Function* make_function(const char* entry) const;

    /// The calling thread's. Call it only after a call of the program's has succeeded, so that
    /// hipGetLastError still returns the same.
    [[nodiscard]] std::optional<uint32_t> current_device() const;

private:
    void learn_errors();

    Host host_;
    const void* shim_return_;
    keel_library hip_{};
    int (*get_device_)(int*) = nullptr;
    std::vector<keel_enumerator> errors_;
    support::api::FunctionFilter filter_;
};

}  // namespace keel::hip
