/* The files that a process has loaded, as facts for the rules that the shim uses. */
#include "cli/check/survey.h"
#include "cli/check/units.h"
#include "cli/inspect/inspection.h"
#include "core/facts/file.h"
#include "core/facts/root.h"
#include "core/rules/libraries.h"
#include "core/rules/machine.h"
#include "core/rules/running.h"

/* The ranks of a job load the same files, so each is read once. */
typedef struct {
    dev_t device;
    ino_t inode;
    const char *path;     /* by which it can be opened */
    Inventory *inventory; /* NULL if it has none */
} ReadFile;

typedef LIST_OF(ReadFile *) ReadFiles;

static void add_driver(Arena *arena, Inspected *one, Loader *loader, RunningFacts *facts) {
    const RunningProcess *process = one->subject->process;
    const LoadedFile *driver = running_file(process, "libcuda.so*");
    DriverTrial trial = {.library = driver ? driver->path : NULL, .cuda = one->cuda};
    Machine *machine = ARENA_NEW(arena, Machine);
    if (one->uses_a_gpu) {
        *machine = (Machine){trial, platform_detect(&process->host), .module = kernel_module_read(&process->host),
                             .libcuda = libcuda_find(loader, NULL, trial.library)};
    } else {
        *machine = machine_read(&process->host, loader, trial);
        one->machine_has_no_gpu = machine_lacks_gpu(machine) && !one->gpus.count;
    }
    facts->machine = facts->libraries.machine = machine;
    /* A driver that has just started for this command is in order. */
    facts->uses_a_gpu = one->uses_a_gpu || one->gpus.count;
    if (!driver) {
        return;
    }
    const Libcuda *used = &machine->libcuda.used;
    LIST_PUSH(arena, &one->libraries,
              (LoadedLibrary){used->is_stub ? "the driver's stub" : "the driver", driver->path,
                              driver->is_replaced ? NULL : used->version, driver->is_replaced});
    if (driver->is_replaced) {
        facts->replaced_driver = driver->path;
        const char *link = text_format(arena, "%s/" LIBCUDA, path_folder(arena, driver->path));
        facts->driver_now =
            root_exists(arena, loader->root, link) ? libcuda_find(loader, NULL, link).used : (Libcuda){0};
    }
}

static void add_library(Arena *arena, Process *process, const InstalledLibrary *library) {
    const char *stem = soname_stem(arena, library->soname);
    if (text_has_word("cuDNN cuBLAS", library->library->product)) {
        LIST_PUSH(arena, &process->parts, (LibraryPart){.library = *library});
    }
    if (text_has_word("libcudart libcudnn", stem)) {
        Version version = library->version;
        bool is_runtime = library->library->family == FAMILY_TOOLKIT;
        LIST_PUSH(arena, &process->libraries,
                  (LibraryInUse){.family = library->library->family,
                                 .use = USE_HANDLE_MADE,
                                 .path = library->real_path,
                                 .version = is_runtime && version.parts == 3 ? VERSION2(version.major, version.minor)
                                                                             : version,
                                 .cuda = library->cuda});
    }
}

/* NVIDIA's libraries are large, and have code for every GPU that their toolkit supports. cuDNN has a rule of its own.
 */
static bool is_known_to_fit(const InstalledLibrary *library, GpuList gpus) {
    FOR_EACH (gpu, gpus) {
        const Capability *known = capability_of(gpu->sm);
        if (!known || version_compare(library->cuda, known->first_toolkit) < 0 ||
            (version_known(known->last_toolkit) && library->cuda.major > known->last_toolkit.major)) {
            return library->library->family == FAMILY_CUDNN;
        }
    }
    return true;
}

static bool has_fatbins(const char *path) {
    SCOPED_ARENA(scratch);
    Bytes bytes;
    ElfFile elf;
    return file_map(&scratch, path, &bytes) && elf_open(bytes, &elf) &&
           elf_section_named(&elf, ".nv_fatbin").contents.size;
}

/* One for each of `paths`; NULL where there is no such file. */
static ReadFiles read_code(Arena *arena, const Root *root, StringList paths, Request request, ReadFiles *known) {
    ReadFiles files = {0};
    FOR_EACH (path, paths) {
        const char *outside = root_host_path(arena, root, *path);
        struct stat status = {0};
        bool exists = outside && stat(outside, &status) == 0;
        ReadFile **read = LIST_FIND(file, *known, (*file)->device == status.st_dev && (*file)->inode == status.st_ino);
        if (exists && !read) {
            LIST_PUSH(arena, known,
                      arena_copy(arena, &(ReadFile){status.st_dev, status.st_ino, outside, NULL}, sizeof(ReadFile)));
            read = &known->items[known->count - 1];
            if (has_fatbins(outside)) {
                LIST_PUSH(arena, &request.paths, outside);
            }
        }
        LIST_PUSH(arena, &files, exists ? *read : NULL);
    }
    InventoryList found = request.paths.count ? survey_paths(arena, &request).files : (InventoryList){0};
    FOR_EACH (code, found) {
        ReadFile **read = LIST_FIND(file, *known, strcmp((*file)->path, (*code)->path) == 0);
        if (read) {
            (*read)->inventory = *code;
        }
    }
    return files;
}

/* With several GPUs open, a file is unfit only if it fits none of them. */
static void add_unfit(Arena *arena, const Inspected *one, StringList paths, ReadFiles *known, RunningFacts *facts) {
    Request request = {.driver.cuda = driver_cuda_level(facts->machine), .elsewhere = true};
    FOR_EACH (gpu, facts->libraries.gpus) {
        LIST_PUSH(arena, &request.platforms, fleet_platform(*gpu, request.driver));
    }
    ReadFiles files = read_code(arena, one->subject->process->host.root, paths, request, known);
    Verdict failing = one->sighting.activity.is_under_the_shim ? VERDICT_FAILS : VERDICT_FALLBACK;
    for (size_t i = 0; i < files.count; i++) {
        const Inventory *code = files.items[i] ? files.items[i]->inventory : NULL;
        if (!code || LIST_FIND(platform, request.platforms,
                               inventory_coverage(arena, code, platform, &request).verdict < failing)) {
            continue;
        }
        Coverage coverage = inventory_coverage(arena, code, request.platforms.items, &request);
        if (coverage.culprit) {
            GpuCodeFacts unfit = file_code_facts(code, request.platforms.items, coverage);
            unfit.path = paths.items[i];
            LIST_PUSH(arena, &facts->unfit, unfit);
        }
    }
}

/* Returns the files whose GPU code is to be read. The loader maps downwards, so the last in memory came first. */
static StringList add_libraries(Arena *arena, Inspected *one, Loader *loader, Process *libraries) {
    const RunningProcess *process = one->subject->process;
    StringList to_read = {0};
    for (size_t i = process->files.count; i; i--) {
        const LoadedFile *file = &process->files.items[i - 1];
        const CudaLibrary *kind = cuda_library_of(path_name(file->path));
        InstalledLibrary library = {0};
        bool is_described = kind && !file->is_replaced && installed_describe(loader, file->path, &library);
        if (kind) {
            const char *version = version_known(library.version) ? version_text(arena, library.version) : NULL;
            LIST_PUSH(arena, &one->libraries, (LoadedLibrary){kind->product, file->path, version, file->is_replaced});
        }
        if (is_described) {
            add_library(arena, libraries, &library);
        }
        if (!file->is_replaced && !is_driver_library(path_name(file->path)) &&
            !(is_described && is_known_to_fit(&library, libraries->gpus))) {
            LIST_PUSH(arena, &to_read, file->path);
        }
    }
    return to_read;
}

static void add_files_of(Arena *arena, Inspected *one, ReadFiles *known) {
    const Host *host = &one->subject->process->host;
    Loader *loader = loader_new(arena, host->root, host_variable(host, "LD_LIBRARY_PATH"));
    RunningFacts facts = {0};
    FOR_EACH (used, one->gpus) {
        if (used->gpu.sm) {
            LIST_PUSH(arena, &facts.libraries.gpus, used->gpu);
        }
    }
    add_driver(arena, one, loader, &facts);
    StringList to_read = add_libraries(arena, one, loader, &facts.libraries);
    if (!one->libraries.count) {
        return;
    }
    if (facts.libraries.gpus.count) {
        add_unfit(arena, one, to_read, known, &facts);
    }
    one->findings = judge_running(arena, &facts);
    if (fixes_need_installed_copies(one->findings) && facts.libraries.parts.count) {
        Installed installed = installed_find(loader, facts.libraries.parts.items->library.path);
        facts.libraries.installed = &installed;
        one->findings = judge_running(arena, &facts);
    }
}

void add_loaded_files(Arena *arena, InspectedList processes) {
    ReadFiles known = {0};
    FOR_EACH (one, processes) {
        if (!(*one)->is_a_peer) {
            add_files_of(arena, *one, &known);
        }
    }
}
