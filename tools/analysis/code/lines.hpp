// The user's line in a stack, and the sentence part that names the lines of a finding.
#pragma once

#include <analysis/partial_report.hpp>

namespace keel::analysis {

/// Stands for the name of a function that has none, in a table or a picture.
inline constexpr const char* no_name = "(no name)";

/// The user's innermost frame; or else the innermost with a name; or null.
const keel_location* subject_of(const keel_stack& stack);
/// Whether the user's line is a Python import, or calls a library that imports on its first use.
bool is_importing(const keel_stack& stack);
/// Whether it is work that is paid once: an import, compiling, or setting up a runtime.
bool is_start_up(const keel_stack& stack);
/// Whether the innermost frame is in GCC's OpenMP runtime.
bool is_inside_libgomp(const keel_stack& stack);
/// The user's line, as text. Without one, it is the innermost function outside Keel's wrappers.
std::string line_of(const keel_stack& stack);
/// What the user's line calls; empty if that is not known.
std::string callee_of(const keel_stack& stack);

/// Who holds the run back in one stack. `waiter` is the thread that waits for it, if that is
/// another.
struct Culprit {
    const keel_stack* stack = nullptr;
    const keel_stack* waiter = nullptr;
    bool is_other_process = false;
    std::string_view program = {};  ///< that `stack` is in, without its folder; may be empty

    auto operator<=>(const Culprit&) const = default;
};

void add_line(CauseLines& lines, const std::string& cause, Evidence evidence,
              const Culprit& culprit, uint64_t ns);

/// "load (data.py:41), called from train (train.py:50), in its call of read", and the other lines
/// that have a good part of the time. Empty if none is known.
std::string describe_lines(const CauseLines& lines, const std::string& cause, bool is_prefix);

}  // namespace keel::analysis
