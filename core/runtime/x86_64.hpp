// The instructions that are particular to x86-64. Other processors get a plain substitute.
#pragma once

#include <cstddef>
#include <cstdint>

namespace keel::runtime {

/// 0 where there is no such counter.
inline uint64_t read_time_stamp_counter() {
#if defined(__x86_64__)
    return __builtin_ia32_rdtsc();
#else
    return 0;
#endif
}

/// Calls `body(user)` with the stack pointer at `top`, which is aligned to 16 bytes. Debuggers and
/// unwinders find their way back to the caller. Other processors stay on the caller's stack.
extern "C" void keel_call_on_stack(void* user, void (*body)(void*), void* top);

/// Changes the thread's signal mask as sigprocmask does, but without a function that a shim could
/// wrap, and returns the old mask. Bit N - 1 stands for signal N. Other processors call `syscall`.
uint64_t change_signal_mask(int how, uint64_t signals);

/// Whether the processor and the kernel both support it.
bool has_avx2();

bool is_under_valgrind();
/// Tells valgrind, if the program runs under it, that this memory is a stack. It would otherwise
/// take the switch for an enormous frame. Returns the number by which valgrind knows the stack.
uint64_t register_stack(const char* bottom, size_t bytes);
void deregister_stack(uint64_t number);

}  // namespace keel::runtime
