/* The findings about ranks that do not agree on what to do. */
#pragma once

#include "core/report/finding.h"
#include "core/rules/job/stalls.h"

Finding *rule_different_collectives(Arena *arena, const Stall *stall);
Finding *rule_bad_set_up(Arena *arena, const Stall *stall);

/* For stalls in which each culprit waits in one of the others. */
Finding *rule_deadlock(Arena *arena, const Stall *const *stalls, size_t count);
