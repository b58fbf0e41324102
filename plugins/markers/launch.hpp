// Gives a program Keel's stand-ins for the roctx libraries. This runs in the keel command.
#pragma once

#include <keel/ext/launch.h>

namespace keel::markers {

const char* prepare_launch(const keel_host* host, const keel_launch* launch);

}  // namespace keel::markers
