// The place in the source that Clang and Flang encode in the name of an OpenMP offload kernel.
#pragma once

#include <base/demangle.hpp>
#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace keel::hsa_tracer {

struct OffloadName {
    std::string function;  ///< demangled
    uint64_t line = 0;
    uint64_t repeat = 0;  ///< tells apart the regions of one line; 0 for the first

    [[nodiscard]] std::string label() const {
        return function + " (omp target, line " + std::to_string(line) +
               (repeat != 0 ? " #" + std::to_string(repeat + 1) : "") + ")";
    }
};

/// Reads "__omp_offloading_DEVICE_FILE_FUNCTION_lLINE", which may end in "_REPEAT".
inline std::optional<OffloadName> parse_offload_name(std::string_view symbol) {
    constexpr std::string_view prefix = "__omp_offloading_";
    if (!symbol.starts_with(prefix)) return {};
    symbol.remove_prefix(prefix.size());
    for (int id = 0; id < 2; ++id) symbol.remove_prefix(symbol.find('_') + 1);
    const size_t mark = symbol.rfind("_l");
    if (mark == std::string_view::npos || mark == 0) return {};

    OffloadName name{.function = std::string(symbol.substr(0, mark))};
    const char* end = symbol.data() + symbol.size();
    const auto [rest, error] = std::from_chars(symbol.data() + mark + 2, end, name.line);
    if (error != std::errc{}) return {};
    if (rest != end) std::from_chars(rest + 1, end, name.repeat);
    name.function = base::demangled(name.function);
    return name;
}

}  // namespace keel::hsa_tracer
