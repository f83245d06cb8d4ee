#include "shim/gather/unused_gpu.h"

#include "core/facts/release.h"
#include "shim/deliver/deliver.h"
#include "shim/gather/gpu_code.h"
#include "shim/gather/process_loader.h"
#include "shim/process/ask_driver.h"

#include <stdatomic.h>

bool package_requires(const SharedObject *caller, const char *name) {
    return caller && cuda_library_of(name) && text_matches(package_of(caller->path)->required, name);
}

static NeedList all_needs(Loader *loader, const SharedObject *caller, const char *name) {
    Arena *arena = loader->arena;
    NeedList needs = loader_load(loader, name, caller);
    const Release *release = release_of_file(arena, caller->path, &(Version){0});
    if (!release) {
        return needs;
    }
    StringList sonames = release_opens(arena, release);
    /* Someone's own build may be for another CUDA than the table's. */
    if (!strings_contain(sonames, name)) {
        return needs;
    }
    FOR_EACH (soname, sonames) {
        NeedList more = strcmp(*soname, name) == 0 ? (NeedList){0} : loader_load(loader, *soname, caller);
        LIST_APPEND(arena, &needs, more)
    }
    return needs;
}

const char *explain_required_library(Diagnosis *diagnosis, Loader *loader, const SharedObject *caller, Open open) {
    static const char *_Atomic headline;
    /* The first finding covers every library, so there is more to learn only once a GPU has shown itself. */
    static atomic_bool explained_with_gpu;
    static atomic_bool explained_without;
    atomic_bool *explained =
        explained_with_gpu || gpu_is_meant(diagnosis->arena) ? &explained_with_gpu : &explained_without;
    if (!*explained) {
        FindingList findings = judge_own_load(loader, all_needs(loader, caller, open.name), NULL, LOAD_FOR_GPU);
        headline = deliver_load(diagnosis, findings, (Open){.name = open.name, .caller = NULL});
        *explained = findings.count > 0;
    }
    return headline;
}

void explain_gpus_passed_over(Diagnosis *diagnosis) {
    ObjectList objects = diagnosis_objects(diagnosis);
    GpuList gpus = driver_gpus();
    FOR_EACH (object, objects) {
        for (size_t i = 0; i < gpus.count; i++) {
            if (gpus.items[i].sm < package_of(object->path)->lowest_sm_tried) {
                Platform platform = driver_platform_of(diagnosis->arena, gpus.items[i]);
                gpu_code_judge_ahead(diagnosis, object, &platform, MET_PASSED_OVER);
            }
        }
    }
}
