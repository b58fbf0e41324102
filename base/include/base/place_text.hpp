// The short form of a place in the code.
#pragma once

#include <base/text.hpp>
#include <charconv>
#include <cstdint>
#include <string>

namespace keel::base {

/// "solve (heat.c:42)" or "libm.so.6+0x1a2b", from what is known: the rest is empty or 0.
inline std::string place_text(const std::string& function, std::string_view file, uint32_t line,
                              std::string_view module, uint64_t offset) {
    char digits[16];
    const std::string hex =
        "0x" + std::string(digits, std::to_chars(digits, std::end(digits), offset, 16).ptr);
    const std::string place = line != 0 ? std::string(base_name(file)) + ":" + std::to_string(line)
                              : !module.empty() ? std::string(base_name(module)) + "+" + hex
                              : offset != 0     ? hex
                                                : "";
    return function.empty() ? place : function + " (" + place + ")";
}

}  // namespace keel::base
