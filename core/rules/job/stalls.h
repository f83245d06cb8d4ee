/* What keeps the ranks of one communicator waiting. The arena owns the results. */
#pragma once

#include "core/rules/job/absence.h"

typedef enum {
    STALL_NONE,      /* none of its ranks waits in it */
    STALL_UNCLEAR,   /* no rank can be blamed */
    STALL_SLOW,      /* the culprits are behind, and catching up */
    STALL_BEHIND,    /* they have not made the collective */
    STALL_STOPPED,   /* by a signal or a debugger */
    STALL_LEFT,      /* they have closed the communicator */
    STALL_MISSING,   /* no process has those ranks */
    STALL_DISAGREE,  /* about the collective */
    STALL_BAD_SET_UP /* they disagree about the size, or share a rank */
} StallKind;

typedef struct {
    StallKind kind;
    const Group *group;
    Members waiters;
    Members culprits;
    uint64_t number;     /* of the collective; 0 if it is the set-up, or unknown */
    uint64_t least_made; /* by any rank; UINT64_MAX if their counts cannot be compared */
    Absence absence;
} Stall;

Stall stall_of(Arena *arena, const Job *job, const Group *group);

bool collectives_agree(const CollectiveRun *one, const CollectiveRun *other);

/* The waiter whose wait is the latest, or else the longest. */
const Member *stall_longest_waiter(const Stall *stall);
