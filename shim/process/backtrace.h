/* Where in the program a finding arose. */
#pragma once

#include "core/report/finding.h"
#include "shim/process/objects.h"

/* Sets the finding's backtrace and its `at`. */
void backtrace_add(Finding *finding, ObjectList objects, bool may_use_loader);

/* The same from one return address, which needs no unwinder. */
void backtrace_add_caller(Finding *finding, ObjectList objects, const void *caller);
