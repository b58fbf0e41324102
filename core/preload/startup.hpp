#pragma once

#include <keel/ext/hooks.h>

namespace keel::preload {

/// Reads the config and starts the plugins, on the first call. The program's libraries construct
/// before this one, so a runtime's hook may well come before our constructor.
void initialise() noexcept;

const keel_hooks& hooks_service();

}  // namespace keel::preload
