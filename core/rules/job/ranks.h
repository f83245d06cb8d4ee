/* The findings that say which rank is at fault. */
#pragma once

#include "core/report/finding.h"
#include "core/rules/job/stalls.h"

/* For any kind from STALL_SLOW on. It is a note if the ranks have not waited long enough for more. */
Finding *rule_stall(Arena *arena, const Stall *stall);

/* For a wait in a communicator where no rank can be blamed: what is known of the others. */
void add_unclear_stall(Finding *finding, const Stall *stall, const Member *waiter);
