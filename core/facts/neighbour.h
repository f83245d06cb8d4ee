/* An allocation at or near some address, as a finding describes it. */
#pragma once

#include "core/facts/record.h"
#include "core/facts/user_line.h"
#include "core/knowledge/packages.h"

typedef struct {
    uint64_t address;
    uint64_t size; /* 0 if there is no such allocation */
    UserLine made;
    const Package *pool; /* the framework whose pool it belongs to, or NULL */
    MemoryKind kind;
} Neighbour;

/* "an allocation of 4 MiB made at main.cu:12". */
const char *neighbour_text(Arena *arena, const Neighbour *allocation);
