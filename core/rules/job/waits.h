/* The findings about a wait that no other rank can be blamed for. */
#pragma once

#include "core/rules/job/ranks.h"

/* Processes that wait in one place for the same thing. */
typedef struct {
    LIST_OF(const Activity *) processes; /* the one that has waited longest first */
    const Stall *stall;                  /* of a communicator that it waits in, or NULL */
    const Member *member;
} Waiting;

bool waits_are_alike(const Activity *one, const Activity *other);

Finding *rule_long_wait(Arena *arena, const Waiting *waiting);
