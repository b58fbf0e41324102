// The unwind tables that compilers put in every library (.eh_frame), reduced to the one small rule
// that finds a function's caller from a given instruction.
//
// No library will do here. libunwind waits for the loader's lock and replaces the program's own
// exception unwinder. libgcc's is ten times too slow, and aborts at a damaged table.
#pragma once

#include <stacks/image.hpp>

namespace keel::stacks {

/// The canonical frame address (CFA) is the caller's stack pointer. The return address lies just
/// below it.
struct Rule {
    enum class Cfa : uint8_t {
        unknown,
        outermost,   ///< the thread began here
        from_sp,     ///< the stack pointer plus `cfa_offset`
        from_fp,     ///< the frame pointer plus `cfa_offset`
        through_fp,  ///< stored at that address, as in a function that aligns its stack
        signal,      ///< the kernel has stored the registers, as for the return from a handler
    };
    /// Where the caller's frame pointer is.
    enum class Fp : uint8_t { unchanged, at_cfa, at_fp, unknown };

    int32_t cfa_offset = 0;
    int16_t fp_offset = 0;
    Cfa cfa = Cfa::unknown;
    Fp fp = Fp::unchanged;
};
static_assert(sizeof(Rule) == sizeof(uint64_t));

struct FoundRule {
    Rule rule;
    uint64_t function_bytes_before = 0;  ///< how far into its function the instruction is
};

/// It takes no lock, allocates nothing and needs little stack. A table that is damaged, or that
/// says something more intricate than a Rule can, gives Cfa::unknown.
FoundRule find_rule(const Memory& memory, const Image& image, uint64_t instruction);

}  // namespace keel::stacks
