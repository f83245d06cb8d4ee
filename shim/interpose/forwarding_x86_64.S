#include "shim/interpose/forwarding.h"

#define RESULT_AT 64

.macro FUNCTION name
    .balign 64
    .globl \name
    .hidden \name
    .type \name, @function
\name:
    .cfi_startproc
    push %rbp
    .cfi_def_cfa_offset 16
    .cfi_offset %rbp, -16
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
.endm

.macro LEAVE_BY instruction:vararg
    .cfi_remember_state
    leave
    .cfi_def_cfa %rsp, 8
    \instruction
    .cfi_restore_state
.endm

.macro END name
    .cfi_endproc
    .size \name, . - \name
.endm

.macro LOAD_ARGUMENTS base
    .set at, 0
    .irp register, rdi, rsi, rdx, rcx, r8, r9
    mov at(\base), %\register
    .set at, at + 8
    .endr
    mov RESULT_AT(\base), %rax
    .irp number, 0, 1, 2, 3, 4, 5, 6, 7
    movups VECTORS_AT + 16 * \number(\base), %xmm\number
    .endr
.endm

    .text

    FUNCTION general_hook
    sub $REGISTERS_SIZE, %rsp
    .set at, 0
    .irp register, rdi, rsi, rdx, rcx, r8, r9
    mov %\register, at(%rsp)
    .set at, at + 8
    .endr
    mov %rax, RESULT_AT(%rsp)
    .irp number, 0, 1, 2, 3, 4, 5, 6, 7
    movups %xmm\number, VECTORS_AT + 16 * \number(%rsp)
    .endr
    mov %rsp, %rdi
    lea 16(%rbp), %rsi
    mov 8(%rbp), %rdx
    call general_call
    test %rax, %rax
    jnz 1f
    mov RESULT_AT(%rsp), %rax
    mov RESULT_AT + 8(%rsp), %rdx
    movups VECTORS_AT(%rsp), %xmm0
    movups VECTORS_AT + 16(%rsp), %xmm1
    LEAVE_BY ret
1:
    mov %rax, %r11
    LOAD_ARGUMENTS %rsp
    LEAVE_BY jmp *%r11
    END general_hook

    FUNCTION forward_call
    sub $FORWARDED_BYTES + 16, %rsp
    mov %rdi, -8(%rbp)
    .set at, 0
    .rept FORWARDED_BYTES / 16
    movups at(%rsi), %xmm0
    movups %xmm0, at(%rsp)
    .set at, at + 16
    .endr
    mov %rdi, %r10
    mov %rdx, %r11
    LOAD_ARGUMENTS %r10
    call *%r11
    mov -8(%rbp), %r10
    mov %rax, RESULT_AT(%r10)
    mov %rdx, RESULT_AT + 8(%r10)
    movups %xmm0, VECTORS_AT(%r10)
    movups %xmm1, VECTORS_AT + 16(%r10)
    LEAVE_BY ret
    END forward_call

    .section .note.GNU-stack, "", @progbits
