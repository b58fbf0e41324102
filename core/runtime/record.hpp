// The functions behind keel/record.h.
#pragma once

#include "registry.hpp"

namespace keel::runtime {

/// Gives a type the functions that suit its shape and the number of its fields. It has its index.
void choose_recorders(Type& type);

}  // namespace keel::runtime
