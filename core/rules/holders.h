/* Who holds the memory of a full GPU, and what to do about each. */
#pragma once

#include "core/rules/memory.h"

typedef struct {
    const char *name; /* "JAX, in this process" */
    uint64_t size;
    const OwnHolder *own; /* NULL for another process */
    const char *remark;
} Holding;

typedef struct {
    LIST_OF(Holding) list; /* largest first */
    uint64_t used;         /* of the whole GPU */
    uint64_t ours;         /* at most this is in allocations of this process */
    uint64_t others;       /* as far as NVML tells */
} Holdings;

Holdings holdings_of(Arena *arena, const MemoryFacts *facts);

/* ": JAX, in this process, holds 59 GiB" if one holds most of what is in use, and otherwise empty. */
const char *holdings_headline(Arena *arena, const Holdings *holdings);

void describe_holdings(Finding *finding, const MemoryFacts *facts, const Holdings *holdings);

/* Whether this process holds so nearly all that is in use that no other can matter. */
bool memory_is_accounted_for(const MemoryFacts *facts);
