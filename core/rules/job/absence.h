/* The ranks of a communicator that no inspected process has. The arena owns the results. */
#pragma once

#include "core/rules/job/groups.h"

typedef enum {
    ABSENCE_OUT_OF_SIGHT, /* or none is missing */
    ABSENCE_LIKELY,
    ABSENCE_SURE
} Certainty;

typedef struct {
    size_t count;
    int among;                 /* so many ranks */
    StringList ranks;          /* the first of them, if they can be named */
    const Activity *latecomer; /* the process that is to be the first of those, in a set-up */
    Certainty certainty;
    bool job_hides_ranks;
} Absence;

/* For a part of a split, they are those of the whole, and may be of another part. */
Absence absence_in(Arena *arena, const Job *job, const Group *group);
