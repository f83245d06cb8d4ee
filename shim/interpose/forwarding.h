/* Making a call whose signature is unknown. general_hook saves the registers that can hold arguments, and gives them to
 * general_call. That may then make the call itself, with a copy of the words on the stack. */
#pragma once

/* More than any public function takes: cudnnNormalizationBackward has 33 parameters. */
#define FORWARDED_BYTES 256
#define REGISTERS_SIZE 208
#define VECTORS_AT 80

#ifndef __ASSEMBLER__

#include <stdint.h>

enum {
#ifdef __aarch64__
    ARGUMENT_REGISTERS = 8,
#else
    ARGUMENT_REGISTERS = 6,
#endif
    FORWARDED_WORDS = FORWARDED_BYTES / sizeof(uint64_t)
};

typedef struct {
    uint64_t arguments[8];
    uint64_t result; /* before the call: x86-64's count of vector arguments, or aarch64's place for a large result */
    uint64_t second_result;
    uint8_t vectors[8][16];
} Registers;

_Static_assert(sizeof(Registers) == REGISTERS_SIZE, "the assembly lays it out");

/* Written in shim/hooks. Returns NULL if it has made the call, or else where to jump with everything as it was. */
void *general_call(Registers *registers, const uint64_t *stack, const void *caller);

/* Leaves the results in `registers`. It reads FORWARDED_BYTES of `stack`. */
void forward_call(Registers *registers, const uint64_t *stack, void *target);

#endif
