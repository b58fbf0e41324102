// Whether a process may put off loading its plugins: see keel/ext/late_start.h.
//
// The answer depends on the plugins, and so cannot be worked out without loading them. Whoever has
// loaded and checked them passes it on in a variable: keel run, keel env, or the first process of a
// run that was preloaded by hand. Its value has three parts:
//
//     FINGERPRINT;VARIABLE VARIABLE ...;SYMBOL SYMBOL ...
//
// The fingerprint covers Keel's folder, the config and the values of those variables. A process in
// which any of them differs loads its plugins at once, and so checks its config in full.
#pragma once

#include <loader/plugins.hpp>

namespace keel::loader {

inline constexpr const char* late_start_variable = "KEEL_LATE_START";

/// What the plugins were selected by.
struct LateStartBasis {
    std::filesystem::path library_dir;  ///< holds libkeel.so
    std::string settings_text = {};     ///< as in KEEL_SETTINGS
    std::string config_file = {};       ///< counts only if there is no `settings_text`
};

/// Adds the variable to those that a program will get, if the environment lacks the right value.
/// That value is empty if one of the selected plugins must start before main.
void pass_on_late_start(const Plugins& plugins, const LateStartBasis& basis,
                        std::map<std::string, std::string>& variables);

/// Whether the inherited variable holds for this process, and its libraries have none of the
/// symbols.
bool may_start_late(const LateStartBasis& basis);

}  // namespace keel::loader
