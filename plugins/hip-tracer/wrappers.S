/* A wrapper for each line of functions.inc, for the x86-64 System V ABI.
 *
 * In assembly one body serves every signature and needs no HIP header, and a call that nothing
 * wants costs a few loads and two jumps. shim_link.h describes the slot and the frame.
 *
 * A program may ask dlsym(RTLD_DEFAULT) whether HIP is there, and must not find a wrapper instead. So
 * the wrappers have hidden symbol versions only, which dlsym passes over: each of HIP's, for code that
 * was linked to HIP, and the shim's first, which the loader gives to a reference that names none. */

#define SLOT_BYTES 40
#define SLOT_NEXT 24

#define CALL (-112)
#define CALL_NEXT (-104)
#define CALL_RESULT (-96)

        .text
        .set count, 0
.macro wrapper name
        .globl keel_wrapper_\name
        .type keel_wrapper_\name, @function
        .balign 16
keel_wrapper_\name:
        lea keel_hip_slots + SLOT_BYTES * count(%rip), %r11
        jmp dispatch
        .size keel_wrapper_\name, . - keel_wrapper_\name
        .symver keel_wrapper_\name, \name@keel
        .irp version, HIP_VERSIONS
        .symver keel_wrapper_\name, \name@hip_\version
        .endr
        .set count, count + 1
.endm

        .cfi_startproc
#define HIP(name, signature) wrapper name
#include "functions.inc"
        .cfi_endproc

        .balign 64
        .type dispatch, @function
dispatch:
        .cfi_startproc
        mov (%r11), %rax
        test %rax, %rax
        jz .Ldetour
        mov (%rax), %eax
        mov 8(%r11), %r10
        or (%r10), %eax
        mov 16(%r11), %r10
        or (%r10), %eax
        jnz .Ldetour
        jmp *SLOT_NEXT(%r11)

.Ldetour:
        push %rbp
        .cfi_def_cfa_offset 16
        .cfi_offset %rbp, -16
        mov %rsp, %rbp
        .cfi_def_cfa_register %rbp
        lea CALL(%rbp), %rsp
        mov %r11, CALL(%rbp)
        mov %rdi, -64(%rbp)
        mov %rsi, -56(%rbp)
        mov %rdx, -48(%rbp)
        mov %rcx, -40(%rbp)
        mov %r8, -32(%rbp)
        mov %r9, -24(%rbp)
        movq %xmm0, -16(%rbp)
        movq %xmm1, -8(%rbp)
        mov %rsp, %rdi
        call keel_hip_enter
        mov -64(%rbp), %rdi
        mov -56(%rbp), %rsi
        mov -48(%rbp), %rdx
        mov -40(%rbp), %rcx
        mov -32(%rbp), %r8
        mov -24(%rbp), %r9
        movq -16(%rbp), %xmm0
        movq -8(%rbp), %xmm1
        mov CALL_NEXT(%rbp), %r11
        movslq %eax, %rax
        test %rax, %rax
        js .Lpass
        jz .Lcall

        test $1, %al                    /* the stack must stay aligned to 16 bytes */
        jz .Lcopy
        push %rax
.Lcopy: push 8(%rbp, %rax, 8)
        dec %rax
        jnz .Lcopy

.Lcall: call *%r11
        .globl keel_hip_return
        .hidden keel_hip_return
keel_hip_return:
        mov %rax, CALL_RESULT(%rbp)
        lea CALL(%rbp), %rdi
        call keel_hip_leave
        mov CALL_RESULT(%rbp), %rax
        .cfi_remember_state
        leave
        .cfi_def_cfa %rsp, 8
        .cfi_restore %rbp
        ret

.Lpass: .cfi_restore_state
        leave
        .cfi_def_cfa %rsp, 8
        .cfi_restore %rbp
        jmp *%r11
        .cfi_endproc
        .size dispatch, . - dispatch

        .bss
        .balign 64
        .globl keel_hip_slots
        .hidden keel_hip_slots
keel_hip_slots:
        .zero SLOT_BYTES * count

        .section .note.GNU-stack, "", @progbits
