#pragma once

#include <testing/traces.hpp>

namespace testing {

inline const std::string replace_libgomp = "[plugins.ompt]\nreplace_libgomp = true\n";

/// What a user of bare LD_PRELOAD adds by hand for a program built with GCC.
inline Environment libomp_for(Via via) {
    return via == Via::preload ? Environment{{"LD_PRELOAD", "libomp.so.5"}} : Environment{};
}

inline int64_t begin_of(const Json& event) { return event["begin_ns"]; }
inline int64_t end_of(const Json& event) { return event["end_ns"]; }

/// The number after "KEY=" in a program's output; -1 if there is none.
inline long printed(const Trace& trace, const std::string& key) {
    const std::string& out = trace.result().out;
    const size_t at = out.find(" " + key + "=");
    return at == std::string::npos ? -1 : std::stol(out.substr(at + key.size() + 2));
}

}  // namespace testing
