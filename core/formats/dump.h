/* The GPU dump that the driver writes when a kernel crashes: which thread failed, how, and where.
 * docs/formats.md gives the layout. Results point into the bytes that were read. */
#pragma once

#include "core/base/bytes.h"
#include "core/base/list.h"

typedef enum {
    CRASH_NONE, /* no thread failed, as in a dump made on request */
    CRASH_ILLEGAL_ADDRESS,
    CRASH_MISALIGNED,
    CRASH_OUT_OF_RANGE, /* shared or local memory */
    CRASH_ADDRESS_SPACE,
    CRASH_STACK,
    CRASH_ILLEGAL_INSTRUCTION,
    CRASH_INVALID_PC,
    CRASH_ASSERT,
    CRASH_TRAP,
    CRASH_OTHER
} CrashKind;

typedef struct {
    const char *damage; /* NULL, or what is wrong with the file, such as "it is cut short"; then nothing else is set */
    CrashKind kind;
    const char *exception; /* the GPU's name for it, such as "warp illegal address"; NULL for CRASH_NONE */
    const char *kernel;    /* mangled; NULL if it cannot be told */
    const char *function;  /* mangled; the function that holds `address`, or NULL if that is the kernel */

    /* All are false if the faulting warp had exited. `has_grid` covers `grid`, `block_size` and `parameters`. */
    bool has_grid, has_block, has_thread;
    uint32_t grid[3], block_size[3], block[3], thread[3];
    /* The exception is the warp's, and several lanes were active. `thread` is then only the first of them, which may be
     * innocent, and `has_thread` is false. */
    bool thread_is_one_of_several;
    Bytes parameters;

    Bytes cubin;      /* the relocated cubin that holds `address`, or empty */
    uint64_t address; /* what cuda-gdb shows: the faulting instruction, or where a trap or an assert stopped; or 0 */
    uint64_t address_before; /* the trap or the assert's call just before `address`; otherwise equal to it */
} Dump;

Dump dump_read(Arena *arena, Bytes bytes);

typedef struct {
    Dump place; /* of one of the warps at the instruction that most are at; its kind is CRASH_NONE */
    size_t warps;
} RunningGrid;

typedef LIST_OF(RunningGrid) RunningGrids;

/* For a sound dump in which nothing crashed: the first few launches that were on the GPU. */
RunningGrids dump_read_running(Arena *arena, Bytes bytes);
