// Running a helper from inside someone else's process.
#pragma once

#include <string>
#include <vector>

namespace keel::runtime {

/// The first 64 KiB that the command writes to its standard output; empty if it fails. It gets no
/// environment and none of the program's descriptors. The program gets no SIGCHLD and no new
/// descriptor, and its calls of wait see nothing. Call it in a CriticalSection.
std::string output_of_hidden_child(std::vector<std::string> command);

}  // namespace keel::runtime
