#include "shim/interpose/forwarding.h"

#define RESULT_AT 64

.macro FUNCTION name
    .balign 64
    .globl \name
    .hidden \name
    .type \name, %function
\name:
    .cfi_startproc
    hint 34 /* bti c */
    stp x29, x30, [sp, -16]!
    .cfi_def_cfa_offset 16
    .cfi_offset x29, -16
    .cfi_offset x30, -8
    mov x29, sp
    .cfi_def_cfa_register x29
.endm

.macro LEAVE_BY instruction:vararg
    .cfi_remember_state
    mov sp, x29
    ldp x29, x30, [sp], 16
    .cfi_def_cfa sp, 0
    .cfi_restore x29
    .cfi_restore x30
    \instruction
    .cfi_restore_state
.endm

.macro END name
    .cfi_endproc
    .size \name, . - \name
.endm

/* `pair` and `single` both load, or both store. */
.macro MOVE_ARGUMENTS pair, single, base
    \pair x0, x1, [\base]
    \pair x2, x3, [\base, 16]
    \pair x4, x5, [\base, 32]
    \pair x6, x7, [\base, 48]
    \single x8, [\base, RESULT_AT]
    \pair q0, q1, [\base, VECTORS_AT]
    \pair q2, q3, [\base, VECTORS_AT + 32]
    \pair q4, q5, [\base, VECTORS_AT + 64]
    \pair q6, q7, [\base, VECTORS_AT + 96]
.endm

.macro MOVE_RESULTS pair, base
    \pair x0, x1, [\base, RESULT_AT]
    \pair q0, q1, [\base, VECTORS_AT]
    \pair q2, q3, [\base, VECTORS_AT + 32]
.endm

    .text

    FUNCTION general_hook
    sub sp, sp, REGISTERS_SIZE
    MOVE_ARGUMENTS stp, str, sp
    mov x0, sp
    add x1, x29, 16
    mov x2, x30
    bl general_call
    cbnz x0, 1f
    MOVE_RESULTS ldp, sp
    LEAVE_BY ret
1:
    mov x16, x0
    MOVE_ARGUMENTS ldp, ldr, sp
    LEAVE_BY br x16
    END general_hook

    FUNCTION forward_call
    sub sp, sp, FORWARDED_BYTES + 16
    str x0, [x29, -8]
    .set at, 0
    .rept FORWARDED_BYTES / 32
    ldp q0, q1, [x1, at]
    stp q0, q1, [sp, at]
    .set at, at + 32
    .endr
    mov x9, x0
    mov x16, x2
    MOVE_ARGUMENTS ldp, ldr, x9
    blr x16
    ldr x9, [x29, -8]
    MOVE_RESULTS stp, x9
    LEAVE_BY ret
    END forward_call

    .section .note.GNU-stack, "", %progbits
