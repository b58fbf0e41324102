// The Python calls of one thread, as stacks.
#pragma once

#include "profile.hpp"

namespace keel::torch {

/// Says which files are those of libraries. torch.profiler cuts the start off each path, so they
/// can only be told by their names.
void name_library_code(const keel_import& out);

class PythonStacks {
public:
    PythonStacks(const Names& names, const keel_import& out) : names_(names), out_(out) {}

    /// For each of the thread's spans, in the order of their begins. Returns its stack, or 0.
    uint32_t stack_of(const Span& span);

private:
    struct Frame {
        std::string function;
        std::string file;  ///< empty for a built-in function or a module
        uint32_t line = 0;
    };
    struct Call {
        uint64_t end_ns;
        const Frame* frame;
        uint32_t stack;
    };

    static Frame frame_of(const std::string& name);
    uint32_t add(const Frame& innermost);

    const Names& names_;
    const keel_import& out_;
    uint32_t tid_ = 0;
    std::vector<Call> calls_;
    std::unordered_map<uint32_t, Frame> frames_;     // by name
    std::unordered_map<uint64_t, uint32_t> stacks_;  // by the caller's stack and the name
};

}  // namespace keel::torch
