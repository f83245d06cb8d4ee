/* The entry points that must end in a jump, so that their target sees the program as its caller. */
#include "shim/interpose/thunks.h"

    .text

    .balign 16
    .globl thunk_code
    .hidden thunk_code
    .type thunk_code, @function
thunk_code:
    .cfi_startproc
    .set index, 0
    .rept THUNK_COUNT
    movw $index, %r11w
    .byte 0xe9 /* a jump that the assembler cannot shorten */
    .long .Lenter_hook - . - 4
    .set index, index + 1
    .endr
.Lenter_hook:
    movzwl %r11w, %r11d
    imul $BINDING_SIZE, %r11d
    lea thunk_bindings(%rip), %r10
    add %r10, %r11
    mov this_thread@gottpoff(%rip), %r10
    mov %r11, %fs:(%r10)
    jmp *(%r11)
    .cfi_endproc
    .size thunk_code, . - thunk_code

/* Asks `route(first, second, caller)` where to go, and goes there with the same two arguments. */
.macro ROUTED name, route
    .globl \name
    .type \name, @function
\name:
    .cfi_startproc
    endbr64
    mov (%rsp), %rdx
    sub $24, %rsp
    .cfi_adjust_cfa_offset 24
    mov %rdi, (%rsp)
    mov %rsi, 8(%rsp)
    call \route
    mov (%rsp), %rdi
    mov 8(%rsp), %rsi
    add $24, %rsp
    .cfi_adjust_cfa_offset -24
    jmp *%rax
    .cfi_endproc
    .size \name, . - \name
.endm

    ROUTED dlopen, route_dlopen
    ROUTED dlsym, route_dlsym

    .section .note.GNU-stack, "", @progbits
