#include "shim/hooks/exits.h"

#include "shim/deliver/deliver.h"
#include "shim/deliver/probes.h"
#include "shim/gather/catching_up.h"
#include "shim/gather/compilers.h"
#include "shim/gather/cpu_builds.h"
#include "shim/gather/dumps.h"
#include "shim/gather/late_dumps.h"
#include "shim/gather/lookups.h"
#include "shim/gather/unread_opens.h"
#include "shim/process/listing.h"
#include "shim/process/next.h"
#include "shim/process/thread.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

static void end(bool in_failure) {
    dump_clear_away();
    deliver_end(in_failure);
}

void exits_explain_outcome(bool in_failure) {
    catch_up_with_cuda();
    unread_settle_all();
    probes_end(in_failure);
    if (in_failure) {
        lookup_explain_last();
        compiler_explain_failure();
    }
    cpu_builds_mention(in_failure);
}

static void at_exit(int status, void *context UNUSED) {
    static atomic_flag done = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&done)) {
        this_thread.is_exiting = true;
        exits_explain_outcome(status != 0);
        end(status != 0);
        this_thread.is_exiting = false;
    }
}

void exits_watch(void) {
    on_exit(at_exit, NULL);
}

/* Handlers run last to first, and glibc adds the one for all destructors just before the executable starts. A finding
 * should not depend on those: after a failure they often crash or hang. */
void exits_watch_ahead_of_destructors(const void *file) {
    size_t position = 0;
    Listed *executable = listing_pin_next(&position);
    bool is_starting = object_segment_at(listed_object(executable), file);
    listing_unpin(executable);
    if (is_starting) {
        exits_watch();
    }
}

/* These run no exit handler: cuDNN aborts, and forked workers call _exit. */
EXPORTED void abort(void) {
    dump_note_abort(__builtin_return_address(0));
    end(true);
    deliver_linger_for_cell();
    next_functions()->abort();
    __builtin_unreachable();
}

EXPORTED void _exit(int status) {
    late_dumps_await();
    end(status != 0);
    next_functions()->exit_now(status);
    __builtin_unreachable();
}

/* glibc's own call of abort does not come to ours. */
EXPORTED void __assert_fail(const char *assertion, const char *file, unsigned line, const char *function);
void __assert_fail(const char *assertion, const char *file, unsigned line, const char *function) {
    end(true);
    deliver_linger_for_cell();
    next_functions()->assert_fail(assertion, file, line, function);
    __builtin_unreachable();
}
