// A process that has put off loading its plugins loads them just before its first dlopen, which is
// how it could come by a runtime. That is also the safest moment: the thread is about to load a
// library anyway, and does not yet hold the loader's lock.
//
// dlopen takes the RUNPATH and $ORIGIN of its caller, which it knows by the return address. So the
// wrapper must jump to the real function and not call it, which only assembly can promise.
#include <dlfcn.h>

#include <atomic>

#include "startup.hpp"

#if defined(__x86_64__)

/// Returns the dlopen that the wrapper hides.
extern "C" [[gnu::used]] void* keel_before_dlopen() {
    keel::preload::start_before_dlopen();
    static constinit std::atomic<void*> next = nullptr;
    if (next == nullptr) next = dlsym(RTLD_NEXT, "dlopen");
    return next;
}

asm(R"(
    .pushsection .text
    .globl dlopen
    .type dlopen, @function
dlopen:
    .cfi_startproc
    endbr64
    sub $24, %rsp
    .cfi_adjust_cfa_offset 24
    mov %rdi, (%rsp)
    mov %rsi, 8(%rsp)
    call keel_before_dlopen
    mov (%rsp), %rdi
    mov 8(%rsp), %rsi
    add $24, %rsp
    .cfi_adjust_cfa_offset -24
    jmp *%rax
    .cfi_endproc
    .size dlopen, . - dlopen
    .popsection
)");

const bool keel::preload::wraps_dlopen = true;

#else

const bool keel::preload::wraps_dlopen = false;

#endif
