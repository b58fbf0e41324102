// A thread's native frames and its Python frames become one stack.
#pragma once

#include <keel/stack.h>

#include <stacks/python.hpp>

namespace keel::stacks {

struct Library {
    Library(const Memory& memory, Image loaded, std::string file);

    Image image;
    std::string path;
    std::optional<Python> python;  ///< if it is the interpreter
    bool is_keel;                  ///< the core, a plugin or a shim
};

struct NativeFrame {
    uint64_t pc;
    const Library* library;  ///< null for code that is in no file
    bool is_exact;           ///< as in Registers
};

/// A PythonFrame whose code has been read.
struct SourceFrame {
    const PythonCode* code;
    uint32_t line;
    bool is_entry;
};

/// Both lists start with the innermost frame, and so does the result, which points into them. The
/// Python frames take the place of the interpreter's own. If `is_whole` is false, the last frame is
/// KEEL_FRAME_UNKNOWN.
std::vector<keel_frame> merge(std::span<const NativeFrame> native,
                              std::span<const SourceFrame> python, bool is_whole);

}  // namespace keel::stacks
