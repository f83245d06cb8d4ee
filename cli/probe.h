/* Tries this machine's driver for real. A child process does it, so a driver that hangs or crashes cannot take the
 * command with it. Call it before starting threads. The arena owns the result. */
#pragma once

#include "core/facts/driver_trial.h"

enum {
    PROBE_SECONDS = 20 /* a large machine without the persistence daemon can need ten */
};

typedef enum {
    NO_CONTEXTS,
    CONTEXTS_IF_RESTRICTED, /* on each GPU whose compute mode may refuse one */
    CONTEXTS_FOR_MEMORY     /* on every GPU, to learn how much is free */
} ContextTrial;

DriverTrial probe_driver(Arena *arena, int seconds, ContextTrial contexts);
