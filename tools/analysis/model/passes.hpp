// Running the model over a process, as often as that takes.
#pragma once

#include "model/process_model.hpp"

namespace keel::analysis {

PartialReport analyse_process(const Plan& plan, uint32_t index, const trace::Progress& progress);

/// Runs the model again, for the observer alone.
void observe_process(const Plan& plan, uint32_t index, ModelObserver& observer);

}  // namespace keel::analysis
