#include "shim/gather/process_loader.h"

#include "core/facts/gpu_sign.h"
#include "shim/process/ask_driver.h"
#include "shim/process/lasting.h"

#include <stdlib.h>

static const char *first_library_path;

void process_loader_start(const char *path) {
    char *copy = path ? lasting_alloc(strlen(path) + 1) : NULL;
    first_library_path = copy ? memcpy(copy, path, strlen(path) + 1) : NULL;
}

static bool library_path_has_changed(void) {
    const char *path = secure_getenv("LD_LIBRARY_PATH");
    const char *first = first_library_path ? first_library_path : "";
    /* The Python package may add its own folder, for child processes. */
    bool is_our_change = path && text_starts_with(path, first) && text_ends_with(path, "/cudawhy") &&
                         strlen(path) > strlen(first) && !strchr(path + strlen(first) + 1, ':');
    return path && strcmp(path, first) != 0 && !is_our_change;
}

Loader *process_loader(Diagnosis *diagnosis) {
    Loader *loader = loader_new(diagnosis->arena, NULL, first_library_path);
    ObjectList objects = diagnosis_objects(diagnosis);
    FOR_EACH (object, objects) {
        loader_add_loaded(loader, object->path,
                          (Dynamic){.soname = *object->soname ? object->soname : NULL,
                                    .rpath = object->runpath ? NULL : object->rpath,
                                    .runpath = object->runpath,
                                    .needed = object->needed});
    }
    return loader;
}

const SharedObject *loaded_at(Diagnosis *diagnosis, const Loader *loader, const void *address) {
    const Object *object = diagnosis_object_at(diagnosis, address);
    return object ? loader->loaded.items[object - diagnosis_objects(diagnosis).items] : NULL;
}

static SearchPlace place_of(const Loader *loader, const SharedObject *object) {
    const SearchPlace *place = object->place.step == FOUND_LOADED
                                   ? loader_place_of(loader, path_name(object->path), object->needed_by, object->path)
                                   : NULL;
    return place ? *place : object->place;
}

void parts_add(Loader *loader, LibraryParts *parts, const SharedObject *object, const char *product) {
    const CudaLibrary *library = object ? cuda_library_of(path_name(object->path)) : NULL;
    LibraryPart part = {0};
    if (library && strcmp(library->product, product) == 0 && installed_describe(loader, object->path, &part.library)) {
        part.place = place_of(loader, object);
        LIST_PUSH(loader->arena, parts, part);
    }
}

LibraryParts parts_loaded(Loader *loader, const char *product) {
    LibraryParts parts = {0};
    FOR_EACH (object, loader->loaded) {
        parts_add(loader, &parts, *object, product);
    }
    return parts;
}

LibraryInUse library_in_use(Diagnosis *diagnosis, Loader *loader, const Object *loaded, Family family) {
    const SharedObject *object = loader->loaded.items[loaded - diagnosis_objects(diagnosis).items];
    InstalledLibrary described = {0};
    installed_describe(loader, object->path, &described);
    return (LibraryInUse){.family = family,
                          .use = USE_VERSION_ASKED,
                          .path = object->path,
                          .version = described.version,
                          .cuda = described.cuda,
                          .place = place_of(loader, object)};
}

bool gpu_is_meant(Arena *arena) {
    return driver_gpus().count || gpu_sign(arena);
}

FindingList judge_own_load(Loader *loader, NeedList needs, const char *error, LoadPurpose purpose) {
    Arena *arena = loader->arena;
    LoadFacts load = load_facts_gather(loader, needs, error);
    load.constraints = constraints_with(load.constraints, constraints_of(driver_gpus(), driver_version()));
    Process process = {.load = &load,
                       .purpose = purpose,
                       .gpu_is_meant = (purpose == LOAD_OF_PLUGIN || purpose == LOAD_FOR_GPU) && gpu_is_meant(arena),
                       .library_path_changed = library_path_has_changed()};
    Machine machine;
    if (purpose == LOAD_OF_PLUGIN && !load.absent.count && !load.unmet.count && needs_lack_driver(needs)) {
        Host host = host_of_this_process(arena);
        machine = machine_read(&host, loader, (DriverTrial){.outcome = TRIAL_NOT_LOADED});
        process.machine = &machine;
    }
    return judge_libraries(arena, &process);
}

FindingList judge_own_libraries(Loader *loader, Process process) {
    FindingList findings = judge_libraries(loader->arena, &process);
    if (!fixes_need_installed_copies(findings)) {
        return findings;
    }
    Installed installed = installed_find(loader, process.parts.count ? process.parts.items[0].library.path
                                                                     : process.libraries.items[0].path);
    process.installed = &installed;
    process_look_around(loader, &process, constraints_of(driver_gpus(), driver_version()));
    return judge_libraries(loader->arena, &process);
}
