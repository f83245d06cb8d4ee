/* Findings about a shim that was loaded into a running process. */
#pragma once

#include "core/report/finding.h"

Finding *rule_late_start(Arena *arena);

/* The loader has refused this file for lack of static thread-local storage. */
Finding *rule_no_room_for_tls(Arena *arena, const char *name);
