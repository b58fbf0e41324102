// The plugin's three parts. Each throws if it cannot start.
#pragma once

#include <keel/markers.h>

#include <keel/keel.hpp>
#include <support/own_stack.hpp>

#include "cupti.hpp"
#include "injection_link.h"
#include "launches.hpp"
#include "timing.hpp"

namespace keel::cuda_tracer {

/// Runs a slow step on Keel's stack rather than the program's, and keeps errno.
template <class Body>
[[gnu::noinline, gnu::cold]] void slowly(Host host, Body body) {
    support::on_own_stack(*host.service<keel_process_service>(KEEL_PROCESS_SERVICE),
                          [&] { guarded(host, body); });
}

/// Takes CUPTI's one subscription, and records the chosen calls on the threads that make them.
void trace_calls(Host host, const Cupti& cupti, Launches& launches, Timing& timing);

/// Records kernels, copies and memsets as CUPTI hands them over, from now until exit.
void trace_work(Host host, const Cupti& cupti, Launches& launches, Timing& timing);

/// Collects the rest. Call it at exit, before the driver shuts down.
void finish_work();

/// Passes one library's NVTX calls on to the markers plugin.
bool trace_nvtx(Host host, const keel_markers& markers, keel_nvtx_tables tables);

/// Which kinds of work some context wants now, as bits of Wanted.
uint32_t wanted_work();

}  // namespace keel::cuda_tracer
