/* Lists of numbered names, such as hosts and ranks. Results belong to the arena. */
#pragma once

#include "core/base/text.h"

/* Each name once, with node9 before node10. */
StringList names_sorted(Arena *arena, StringList names);

/* Sorted names in short: "node07 to node12 and node31", "MPI rank 0, 4 to 7 and 250 more". */
const char *names_in_short(Arena *arena, StringList sorted);
