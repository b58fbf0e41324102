// For the rare slow steps of a plugin that runs inside the program's own calls.
#pragma once

#include <cerrno>
#include <keel/cpp/plugin.hpp>

namespace keel::support {

/// As keel::guarded, and the program's errno stays as it was.
template <class Body>
void keeping_errno(Host host, Body&& body) noexcept {
    const int program_errno = errno;
    guarded(host, body);
    errno = program_errno;
}

}  // namespace keel::support
