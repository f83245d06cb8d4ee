#include "shim/hooks/loader.h"

#include "shim/cuda/runtimes.h"
#include "shim/driver/start.h"
#include "shim/fallback/legacy.h"
#include "shim/hooks/dlerror.h"
#include "shim/interpose/imports.h"
#include "shim/interpose/next.h"
#include "shim/libraries/probes.h"
#include "shim/shim.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/stat.h>

static atomic_uint opens;
static const ThreadState *_Atomic first_opener;
static atomic_bool has_several_openers;
static atomic_bool probes_are_due;
static atomic_bool child_is_to_look;
static atomic_uint unnoticed_openers; /* threads that have not looked for new objects since their last dlopen */
static atomic_uint ended_openers;     /* of those; the next thread that looks does so for them too */
static __thread unsigned opens_noticed __attribute__((tls_model("initial-exec")));
static __thread bool is_unnoticed_opener __attribute__((tls_model("initial-exec")));

/* A folder has two links, and one for each folder in it. */
static bool is_the_only_thread(void) {
    int saved_errno = errno;
    struct stat threads;
    bool alone = stat("/proc/self/task", &threads) == 0 && threads.st_nlink == 3;
    errno = saved_errno;
    return alone;
}

void loader_before_fork(void) {
    child_is_to_look = unnoticed_openers && is_the_only_thread();
}

/* A lock of the loader that another thread held at the fork is held for good in the child. */
void loader_after_fork(void) {
    if (!child_is_to_look) {
        opens_noticed = opens;
        unnoticed_openers = is_unnoticed_opener;
        ended_openers = 0;
    }
    probes_forget();
}

void loader_nothing_to_notice(void) {
    if (is_unnoticed_opener) {
        is_unnoticed_opener = false;
        unnoticed_openers--;
    }
}

/* Looking now could deadlock: a library's destructor may be joining this thread. */
void loader_thread_ends(void) {
    ended_openers += is_unnoticed_opener;
    is_unnoticed_opener = false;
}

/* A dlopen ends in a jump, so what it loaded is noticed at the next call of the loader. Looking takes the lock of
 * dl_iterate_phdr, whose holder may be waiting for this thread, so it is done only if something can be new. */
static void notice_new_objects(void) {
    if (opens_noticed == opens || !unnoticed_openers || !shim_started() || this_thread.diagnosing) {
        return;
    }
    int saved_errno = errno;
    opens_noticed = opens;
    this_thread.opened_library = false;
    unsigned ended = atomic_exchange(&ended_openers, 0);
    if (imports_notice(NULL)) {
        legacy_notice();
        probes_settle();
    } else if (atomic_exchange(&probes_are_due, false)) {
        probes_settle();
    }
    unnoticed_openers -= ended;
    loader_nothing_to_notice();
    errno = saved_errno;
}

static void note_opener(void) {
    const ThreadState *first = NULL;
    if (!atomic_compare_exchange_strong(&first_opener, &first, &this_thread) && first != &this_thread) {
        has_several_openers = true;
    }
    this_thread.opened_library = true;
    if (!is_unnoticed_opener) {
        is_unnoticed_opener = true;
        unnoticed_openers++;
    }
    opens++;
}

/* Waiting for the loader here could deadlock. There is no need to, as long as no other thread opens libraries. */
void loader_notice_own_opens(void) {
    int saved_errno = errno;
    bool opened = this_thread.opened_library && !this_thread.diagnosing;
    this_thread.opened_library = false;
    if (opened && !has_several_openers && shim_started() && imports_notice(&has_several_openers)) {
        probes_are_due = true;
        legacy_notice();
    }
    errno = saved_errno;
}

void *route_dlopen(const char *name, int flags, const void *caller) {
    dlerror_superseded();
    notice_new_objects();
    if (!name || (flags & RTLD_NOLOAD)) {
        return (void *)next_functions()->dlopen;
    }
    if (!this_thread.diagnosing) {
        start_note_open(name, caller);
        open_begins((Open){name, caller});
        dlerror_note_open((Open){name, caller});
    }
    note_opener();
    return (void *)next_functions()->dlopen;
}

/* The second door. A search from a handle is the same whoever asks, so this may be a call. */
static void *find_and_wrap(void *handle, const char *name) {
    shim_start();
    void *real = next_functions()->dlsym(handle, name);
    runtimes_note_request(name);
    const Function *function = function_exported_as(name);
    start_note_request(name, function ? function->since : 0);
    return function ? thunk_for((Binding){.function = function, .real = real}) : real;
}

void *route_dlsym(void *handle, const char *name, const void *caller) {
    (void)caller;
    dlerror_superseded();
    /* Allocators and sanitizers come this way before the C library has started. */
    if (handle == RTLD_DEFAULT || handle == RTLD_NEXT || this_thread.diagnosing) {
        return (void *)next_functions()->dlsym;
    }
    notice_new_objects();
    return name && name_may_be_cudas(name) ? (void *)find_and_wrap : (void *)next_functions()->dlsym;
}

/* Programs find their toolkit from the address of one of its functions. */
static const void *behind_thunk(const void *address) {
    const Binding *binding = thunk_binding(address);
    return binding ? binding->real : address;
}

EXPORTED int dladdr(const void *address, Dl_info *info) {
    return next_functions()->dladdr(behind_thunk(address), info);
}

EXPORTED int dladdr1(const void *address, Dl_info *info, void **extra, int flags) {
    return next_functions()->dladdr1(behind_thunk(address), info, extra, flags);
}
