#include "shim/shim.h"

#include "shim/cuda/handles.h"
#include "shim/diagnose/diagnosis.h"
#include "shim/hooks/loader.h"
#include "shim/interpose/imports.h"
#include "shim/interpose/next.h"
#include "shim/libraries/process_loader.h"
#include "shim/process/objects.h"
#include "shim/report/report.h"
#include "shim/report/settings.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>

__thread ThreadState this_thread;

static atomic_flag starting = ATOMIC_FLAG_INIT;
static atomic_bool started;

bool shim_started(void) {
    return started;
}

static void before_fork(void) {
    objects_before_fork();
    handles_before_fork();
    loader_before_fork();
}

static void after_fork_in_parent(void) {
    handles_after_fork();
    objects_after_fork(false);
}

static void after_fork_in_child(void) {
    handles_after_fork();
    objects_after_fork(true);
    loader_after_fork();
    report_forget();
}

static void read_settings(Diagnosis *diagnosis, void *unused) {
    (void)unused;
    FindingList complaints = settings_read(diagnosis->arena);
    report_start(diagnosis);
    process_loader_start();
    FOR_EACH (complaint, complaints) {
        report_say_without_backtrace(diagnosis, *complaint);
    }
}

__attribute__((constructor)) void shim_start(void) {
    /* Not pthread_once: an allocator or another preloaded library may come back here from inside. */
    if (started || atomic_flag_test_and_set(&starting)) {
        return;
    }
    int saved_errno = errno;
    next_functions();
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
    diagnosis_run(read_settings, NULL);
    started = true;
    imports_notice(NULL);
    errno = saved_errno;
}

/* gcc's AddressSanitizer refuses to start behind any preloaded library. It has nothing to fear from this one. */
EXPORTED const char *sanitizer_options(void) __asm__("__asan_default_options");
const char *sanitizer_options(void) {
    return "verify_asan_link_order=0";
}
