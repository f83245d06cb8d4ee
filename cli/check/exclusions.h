/* --exclude. A file that is left out gets no verdict, but still serves as another's library. */
#pragma once

#include "cli/check/harvest.h"

typedef struct {
    const char *pattern;
    size_t files; /* that it took out of the check */
} Exclusion;

typedef LIST_OF(Exclusion) ExclusionList;

/* Takes the files out of the harvest, and counts them. `given` is the path on the command line that it lies under. */
void exclusions_apply(Arena *arena, ExclusionList exclusions, const char *given, Harvest *harvest);
