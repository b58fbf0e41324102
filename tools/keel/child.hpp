// Running the profiled program as if the launcher were not there.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace keel::cli {

struct Outcome {
    int status = 0;       ///< as a shell has it
    int signal = 0;       ///< that ended the program, if one did
    int start_error = 0;  ///< an errno, if it never started
};

/// Runs the program to its end, with `variables` added to its environment. A signal that is sent
/// to the launcher alone is passed on; one that the program got too is not repeated.
Outcome run_child(const std::string& path, const std::vector<std::string>& arguments,
                  const std::map<std::string, std::string>& variables);

}  // namespace keel::cli
