// For the rare slow steps of a plugin that runs inside the program's own calls.
#pragma once

#include <keel/cpp/plugin.hpp>
#include <support/own_stack.hpp>

namespace keel::support {

/// Runs each step on a stack of Keel's, with errno kept, and lets no exception out.
class SlowSteps {
public:
    SlowSteps() = default;
    explicit SlowSteps(Host host)
        : host_(host.get()), process_(host.service<keel_process_service>(KEEL_PROCESS_SERVICE)) {}

    /// As keel::guarded.
    template <class Body>
    [[gnu::noinline]] void run(Body body) const noexcept {
        on_own_stack(*process_, [&] { guarded(host_, body); });
    }

    /// As keel::failure_of.
    template <class Body>
    [[nodiscard, gnu::noinline]] const char* failure_of(Body body) const noexcept {
        const char* failure = nullptr;
        on_own_stack(*process_, [&] { failure = keel::failure_of(body); });
        return failure;
    }

private:
    const keel_host* host_ = nullptr;
    const keel_process_service* process_ = nullptr;
};

}  // namespace keel::support
