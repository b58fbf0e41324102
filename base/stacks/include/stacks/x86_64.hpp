// All that the walking of stacks needs to know of x86-64.
#pragma once

#include <ucontext.h>

#include <array>
#include <cstring>
#include <optional>
#include <stacks/unwind_table.hpp>

namespace keel::stacks {

/// DWARF's numbers.
inline constexpr uint64_t fp_register = 6;
inline constexpr uint64_t sp_register = 7;
inline constexpr uint64_t return_register = 16;
/// For perf_event_attr.sample_regs_user. The kernel gives them in this order: fp, sp, pc.
inline constexpr uint64_t perf_register_mask = 1 << 6 | 1 << 7 | 1 << 8;
/// Where glibc keeps a thread's ID, from its pthread_t.
inline constexpr uint64_t tid_in_pthread = 0x2d0;

struct Registers {
    uint64_t pc;
    uint64_t sp;
    uint64_t fp;    ///< 0 if it is not known
    bool is_exact;  ///< `pc` is the next instruction to run, and not a return address

    /// An address inside the instruction that the frame is at.
    [[nodiscard]] uint64_t instruction() const { return is_exact ? pc : pc - 1; }
};

/// On another processor these are 0, and every stack is unknown.
[[gnu::always_inline]] inline Registers current_registers() {
    Registers registers{.is_exact = true};
#if defined(__x86_64__)
    asm volatile("mov %%rbp, %2; mov %%rsp, %1; lea 0(%%rip), %0"
                 : "=a"(registers.pc), "=c"(registers.sp), "=d"(registers.fp));
#endif
    return registers;
}

#if defined(__x86_64__)
inline Registers registers_in(const ucontext_t& context) {
    const auto value = [&](int name) {
        return static_cast<uint64_t>(context.uc_mcontext.gregs[name]);
    };
    return {value(REG_RIP), value(REG_RSP), value(REG_RBP), true};
}
#endif

/// Moves to the caller, or returns false. `read(address, word&)` returns false if it cannot.
template <class Read>
[[gnu::always_inline]] inline bool step_out(Registers& now, Rule rule, Read&& read) {
    Registers caller{.fp = now.fp, .is_exact = false};
    const auto offset = static_cast<uint64_t>(int64_t{rule.cfa_offset});
    if (rule.cfa == Rule::Cfa::from_sp) [[likely]] {
        caller.sp = now.sp + offset;
    } else if (rule.cfa == Rule::Cfa::signal) {
        constexpr uint64_t fp_in_context = 120;
        constexpr uint64_t sp_in_context = 160;
        constexpr uint64_t pc_in_context = 168;
        const uint64_t context = now.sp;
        now.is_exact = true;
        return read(context + fp_in_context, now.fp) && read(context + sp_in_context, now.sp) &&
               read(context + pc_in_context, now.pc);
    } else if (rule.cfa == Rule::Cfa::from_fp && now.fp != 0) {
        caller.sp = now.fp + offset;
    } else if (rule.cfa != Rule::Cfa::through_fp || now.fp == 0 ||
               !read(now.fp + offset, caller.sp)) {
        return false;
    }
    if (caller.sp == now.sp || !read(caller.sp - sizeof(uint64_t), caller.pc)) return false;
    if (rule.fp != Rule::Fp::unchanged) {
        const uint64_t slot = (rule.fp == Rule::Fp::at_cfa ? caller.sp : now.fp) +
                              static_cast<uint64_t>(int64_t{rule.fp_offset});
        // An epilogue has popped it, although the table still says that it is saved.
        const bool is_popped = now.is_exact && rule.cfa == Rule::Cfa::from_sp && slot < now.sp;
        if (rule.fp == Rule::Fp::unknown || (!is_popped && !read(slot, caller.fp))) caller.fp = 0;
    }
    now = caller;
    return true;
}

/// The caller's registers, supposing that the word at `slot` is the frame's return address and that
/// the frame began by pushing the frame pointer.
inline Registers caller_at_slot(uint64_t slot, uint64_t return_address, uint64_t word_below) {
    return {return_address, slot + sizeof(uint64_t), word_below, false};
}

/// The linker's rule for its table of jumps to other libraries, as a DWARF expression: each entry
/// of 16 bytes has pushed one more word from some offset on. Returns the CFA's offset from sp.
inline std::optional<int32_t> cfa_in_jump_table(std::string_view expression, uint64_t instruction) {
    constexpr std::string_view start("\x77\x08\x80\x00\x3f\x1a", 6);
    constexpr uint64_t literal_zero = 0x30;
    if (expression.size() <= start.size() || !expression.starts_with(start)) return {};
    return (instruction & 15) + literal_zero >= static_cast<uint8_t>(expression[start.size()]) ? 16
                                                                                               : 8;
}

/// If a call ends at `return_address`: its target, or 0 if that is not known from the code alone.
inline std::optional<uint64_t> call_before(const Memory& memory, uint64_t return_address) {
    std::array<uint8_t, 7> code;
    if (!memory.get(return_address - code.size(), code)) return {};
    constexpr uint8_t direct_call = 0xe8;
    constexpr uint8_t indirect = 0xff;
    if (code[2] == direct_call) {
        int32_t distance = 0;
        std::memcpy(&distance, &code[3], sizeof distance);
        const uint64_t target = return_address + static_cast<uint64_t>(int64_t{distance});
        std::array<char, 7> start;
        if (memory.get(target, start)) {
            std::string_view stub(start.data(), start.size());
            if (stub.starts_with("\xf3\x0f\x1e\xfa")) stub.remove_prefix(4);  // endbr64
            if (stub.starts_with('\xf2')) stub.remove_prefix(1);              // bnd
            return stub.starts_with("\xff\x25") ? 0 : target;                 // jmp *slot(%rip)
        }
    }
    for (const size_t length : {2, 3, 4, 6, 7}) {
        const size_t at = code.size() - length;
        if (code[at] == indirect && (code[at + 1] >> 3 & 7) == 2) return 0;
    }
    return {};
}

}  // namespace keel::stacks
