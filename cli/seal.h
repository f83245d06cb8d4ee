/* Launchers pass on their tasks' output in blocks, so another task's text may land in the middle of a line. A record of
 * `cudawhy inspect` therefore ends in a seal, its length and a hash, by which its two halves are found again. */
#pragma once

#include "core/base/text.h"

/* `record` is a line of JSON. The arena owns the result. */
const char *seal_record(Arena *arena, const char *record);

struct Half {
    Bytes text;
    uint64_t hash;
};

/* Start with `Mender mender = {.arena = arena}`. */
typedef struct {
    Arena *arena;
    LIST_OF(struct Half) halves; /* that wait for their ends */
    size_t newlines_to_come;
} Mender;

/* The whole records that this line completes; a half that it starts is kept for later. Any other line is returned as
 * it is. `scratch` owns the result. */
Bytes seal_mend(Mender *mender, Arena *scratch, Bytes line);
