// Finds mistakes in the config's patterns of event kinds before the program starts.
#pragma once

#include "setup.hpp"

namespace keel::cli {

/// Warns of each pattern that matches no event which the plugins declare. A plugin or the program
/// may declare more at run time, so it throws config::Error only for an `include` list that holds
/// nothing but misspellings of Keel's own kinds. The plugins must have been selected.
void check_event_patterns(Setup& setup);

}  // namespace keel::cli
