// Keel as the OpenMP runtime's tool.
#pragma once

#include <keel/ext/hooks.h>
#include <omp-tools.h>

namespace keel::ompt {

inline constexpr const char* category_names[] = {"threads", "regions", "worksharing", "barriers",
                                                 "tasks",   "locks",   "targets",     "chunks",
                                                 "flushes", "frames",  "all",         nullptr};

/// Has the callbacks of these categories registered when a runtime starts.
void choose_categories(const keel_setting& categories);

/// A keel_ompt_hook.
void* start_tool(unsigned omp_version, const char* runtime_version, keel_ompt_start_tool next);
bool tool_was_started();

/// The callback that serves us and a chained tool, or null if we have none with this ID.
ompt_callback_t relay_for(ompt_callbacks_t id);

}  // namespace keel::ompt
