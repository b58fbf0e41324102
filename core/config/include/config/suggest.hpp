#pragma once

#include <string>
#include <vector>

namespace keel::config {

/// How to go on after "unknown key X": `; did you mean "Y"?` if one of `known` is close to
/// `wrong`, and otherwise a list of them.
std::string suggest(const std::string& wrong, const std::vector<std::string>& known);

std::string joined(const std::vector<std::string>& words, const std::string& separator = ", ");

}  // namespace keel::config
