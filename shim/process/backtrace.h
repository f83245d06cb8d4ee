/* Where in the program a finding arose. */
#pragma once

#include "core/report/finding.h"
#include "shim/process/objects.h"

/* Sets the finding's backtrace and its `at`. The first call loads the unwinder. */
void backtrace_add(Finding *finding, ObjectList objects);

/* The same from one return address, which needs no unwinder. */
void backtrace_add_caller(Finding *finding, ObjectList objects, const void *caller);
