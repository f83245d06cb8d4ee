#include "shim/gather/dumps.h"

#include "core/base/errors.h"
#include "core/facts/file.h"
#include "core/report/settings.h"
#include "core/rules/dumps.h"
#include "shim/deliver/deliver.h"
#include "shim/gather/crash.h"
#include "shim/gather/kernels.h"
#include "shim/gather/late_dumps.h"
#include "shim/process/ask_driver.h"
#include "shim/process/user_lines.h"
#include "shim/record/fingerprints.h"
#include "shim/record/record.h"

#include <stdatomic.h>
#include <unistd.h>

enum {
    PATH_SIZE = 1024 /* the driver's limit */
};

static char file[PATH_SIZE];
static char folder[PATH_SIZE]; /* empty unless it is ours */
static atomic_int expected_by;
static bool is_on_by_us;
static bool has_requests; /* the user can ask for dumps, which share their file and contents with those of a crash */

static bool ask(CUcoredumpSettings setting, void *value, size_t size) {
    return DRIVER(cuCoredumpGetAttributeGlobal, setting, value, &size) == CUDA_SUCCESS;
}

/* The driver refuses what one of the user's variables has settled. */
static bool tell(CUcoredumpSettings setting, const void *value, size_t size) {
    return DRIVER(cuCoredumpSetAttributeGlobal, setting, (void *)value, &size) == CUDA_SUCCESS;
}

/* Without the abort the kernel carries on, and the program takes its results for good. Drivers before CUDA 12.5 have a
 * switch in place of each flag. */
static bool skips_the_abort(void) {
    int flags = 0;
    bool aborts = true;
    if (ask(CU_COREDUMP_GENERATION_FLAGS, &flags, sizeof flags)) {
        return flags & CU_COREDUMP_SKIP_ABORT;
    }
    return ask(CU_COREDUMP_TRIGGER_HOST, &aborts, sizeof aborts) && !aborts;
}

/* Returns 0, or an errno. */
static int make_folder(Arena *arena, const char *parent) {
    const char *pattern = text_format(arena, "%s/cudawhy-XXXXXX", path_resolve(arena, parent));
    if (strlen(pattern) + sizeof "/gpu.dump" > sizeof folder) {
        return ENAMETOOLONG;
    }
    memcpy(folder, pattern, strlen(pattern) + 1);
    if (!mkdtemp(folder)) {
        folder[0] = '\0';
        return errno;
    }
    const char *path = text_format(arena, "%s/gpu.dump", folder);
    tell(CU_COREDUMP_FILE, path, strlen(path) + 1);
    return 0;
}

static bool is_kept(void) {
    return settings.crash == CRASH_MODE_KEEP || has_requests || !folder[0] || !text_starts_with(file, folder);
}

static void remove_folder(void) {
    if (folder[0]) {
        if (!is_kept()) {
            unlink(file);
        }
        rmdir(folder);
    }
}

/* NULL if dumps are now on. */
static const Finding *turn_on(Arena *arena, bool is_on) {
    if (skips_the_abort()) {
        return rule_dump_unavailable(arena, DUMP_WOULD_HIDE_THE_CRASH, NULL, 0);
    }
    if (is_on) {
        return NULL;
    }
    const char *parent = secure_getenv("TMPDIR");
    /* The driver would take a % for the start of a pattern. */
    parent = parent && *parent && !strchr(parent, '%') ? parent : "/tmp";
    has_requests = getenv("CUDA_ENABLE_USER_TRIGGERED_COREDUMP");
    int error = has_requests || getenv("CUDA_COREDUMP_FILE") ? 0 : make_folder(arena, parent);
    if (error) {
        return rule_dump_unavailable(arena, DUMP_HAS_NO_FOLDER, parent, error);
    }
    if (!has_requests && !tell(CU_COREDUMP_GENERATION_FLAGS, &(int){CU_COREDUMP_LIGHTWEIGHT_FLAGS}, sizeof(int))) {
        tell(CU_COREDUMP_LIGHTWEIGHT, &(bool){true}, sizeof(bool));
    }
    is_on_by_us = tell(CU_COREDUMP_ENABLE_ON_EXCEPTION, &(bool){true}, sizeof(bool));
    if (is_on_by_us) {
        return NULL;
    }
    remove_folder();
    return rule_dump_unavailable(arena, getenv("CUDA_ENABLE_COREDUMP_ON_EXCEPTION") ? DUMP_TURNED_OFF : DUMP_REFUSED,
                                 NULL, 0);
}

static void arm(Diagnosis *diagnosis, void *context UNUSED) {
    bool is_on = false;
    bool has_dumps = ask(CU_COREDUMP_ENABLE_ON_EXCEPTION, &is_on, sizeof is_on);
    if (settings.crash != CRASH_MODE_AUTO) {
        const Finding *obstacle = has_dumps ? turn_on(diagnosis->arena, is_on)
                                            : rule_dump_unavailable(diagnosis->arena, DUMP_NOT_OFFERED, NULL, 0);
        deliver(diagnosis, obstacle, (Occasion){.has_no_stack = true});
        is_on = !obstacle;
    }
    /* Asked now, as a driver that is aborting may hold its locks. */
    if (is_on && ask(CU_COREDUMP_FILE, file, sizeof file)) {
        driver_gpus();
        RELAXED_STORE(fingerprints_are_kept, true);
        expected_by = getpid();
        late_dumps_expect(is_on_by_us ? file : NULL);
        late_dumps_watch_exit();
    }
}

void dump_arm(void) {
    static atomic_flag is_done = ATOMIC_FLAG_INIT;
    bool is_wanted = settings.crash != CRASH_MODE_AUTO || getenv("CUDA_ENABLE_COREDUMP_ON_EXCEPTION");
    if (is_wanted && !record_is_forgone() && !this_thread.diagnosing && !atomic_flag_test_and_set(&is_done)) {
        diagnosis_run(arm, NULL);
    }
}

static void follow_the_program(Diagnosis *diagnosis, void *context UNUSED) {
    ask(CU_COREDUMP_FILE, file, sizeof file);
    if (is_on_by_us && skips_the_abort()) {
        tell(CU_COREDUMP_ENABLE_ON_EXCEPTION, &(bool){false}, sizeof(bool));
        remove_folder();
        expected_by = 0;
        late_dumps_expect(NULL);
        deliver(diagnosis, rule_dump_unavailable(diagnosis->arena, DUMP_WOULD_HIDE_THE_CRASH, NULL, 0),
                (Occasion){.has_no_stack = true});
    }
}

void dump_note_setting(CUcoredumpSettings setting) {
    if (expected_by) {
        has_requests |= setting == CU_COREDUMP_ENABLE_USER_TRIGGER;
        is_on_by_us &= setting != CU_COREDUMP_ENABLE_ON_EXCEPTION;
        diagnosis_run(follow_the_program, NULL);
    }
}

DumpFacts dump_expectation(void) {
    return (DumpFacts){.was_asked_for = settings.crash != CRASH_MODE_AUTO, .was_expected = expected_by != 0};
}

static void read_dump(Diagnosis *diagnosis, void *context UNUSED) {
    Arena *arena = diagnosis->arena;
    Bytes bytes;
    Dump dump = file_map(arena, file, &bytes)
                    ? dump_read(arena, bytes)
                    : (Dump){.damage = text_format(arena, "%s: %s", file, error_meaning(errno))};
    /* With no dump, the driver is aborting for some other reason. One without a crash was made on request. */
    if (dump.damage ? access(file, F_OK) != 0 : dump.kind == CRASH_NONE) {
        return;
    }
    DumpFacts exact = dump_expectation();
    exact.dump = &dump;
    exact.kept_at = is_kept() ? file : NULL;
    exact.kernel = kernel_readable(arena, dump.kernel);
    dump_add_lines(arena, &exact, process_began);
    deliver(diagnosis, crash_from_dump(diagnosis, exact), (Occasion){.has_no_stack = true});
}

void dump_note_abort(const void *caller) {
    Listed *listed = expected_by && expected_by == getpid() ? listing_pin_at((const char *)caller - 1) : NULL;
    if (listed) {
        bool is_the_driver = text_starts_with(listed_object(listed)->soname, "libcuda.so");
        listing_unpin(listed);
        if (is_the_driver) {
            diagnosis_run(read_dump, NULL);
        }
    }
}

void dump_clear_away(void) {
    if (expected_by && expected_by == getpid()) {
        int saved_errno = errno;
        remove_folder();
        errno = saved_errno;
    }
}
