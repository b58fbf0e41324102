// C++ names as the programmer wrote them. Link keel_demangle.
#pragma once

#include <string>

namespace keel::base {

/// "_Z5scalePDF16b" is "scale(std::bfloat16_t*)". Anything that is no C++ symbol, or is longer than
/// `longest`, comes back as it is. It takes about 100 bytes of stack for each of the symbol's.
std::string demangled(const std::string& symbol, size_t longest = 1024);

}  // namespace keel::base
