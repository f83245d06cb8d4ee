/* The entry points that must end in a jump, so that their target sees the program as its caller. */
#include "shim/interpose/thunks.h"

#define LANDING_PAD hint 34 /* bti c */

    .text

    .balign 16
    .globl thunk_code
    .hidden thunk_code
    .type thunk_code, %function
thunk_code:
    .cfi_startproc
    .set index, 0
    .rept THUNK_COUNT
    LANDING_PAD
    mov x17, index * (BINDING_SIZE / 8)
    b .Lenter_hook
    .set index, index + 1
    .endr
.Lenter_hook:
    adrp x16, thunk_bindings
    add x16, x16, :lo12:thunk_bindings
    add x17, x16, x17, lsl 3
    mrs x9, tpidr_el0
    adrp x16, :gottprel:this_thread
    ldr x16, [x16, :gottprel_lo12:this_thread]
    str x17, [x9, x16]
    ldr x16, [x17]
    br x16
    .cfi_endproc
    .size thunk_code, . - thunk_code

/* Calls the loader's stub of this_thread.entered. The stub learns from x16 which slot to fill. */
    .globl call_lazy_stub
    .hidden call_lazy_stub
    .type call_lazy_stub, %function
call_lazy_stub:
    .cfi_startproc
    LANDING_PAD
    mrs x9, tpidr_el0
    adrp x16, :gottprel:this_thread
    ldr x16, [x16, :gottprel_lo12:this_thread]
    ldr x9, [x9, x16]
    ldp x17, x16, [x9, 8]
    br x17
    .cfi_endproc
    .size call_lazy_stub, . - call_lazy_stub

/* Asks `route(first, second, caller)` where to go, and goes there with the same two arguments. */
.macro ROUTED name, route
    .globl \name
    .type \name, %function
\name:
    .cfi_startproc
    LANDING_PAD
    stp x29, x30, [sp, -32]!
    .cfi_def_cfa_offset 32
    .cfi_offset x29, -32
    .cfi_offset x30, -24
    mov x29, sp
    stp x0, x1, [sp, 16]
    mov x2, x30
    bl \route
    mov x16, x0
    ldp x0, x1, [sp, 16]
    ldp x29, x30, [sp], 32
    .cfi_def_cfa_offset 0
    .cfi_restore x29
    .cfi_restore x30
    br x16
    .cfi_endproc
    .size \name, . - \name
.endm

    ROUTED dlopen, route_dlopen
    ROUTED dlsym, route_dlsym

    .section .note.GNU-stack, "", %progbits
