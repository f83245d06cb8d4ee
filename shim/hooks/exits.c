/* The ways out of a process that run no exit handler: cuDNN aborts, and forked workers call _exit. */
#include "shim/interpose/next.h"
#include "shim/report/report.h"
#include "shim/shim.h"

#include <stdlib.h>
#include <unistd.h>

EXPORTED void abort(void) {
    report_end(true);
    next_functions()->abort();
    __builtin_unreachable();
}

EXPORTED void _exit(int status) {
    report_end(status != 0);
    next_functions()->exit_now(status);
    __builtin_unreachable();
}

/* glibc's own call of abort does not come to ours. */
EXPORTED void __assert_fail(const char *assertion, const char *file, unsigned line, const char *function);
void __assert_fail(const char *assertion, const char *file, unsigned line, const char *function) {
    report_end(true);
    next_functions()->assert_fail(assertion, file, line, function);
    __builtin_unreachable();
}
