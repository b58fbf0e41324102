#include "x86_64.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

namespace keel::runtime {

#if defined(__x86_64__)

asm(R"(
    .pushsection .text
    .globl keel_call_on_stack
    .hidden keel_call_on_stack
    .type keel_call_on_stack, @function
keel_call_on_stack:
    .cfi_startproc
    push %rbp
    .cfi_def_cfa_offset 16
    .cfi_offset %rbp, -16
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    mov %rdx, %rsp
    call *%rsi
    leave
    .cfi_def_cfa %rsp, 8
    ret
    .cfi_endproc
    .size keel_call_on_stack, . - keel_call_on_stack
    .popsection
)");

uint64_t change_signal_mask(int how, uint64_t signals) {
    uint64_t old = 0;
    long number = SYS_rt_sigprocmask;
    asm volatile("mov %4, %%r10d; syscall"
                 : "+a"(number)
                 : "D"(how), "S"(&signals), "d"(&old), "i"(sizeof signals)
                 : "rcx", "r10", "r11", "memory");
    return old;
}

// __builtin_cpu_supports would ask at the start of every process, and in a virtual machine each
// question traps to the host.
bool has_avx2() {
    const auto ask = [] {
        unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
        if (__get_cpuid(1, &eax, &ebx, &ecx, &edx) == 0 || (ecx & bit_OSXSAVE) == 0) return false;
        constexpr unsigned sse_and_avx_registers = 0b110;  // among those that the kernel saves
        asm volatile("xgetbv" : "=a"(eax), "=d"(edx) : "c"(0));
        return (eax & sse_and_avx_registers) == sse_and_avx_registers &&
               __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) != 0 && (ebx & bit_AVX2) != 0;
    };
    enum Answer { unknown, no, yes };
    static constinit std::atomic<Answer> answer = unknown;
    if (answer == unknown) answer = ask() ? yes : no;
    return answer == yes;
}

namespace {

enum class Request : uint64_t {
    is_running = 0x1001,
    register_stack = 0x1501,
    deregister_stack = 0x1502
};

/// Valgrind recognises this sequence, which does nothing on a real processor.
uint64_t ask_valgrind(Request request, uint64_t first, uint64_t second) {
    const std::array<uint64_t, 6> words{static_cast<uint64_t>(request), first, second};
    uint64_t answer = 0;
    asm volatile("rol $3, %%rdi; rol $13, %%rdi; rol $61, %%rdi; rol $51, %%rdi; xchg %%rbx, %%rbx"
                 : "+d"(answer)
                 : "a"(words.data())
                 : "cc", "memory");
    return answer;
}

}  // namespace

bool is_under_valgrind() { return ask_valgrind(Request::is_running, 0, 0) != 0; }

uint64_t register_stack(const char* bottom, size_t bytes) {
    const auto lowest = reinterpret_cast<uintptr_t>(bottom);
    return ask_valgrind(Request::register_stack, lowest, lowest + bytes - 1);
}

void deregister_stack(uint64_t number) { ask_valgrind(Request::deregister_stack, number, 0); }

#else

bool has_avx2() { return false; }

void keel_call_on_stack(void* user, void (*body)(void*), void* /*top*/) { body(user); }
uint64_t change_signal_mask(int how, uint64_t signals) {
    uint64_t old = 0;
    syscall(SYS_rt_sigprocmask, how, &signals, &old, sizeof signals);
    return old;
}
bool is_under_valgrind() { return false; }
uint64_t register_stack(const char* /*bottom*/, size_t /*bytes*/) { return 0; }
void deregister_stack(uint64_t /*number*/) {}

#endif

}  // namespace keel::runtime
