#include "shim/hooks/loader.h"

#include "shim/deliver/probes.h"
#include "shim/deliver/said.h"
#include "shim/fallback/old_runtimes.h"
#include "shim/gather/catching_up.h"
#include "shim/gather/driver_start.h"
#include "shim/gather/lookups.h"
#include "shim/gather/opens.h"
#include "shim/gather/unread_opens.h"
#include "shim/hooks/driver_output.h"
#include "shim/hooks/exits.h"
#include "shim/hooks/start.h"
#include "shim/interpose/imports.h"
#include "shim/interpose/late.h"
#include "shim/interpose/locked.h"
#include "shim/process/dlerror.h"
#include "shim/process/listing.h"
#include "shim/process/live_tables.h"
#include "shim/process/next.h"
#include "shim/process/thread.h"
#include "shim/record/record.h"
#include "shim/record/runtimes.h"

#include <errno.h>
#include <stdatomic.h>

static atomic_bool probes_have_new_files;
static atomic_bool runtimes_have_new_files;

/* Nearly every file calls this, with an address of its own, as its last destructor. */
static void file_ends(void *handle) {
    next_functions()->finalize(handle);
    int saved_errno = errno;
    listing_file_ends(handle);
    errno = saved_errno;
}

EXPORTED void exported_finalize(void *handle) __asm__("__cxa_finalize") __attribute__((alias("file_ends")));

/* A file that was opened with RTLD_DEEPBIND has found the C library's function ahead of ours. */
static bool notice_file(const Object *object, bool may_end) {
    late_hook(object);
    imports_hook(object);
    driver_output_watch(object);
    return !may_end ||
           imports_redirect(object, "__cxa_finalize", (void *)next_functions()->finalize, (void *)file_ends);
}

static void update_listing(const void *ready) {
    if (listing_update(ready, notice_file)) {
        probes_have_new_files = true;
        runtimes_have_new_files = true;
    }
}

static void update_whole_listing(void) {
    update_listing(NULL);
}

/* A second preloaded copy lists nothing and only forwards: its with_loader_locked runs the first copy's resolver. */
bool loader_hooks_start(void) {
    if (!listing_start() || !late_start()) {
        return false;
    }
    /* Other threads enter the hooks from the first slot on, before catch_up has decided. */
    record_put_off(shim_is_late());
    dlerror_set_aside();
    with_loader_locked(update_whole_listing);
    return listing_began_with((const void *)loader_hooks_start);
}

static void show_new_files_to_probes(void) {
    if (!this_thread.diagnosing && probes_have_new_files && atomic_exchange(&probes_have_new_files, false)) {
        probes_note_new_files();
    }
}

void loader_prepare_new_files(void) {
    /* Inside a wrapped call it is the driver that uses the loader, and it must not be entered again. */
    if (this_thread.diagnosing || this_thread.outermost) {
        return;
    }
    this_thread.opened_library = false;
    catch_up_with_cuda_once();
    if (runtimes_have_new_files && atomic_exchange(&runtimes_have_new_files, false)) {
        old_runtimes_notice_files();
    }
}

/* For files that were loaded without a call of __gmon_start__, or are gone. */
static void list_missed_files(void) {
    int saved_errno = errno;
    with_loader_locked(update_whole_listing);
    errno = saved_errno;
}

/* The start-up code of nearly every file calls this, for profilers, just before the file's constructors. In a dlopen
 * the loader is locked then, and the load can no longer fail. */
EXPORTED void file_begins(void) __asm__("__gmon_start__");
void file_begins(void) {
    const void *caller = __builtin_return_address(0);
    if (!shim_started()) {
        return;
    }
    int saved_errno = errno;
    if (listing_began_with(caller)) {
        exits_watch_ahead_of_destructors(caller);
    } else {
        update_listing(caller);
        unread_forget();
        show_new_files_to_probes();
        this_thread.opened_library = true;
    }
    errno = saved_errno;
}

void *route_dlopen(const char *name, int flags, const void *caller) {
    if (shim_started() && !this_thread.diagnosing) {
        list_missed_files();
        unread_settle();
        show_new_files_to_probes();
        loader_prepare_new_files();
    }
    bool is_watched = name && !(flags & RTLD_NOLOAD) && !this_thread.diagnosing && !next_functions()->is_musl;
    if (is_watched && start_note_open(name) && shim_start()) {
        start_check_open(caller);
    }
    if (is_watched && open_note_beginning(name) && shim_start()) {
        open_watch((Open){.name = name, .caller = caller});
    }
    if (is_watched && shim_started()) {
        unread_note_open((Open){.name = name, .caller = caller});
    }
    dlerror_superseded();
    if (is_watched) {
        dlerror_note_open(name, caller);
    }
    return (void *)next_functions()->dlopen;
}

static char *explained(LoaderError error) {
    char name[LONGEST_RECENT_TEXT];
    if (!recent_text_read(error.opened, name) || !open_note_failure(name, error.text) || !shim_start()) {
        return error.text;
    }
    catch_up_note_failed_open(name, error.text);
    return (char *)annotated(error.text,
                             open_explain_failure((Open){.name = name, .caller = error.opener}, error.text));
}

EXPORTED char *dlerror(void) {
    if (this_thread.diagnosing) {
        return next_functions()->dlerror();
    }
    LoaderError error = dlerror_for_program(thunks_are_in_use(), !shim_started());
    if (error.text && error.opener) {
        unread_forget();
        return explained(error);
    }
    if (error.text) {
        lookup_note_error_read(error.text);
    }
    return error.text;
}

static const Function *function_wanted_at(const char *name, const void *caller) {
    Listed *file = listing_pin_at(caller);
    const Function *function = function_exported_as(name, file ? listed_object(file)->path : "");
    if (file) {
        listing_unpin(file);
    }
    return function && function_is_general(function) && !loaded_function(call_family(name)->file, name) ? NULL
                                                                                                        : function;
}

/* Unlike RTLD_NEXT, a search from a handle does not depend on the caller, so the shim may call dlsym itself. */
static void *find_and_wrap(void *handle, const char *name) {
    bool is_watching = shim_start();
    dlerror_superseded();
    void *real = next_functions()->dlsym(handle, name);
    if (!is_watching) {
        return real;
    }
    lookup_note(handle, name, real, __builtin_return_address(0));
    runtimes_note_request(name);
    const Function *function = function_wanted_at(name, __builtin_return_address(0));
    start_note_request(name, function ? function->since : 0);
    return function
               ? thunk_for((Binding){.function = function, .real = real, .is_per_thread = name_is_per_thread(name)})
               : real;
}

void *route_dlsym(void *handle, const char *name, const void *caller UNUSED) {
    dlerror_superseded();
    /* Allocators and sanitizers come this way before the C library has started. */
    if (handle == RTLD_DEFAULT || handle == RTLD_NEXT || this_thread.diagnosing) {
        return (void *)next_functions()->dlsym;
    }
    if (shim_started()) {
        if (!listing_knows(handle)) {
            list_missed_files();
        }
        unread_settle();
        show_new_files_to_probes();
        loader_prepare_new_files();
        dlerror_superseded();
    }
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
    return next_functions()->is_musl ? 0 : next_functions()->dladdr1(behind_thunk(address), info, extra, flags);
}
