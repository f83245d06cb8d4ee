/* What the address is that a crashed kernel used. */
#pragma once

#include "core/facts/neighbour.h"

/* The GPU reports only the page. */
enum {
    FAULT_PAGE = 4096
};

typedef struct {
    uint64_t page;
    const char *access; /* "read", "write", "atomic" or NULL */
    bool is_host_memory;
    bool knows_all_allocations;
    Neighbour holder; /* these are as in Surroundings */
    Neighbour freed;
    Neighbour below;
    Neighbour above;
    UserLine freed_at;
} AddressFacts;

typedef struct {
    const char *description;
    const char *advice; /* may be NULL */
} AddressVerdict;

AddressVerdict judge_address(Arena *arena, const AddressFacts *facts);
