#pragma once

#include <keel/ext/hooks.h>

namespace keel::preload {

/// Starts the plugins, unless they are running. The program's libraries construct before this one,
/// so a runtime's hook may well come before our constructor. Returns false in a process whose
/// plugins are half started for good, because it was forked while another thread started them.
bool initialise() noexcept;

/// Starts the plugins, if that was put off when Keel was loaded.
void start_before_dlopen() noexcept;
extern const bool wraps_dlopen;

const keel_hooks& hooks_service();

}  // namespace keel::preload
