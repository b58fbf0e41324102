#pragma once

#include <optional>
#include <string>
#include <vector>

namespace keel::config {

/// How to go on after "unknown key X": `; did you mean "Y"?` if one of `known` is close to
/// `wrong`, and otherwise a list of them.
std::string suggest(const std::string& wrong, const std::vector<std::string>& known);

/// The one of `known` that `word` is, in any letter case. An exact match comes first; there is no
/// answer if several differ from the word only in case.
std::optional<std::string> spelled_as_in(const std::vector<std::string>& known,
                                         const std::string& word);

std::string joined(const std::vector<std::string>& words, const std::string& separator = ", ");

}  // namespace keel::config
