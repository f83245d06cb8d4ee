/* What the findings about ranks have in common. Results belong to the arena. */
#pragma once

#include "core/base/amounts.h"
#include "core/rules/job/job.h"
#include "core/rules/job/stalls.h"

enum {
    MOST_RANK_LINES = 6
};

#define SAME_COLLECTIVES "every rank must make the same collectives in the same order"

static inline const char *plural(size_t count, const char *one, const char *several) {
    return count == 1 ? one : several;
}

/* "ranks 0 to 6 wait in all-reduce 1,042 at train.py:88". */
const char *waiting_text(Arena *arena, const Stall *stall);

/* A rank may be only slow, so time decides. What can never end is an error soon. */
Severity stall_severity(const Stall *stall, bool is_proven);

void add_stalls_wait(Finding *finding, const Stall *stall);
void add_culprit(Finding *finding, int name, const Activity *process);
void add_culprits(Finding *finding, Members culprits);
