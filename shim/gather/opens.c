#include "shim/gather/opens.h"

#include "core/facts/root.h"
#include "core/knowledge/packages.h"
#include "core/knowledge/plugins.h"
#include "core/report/settings.h"
#include "core/rules/loading.h"
#include "shim/deliver/deliver.h"
#include "shim/gather/process_loader.h"
#include "shim/gather/unused_gpu.h"
#include "shim/process/ask_driver.h"
#include "shim/process/tally.h"

#include <errno.h>
#include <unistd.h>

typedef struct {
    Open open;
    const char *error; /* NULL if the program did not read it */
    const char *headline;
} FailedOpen;

static Tally errors_seen;

static bool is_cudnns(const SharedObject *object) {
    return object && text_matches("libcudnn[._-]*", object->path);
}

/* The file that programs link to, which hands each call to a part. A wheel may have added a hash to its name. */
static bool is_cudnn_dispatcher(const SharedObject *object) {
    return object && text_matches("libcudnn[.-]*", object->path);
}

/* Some releases of cuDNN 8 abort without the driver's link-time name. Other callers may try libcuda.so.1 next. */
static void explain_unversioned_driver(Diagnosis *diagnosis, Loader *loader, const SharedObject *caller, Open open) {
    const SharedObject *driver = caller ? loader_find(loader, LIBCUDA, caller).found : NULL;
    if (driver && (is_cudnns(caller) || (driver->place.step != FOUND_LOADED && probe_is_wanted(open.name)))) {
        bool has_link = root_glob(diagnosis->arena, NULL, path_folder(diagnosis->arena, driver->path), open.name).count;
        FindingList findings = {0};
        findings_add(&findings, rule_unversioned_driver(diagnosis->arena, caller->path, driver->path, has_link,
                                                        is_cudnns(caller)));
        deliver_load(diagnosis, findings, open);
    }
}

/* Whether a program that never gets this file has, for all that can be seen, lost the GPU by it. CuPy tries cuDNN as an
 * extra, through ctypes. */
static bool is_for_the_gpu(const FailedOpen *failed, const SharedObject *caller) {
    const char *name = failed->open.name;
    if (file_is_nvidias(name)) {
        return library_is_essential(name) || (text_starts_with(path_name(name), "libcudnn.so") && caller &&
                                              package_of(caller->path)->name && !file_is_nvidias(caller->path));
    }
    return !file_is_optional(name) && (!failed->error || name_suggests_gpu(name));
}

static void explain_failed_open(Diagnosis *diagnosis, void *context) {
    FailedOpen *failed = context;
    const char *name = failed->open.name;
    Loader *loader = process_loader(diagnosis);
    const SharedObject *caller = loaded_at(diagnosis, loader, failed->open.caller);
    if (package_requires(caller, name)) {
        failed->headline = explain_required_library(diagnosis, loader, caller, failed->open);
        return;
    }
    if (caller && text_matches(package_of(caller->path)->tries, name)) {
        return;
    }
    if (strcmp(name, "libcuda.so") == 0) {
        explain_unversioned_driver(diagnosis, loader, caller, failed->open);
        return;
    }
    /* JavaCPP tries NVIDIA's files from several releases; what it really needs shows when its own file loads. */
    bool is_nvidias = file_is_nvidias(name);
    if (is_nvidias && caller && strcmp(path_name(caller->path), "libjvm.so") == 0) {
        return;
    }
    NeedList needs = loader_load(loader, name, caller);
    const SharedObject *file = needs.items[0].found;
    bool is_foreign = needs.items[0].flaw == FLAW_OTHER_PROCESSOR && strchr(name, '/');
    bool opens_own_part = is_cudnn_dispatcher(caller) && text_starts_with(name, "libcudnn_");
    /* A program that does not ask why may have another plug-in to try, unless its package is known. */
    bool is_heeded = failed->error || package_of(name)->name;
    bool is_required = opens_own_part || (file && is_heeded && !is_nvidias && !file_is_optional(file->path));
    if (!failed->error &&
        ((file && file->place.step == FOUND_LOADED) || (!is_required && driver_has_made_a_context()))) {
        return;
    }
    /* The part of a known package that is loaded first may have no GPU code of its own. */
    bool is_for_other_host = is_foreign || (failed->error && strstr(failed->error, "' not found (required by "));
    if (!(needs_involve_cuda(needs) || (is_for_other_host && package_of(name)->name)) ||
        !(is_required || probe_is_wanted(name))) {
        return;
    }
    LoadPurpose purpose = is_required || is_foreign ? LOAD_OF_PLUGIN : LOAD_TRIED;
    FindingList findings = judge_own_load(loader, needs, failed->error, opens_own_part ? LOAD_NEEDED : purpose);
    failed->open.is_for_the_gpu = is_for_the_gpu(failed, caller);
    failed->open.is_unread = !failed->error;
    failed->headline = deliver_load(diagnosis, findings, failed->open);
}

/* glibc says that a file for another processor is not there. */
static bool exists(const char *path) {
    int saved_errno = errno;
    bool found = access(path, F_OK) == 0;
    errno = saved_errno;
    return found;
}

static bool is_itself_absent(const char *name, const char *error) {
    return text_starts_with(error, name) && text_starts_with(error + strlen(name), ": cannot open");
}

bool open_note_failure(const char *name, const char *error) {
    probes_note_open(false);
    bool is_cudas_name = cuda_library_of(name) || strcmp(name, "libcuda.so") == 0;
    return !is_itself_absent(name, error) || (strchr(name, '/') ? exists(name) : is_cudas_name);
}

void open_forget_failures(void) {
    tally_clear(&errors_seen);
}

const char *open_explain_failure(Open open, const char *error) {
    FailedOpen failed = {open, error, NULL};
    /* A package may ask again once it has seen a GPU. Any other repeat only needs its annotation. */
    uint64_t most_repeats = is_itself_absent(open.name, error) || settings.annotate ? 8 : 0;
    if (tally_add(&errors_seen, hash_add(0, error, strlen(error)), 1) <= most_repeats) {
        diagnosis_run(explain_failed_open, &failed);
    }
    return failed.headline;
}

void open_explain_unread(Open open) {
    probes_note_open(false);
    diagnosis_run(explain_failed_open, &(FailedOpen){.open = open});
}

static void check_cudnn_mix(Diagnosis *diagnosis, Loader *loader, NeedList needs, Open open) {
    LibraryParts all = parts_loaded(loader, "cuDNN");
    FOR_EACH (need, needs) {
        if (need->found && need->found->place.step != FOUND_LOADED) {
            parts_add(loader, &all, need->found, "cuDNN");
        }
    }
    deliver_load(diagnosis, judge_own_libraries(loader, (Process){.parts = all}), open);
}

/* cuDNN 9 tries a part's full name, then shorter ones. If it has come to the bare ".so", the others have failed. */
static void watch_cudnn_part(Diagnosis *diagnosis, Loader *loader, const SharedObject *caller, Open open) {
    NeedList needs = loader_load(loader, open.name, caller);
    if (needs.items[0].found) {
        check_cudnn_mix(diagnosis, loader, needs, open);
    }
    if (!text_ends_with(open.name, ".so") || !caller->dynamic.soname) {
        return;
    }
    if (!needs.items[0].found) {
        int major = soname_version(caller->dynamic.soname).major;
        needs = loader_load(loader, text_format(diagnosis->arena, "%s.%d", open.name, major), caller);
    }
    /* A part's own helpers are its engines, which a slim installation may leave out. */
    LoadPurpose purpose = is_cudnn_dispatcher(caller) ? LOAD_NEEDED : LOAD_TRIED;
    if (purpose == LOAD_NEEDED || probe_is_wanted(open.name)) {
        deliver_load(diagnosis, judge_own_load(loader, needs, NULL, purpose), open);
    }
}

static void watch_open(Diagnosis *diagnosis, void *context) {
    const Open *open = context;
    Loader *loader = process_loader(diagnosis);
    const SharedObject *caller = loaded_at(diagnosis, loader, open->caller);
    if (text_starts_with(open->name, "libcudnn_") && is_cudnns(caller)) {
        watch_cudnn_part(diagnosis, loader, caller, *open);
    } else if (text_starts_with(open->name, "libcudnn.") && package_requires(caller, open->name)) {
        explain_gpus_passed_over(diagnosis);
    } else if (text_starts_with(open->name, "libnvrtc-builtins") && !loader_find(loader, open->name, caller).found &&
               probe_is_wanted(open->name)) {
        deliver_load(diagnosis, judge_own_load(loader, loader_load(loader, open->name, caller), NULL, LOAD_TRIED),
                     *open);
    }
}

bool open_note_beginning(const char *name) {
    static Tally seen;
    probes_note_open(true);
    return (text_starts_with(name, "libcudnn") || text_starts_with(name, "libnvrtc-builtins")) &&
           tally_add(&seen, hash_add(0, name, strlen(name)), 1) < 4;
}

void open_watch(Open open) {
    diagnosis_run(watch_open, &open);
}
