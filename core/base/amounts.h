/* Numbers and lengths of time as a sentence has them. Results belong to the arena. */
#pragma once

#include "core/base/text.h"

/* "1,042". */
const char *text_grouped(Arena *arena, uint64_t number);

/* "0.4 s", "35 s", "4 min 10 s", "2 h 5 min". */
const char *text_duration(Arena *arena, uint64_t milliseconds);
