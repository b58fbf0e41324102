// Running the model over a process, as often as that takes.
#pragma once

#include "model/process_model.hpp"

namespace keel::analysis {

Share analyse_process(const Plan& plan, uint32_t index, const trace::Progress& progress);

/// Shows `observer` the states that the analysis of the process rests on.
void observe_states(const Plan& plan, uint32_t index, const StateObserver& observer);

}  // namespace keel::analysis
