#include "shim/hooks/start.h"

#include "core/report/settings.h"
#include "core/rules/calls.h"
#include "shim/deliver/deliver.h"
#include "shim/gather/catching_up.h"
#include "shim/gather/process_loader.h"
#include "shim/gather/unread_opens.h"
#include "shim/hooks/exits.h"
#include "shim/hooks/loader.h"
#include "shim/interpose/late.h"
#include "shim/process/ask_driver.h"
#include "shim/process/diagnosis.h"
#include "shim/process/listing.h"
#include "shim/process/next.h"
#include "shim/process/thread.h"
#include "shim/process/user_lines.h"
#include "shim/record/record.h"
#include "shim/record/repeats.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    REFUSED_SIZE = 256
};

static atomic_flag starting = ATOMIC_FLAG_INIT;
static atomic_bool started;

bool shim_started(void) {
    return started;
}

/* The shim has no lock, so there is nothing to do before a fork. */
static void after_fork_in_child(void) {
    listing_after_fork();
    record_after_fork();
    repeats_forget();
    unread_after_fork();
    deliver_forget();
}

static void complain_of(Diagnosis *diagnosis, BadSettings complaints) {
    FOR_EACH (complaint, complaints) {
        deliver(diagnosis, rule_bad_setting(diagnosis->arena, complaint), (Occasion){.has_no_stack = true});
    }
}

static void begin(Diagnosis *diagnosis, void *context UNUSED) {
    BadSettings complaints = settings_read(diagnosis->arena);
    deliver_start(diagnosis);
    if (shim_is_late()) {
        catch_up(diagnosis);
    } else {
        process_began = time(NULL);
        process_loader_start(secure_getenv("LD_LIBRARY_PATH"));
    }
    complain_of(diagnosis, complaints);
}

bool shim_start(void) {
    /* Not pthread_once: an allocator or another preloaded library may come back here from inside. */
    if (started || atomic_flag_test_and_set(&starting)) {
        return started;
    }
    int saved_errno = errno;
    if (!next_functions()->is_musl && loader_hooks_start()) {
        pthread_atfork(NULL, NULL, after_fork_in_child);
        exits_watch();
        diagnosis_run(begin, NULL);
        started = true;
    }
    errno = saved_errno;
    return started;
}

__attribute__((constructor)) static void start_when_loaded(void) {
    shim_start();
}

static void read_settings_again(Diagnosis *diagnosis, void *refused) {
    CrashMode crash = settings.crash;
    BadSettings complaints = settings_read(diagnosis->arena);
    if (driver_initialised_by() && settings.crash != crash) {
        settings.crash = crash;
        LIST_PUSH(diagnosis->arena, &complaints,
                  (BadSetting){"CUDAWHY_CRASH", "the setting for crashes cannot change once CUDA has started", NULL,
                               "restart the program or the notebook's kernel, and give it at the start"});
    }
    deliver_note_settings(diagnosis);
    complain_of(diagnosis, complaints);
    FOR_EACH (complaint, complaints) {
        snprintf((char *)refused + strlen(refused), REFUSED_SIZE - strlen(refused), "%.*s ",
                 (int)strcspn(complaint->subject, "/"), complaint->subject);
    }
}

/* For the Python package and the jar, which may have changed the variables. NULL unless the shim is watching; otherwise
 * the names of the variables that it has complained of, with a space after each. They last until the next call. */
EXPORTED const char *cudawhy_shim_enable(void);
const char *cudawhy_shim_enable(void) {
    static char refused[REFUSED_SIZE];
    if (!shim_start()) {
        return NULL;
    }
    refused[0] = '\0';
    diagnosis_run(read_settings_again, refused);
    catch_up_with_cuda();
    return refused;
}

/* gcc's AddressSanitizer refuses to start behind any preloaded library. It has nothing to fear from this one. */
EXPORTED const char *sanitizer_options(void) __asm__("__asan_default_options");
const char *sanitizer_options(void) {
    return "verify_asan_link_order=0";
}

#ifdef __aarch64__
/* Importing the stack guard would make the shim need glibc's loader, which musl cannot load. Under address space
 * randomisation, an address serves as the random value. */
__attribute__((visibility("hidden"), used)) const void *const stack_canary __asm__("__stack_chk_guard") = &starting;
#endif
