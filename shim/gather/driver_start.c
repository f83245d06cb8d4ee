#include "shim/gather/driver_start.h"

#include "core/facts/file.h"
#include "core/facts/gpu_sign.h"
#include "core/knowledge/packages.h"
#include "core/rules/machine.h"
#include "shim/deliver/deliver.h"
#include "shim/gather/catching_up.h"
#include "shim/gather/hardware.h"
#include "shim/gather/owners.h"
#include "shim/gather/process_loader.h"
#include "shim/process/ask_driver.h"
#include "shim/process/next.h"
#include "shim/process/tally.h"
#include "shim/process/thread.h"

#include <driver_types.h>
#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>

static atomic_int failure;
static atomic_int driver_level;    /* a runtime closes a driver that it cannot use, so this is remembered */
static atomic_int refused_runtime; /* the major release of a runtime that was too new for it */
static const void *_Atomic failed_caller;

static atomic_flag init_has_begun = ATOMIC_FLAG_INIT;
/* CUDA_VISIBLE_DEVICES at the first cuInit, which is when the driver reads it. */
static atomic_bool visible_was_read;
static char *_Atomic visible_as_read;

static __thread struct {
    bool export_table; /* which every runtime asks for, and little else */
    int newest;
} requested;

static __thread const DriverPart *opening_part; /* NULL while it is libcuda */

int start_failure(void) {
    return failure;
}

static void note_failure(int result, const void *caller) {
    failed_caller = caller;
    failure = result;
}

/* The GPUs, with the compute mode of the one that refused a context. */
static void add_devices(Arena *arena, DriverTrial *trial) {
    GpuList gpus = driver_gpus();
    FOR_EACH (gpu, gpus) {
        bool is_active = gpu - gpus.items == driver_active_device();
        LIST_PUSH(
            arena, &trial->devices,
            (CudaDevice){.gpu = *gpu,
                         .compute_mode = is_active ? (int)driver_device_limit(CU_DEVICE_ATTRIBUTE_COMPUTE_MODE) : 0,
                         .context_result = is_active ? trial->result : 0});
    }
}

static void add_runtime(Loader *loader, const SharedObject *user, Machine *facts) {
    InstalledLibrary shared;
    if (user && text_starts_with(path_name(user->path), "libcudart") &&
        installed_describe(loader, user->path, &shared)) {
        facts->runtime =
            shared.version.parts == 3 ? VERSION2(shared.version.major, shared.version.minor) : shared.version;
        facts->runtime_file = user->path;
    } else if (user) {
        facts->runtime = (Version){.major = refused_runtime, .parts = refused_runtime > 0};
        facts->runtime_file = text_format(loader->arena, "linked into %s", user->path);
    }
}

/* The file for which a shared runtime was loaded, or else the one that has it linked in. */
static const char *user_of_runtime(const Loader *loader, const SharedObject *caller) {
    const char *soname = file_is_runtime(caller->path) ? caller->dynamic.soname : NULL;
    const SharedObject **user =
        LIST_FIND(object, loader->loaded,
                  soname && !file_is_nvidias((*object)->path) && strings_contain((*object)->dynamic.needed, soname));
    return user ? (*user)->path : caller->path;
}

const Finding *start_explain(Diagnosis *diagnosis, int result, const void *caller) {
    Arena *arena = diagnosis->arena;
    const Object *libcuda = object_named(diagnosis_objects(diagnosis), "libcuda.so");
    DriverTrial trial = {.outcome = TRIAL_FAILED,
                         .result = result,
                         .library = libcuda ? libcuda->path : NULL,
                         .cuda = libcuda ? driver_version() : version_of_cuda(driver_level)};
    add_devices(arena, &trial);
    Host host = host_of_this_process(arena);
    Loader *loader = process_loader(diagnosis);
    trial.asker = loaded_at(diagnosis, loader, caller ? caller : failed_caller);
    Machine facts = machine_read(&host, loader, trial);
    if (visible_was_read) {
        facts.visible = visible_devices_read(arena, visible_as_read, facts.roster);
    }
    facts.visible_is_in_doubt = catch_up_may_have_missed_visible(arena, getenv(VISIBLE_DEVICES));
    add_runtime(loader, trial.asker, &facts);
    if (result == cudaErrorInsufficientDriver && trial.asker && version_known(trial.cuda)) {
        facts.runtime_user = user_of_runtime(loader, trial.asker);
        facts.runtime_owner =
            file_is_nvidias(facts.runtime_user) ? (Owner){0} : known_owner(diagnosis, facts.runtime_user);
    }
    return rule_failed_start(arena, &facts);
}

/* A runtime that is linked in may be stripped of its symbols, but not of the names of its errors. */
static bool holds_a_runtime(Diagnosis *diagnosis, const void *address) {
    const Object *object = diagnosis_object_at(diagnosis, address);
    Bytes bytes;
    ElfFile elf;
    return object &&
           (file_is_nvidias(object->path) ||
            (file_map(diagnosis->arena, object->path, &bytes) && elf_open(bytes, &elf) &&
             bytes_find(elf_section_named(&elf, ".rodata").contents, bytes_of_string("cudaErrorInsufficientDriver"))
                 .size));
}

static void report_unseen_failure(Diagnosis *diagnosis, void *caller) {
    GpuIntent gpu = gpu_intent(diagnosis->arena);
    deliver(diagnosis, start_explain(diagnosis, cudaErrorInsufficientDriver, caller),
            (Occasion){.caller = caller,
                       .only_looking = true,
                       .cuda_has_started = driver_initialised_by(),
                       .may_look_elsewhere = gpu == GPU_WANTED && !holds_a_runtime(diagnosis, caller),
                       .gpu = gpu});
}

/* The real loader is asked, as our model of its search is incomplete. With RTLD_NOLOAD it sets dlerror only if it
 * could not have loaded the file. */
static bool loader_finds(const char *name) {
    int saved_errno = errno;
    void *handle = next_functions()->dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
    bool found = handle || !next_functions()->dlerror();
    if (handle) {
        dlclose(handle);
    }
    errno = saved_errno;
    return found;
}

static void check_open(Diagnosis *diagnosis, void *caller) {
    /* The caller's own run path counts too. */
    Loader *loader = process_loader(diagnosis);
    if (loader_find(loader, LIBCUDA, loaded_at(diagnosis, loader, caller)).found) {
        return;
    }
    note_failure(cudaErrorInsufficientDriver, caller);
    /* A wrapped call is about to fail, and can say more. */
    if (!this_thread.outermost) {
        report_unseen_failure(diagnosis, caller);
    }
}

static void check_open_of_part(Diagnosis *diagnosis, void *caller) {
    Loader *loader = process_loader(diagnosis);
    const SharedObject *asker = loaded_at(diagnosis, loader, caller);
    if (failure || loader_find(loader, opening_part->soname, asker).found) {
        return;
    }
    Host host = host_of_this_process(diagnosis->arena);
    Machine facts = machine_read(&host, loader, (DriverTrial){.asker = asker});
    deliver(diagnosis, rule_absent_driver_part(diagnosis->arena, &facts, opening_part), (Occasion){.caller = caller});
}

bool start_note_open(const char *name) {
    static Tally parts_seen;
    opening_part = driver_part_named(name);
    if (strcmp(name, LIBCUDA) != 0) {
        return opening_part && tally_add(&parts_seen, hash_add(0, name, strlen(name)), 1) == 0;
    }
    /* What another user of the driver asked for says nothing of this one. */
    memset(&requested, 0, sizeof requested);
    return !failure && !driver_level;
}

void start_check_open(const void *caller) {
    if (!loader_finds(opening_part ? opening_part->soname : LIBCUDA)) {
        diagnosis_run(opening_part ? check_open_of_part : check_open, (void *)caller);
    }
}

void start_note_request(const char *name, int cuda_version) {
    requested.export_table |= strcmp(name, "cuGetExportTable") == 0;
    requested.newest = cuda_version > requested.newest ? cuda_version : requested.newest;
}

/* A runtime asks for its own release's functions, then for the driver's version, and stops if that major is older. */
void start_note_version(int result, int cuda_version, const void *caller, bool outermost) {
    int runtime = requested.export_table ? requested.newest / 1000 : 0;
    memset(&requested, 0, sizeof requested);
    if (result) {
        note_failure(result, caller);
        return;
    }
    driver_level = cuda_version;
    if (runtime > cuda_version / 1000) {
        refused_runtime = runtime;
        note_failure(cudaErrorInsufficientDriver, caller);
        if (outermost) {
            diagnosis_run(report_unseen_failure, (void *)caller);
        }
    }
}

static void read_visible(Diagnosis *diagnosis UNUSED, void *context UNUSED) {
    const char *value = getenv(VISIBLE_DEVICES);
    visible_as_read = value ? strdup(value) : NULL;
    visible_was_read = !value || visible_as_read;
}

void start_init_begins(void) {
    if (!atomic_flag_test_and_set(&init_has_begun)) {
        diagnosis_run(read_visible, NULL);
    }
}

void start_note_missed(void) {
    atomic_flag_test_and_set(&init_has_begun);
}

static void check_start(Diagnosis *diagnosis, void *context UNUSED) {
    deliver_note_cuda_started();
    hardware_note_start();
    if (visible_as_read) {
        deliver(diagnosis, rule_fewer_visible(diagnosis->arena, visible_as_read, driver_gpus().count, driver_version()),
                (Occasion){.has_no_stack = true});
    }
}

void start_init_ended(int result, const void *caller) {
    static atomic_flag started = ATOMIC_FLAG_INIT;
    if (result) {
        note_failure(result, caller);
    } else if (!atomic_flag_test_and_set(&started)) {
        failure = 0;
        diagnosis_run(check_start, NULL);
    }
}

static void check_visible(Diagnosis *diagnosis, void *context UNUSED) {
    deliver(diagnosis, rule_visible_changed(diagnosis->arena, visible_as_read, getenv(VISIBLE_DEVICES)), (Occasion){0});
}

/* Only at the first: later, programs set the variable for the children that they start. */
void start_note_context(void) {
    static atomic_flag made = ATOMIC_FLAG_INIT;
    if (visible_was_read && !atomic_flag_test_and_set(&made)) {
        diagnosis_run(check_visible, NULL);
    }
}
