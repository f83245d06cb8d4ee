/* Where in the program a finding arose. */
#pragma once

#include "core/report/finding.h"
#include "shim/process/objects.h"

enum {
    UNWOUND_FRAMES = 48
};

/* Return addresses, innermost first, starting with the shim's own. */
typedef struct {
    void *frames[UNWOUND_FRAMES];
    size_t count;
} Trace;

Trace backtrace_take(void);

/* Sets the finding's backtrace and its `at`. */
void backtrace_add(Finding *finding, ObjectList objects);

/* The same from one return address, which needs no unwinder. */
void backtrace_add_caller(Finding *finding, ObjectList objects, const void *caller);
