#include "shim/gather/gpu_code.h"

#include "core/base/mangled.h"
#include "core/facts/file.h"
#include "core/knowledge/packages.h"
#include "core/report/settings.h"
#include "core/rules/modules.h"
#include "core/rules/refused_code.h"
#include "shim/deliver/deliver.h"
#include "shim/gather/culprit.h"
#include "shim/gather/diagnosers.h"
#include "shim/gather/kernels.h"
#include "shim/gather/owners.h"
#include "shim/gather/process_loader.h"
#include "shim/process/ask_driver.h"
#include "shim/process/embedded.h"
#include "shim/process/pointers.h"
#include "shim/process/trial_load.h"
#include "shim/record/runtimes.h"

#include <driver_types.h>

const Object *gpu_code_owner(Diagnosis *diagnosis, const CodeSource *source) {
    bool in_a_file = source->address && memory_place(source->address) != PLACE_ELSEWHERE;
    return in_a_file ? diagnosis_object_at(diagnosis, source->address) : NULL;
}

static CodeLoader loader_of(Diagnosis *diagnosis, const Object *object) {
    return runtime_as_loader(unseen_runtime_of(diagnosis->arena, diagnosis_objects(diagnosis), object));
}

static GpuCodeFacts facts_on(Diagnosis *diagnosis, const CodeSource *source, const Platform *platform) {
    GpuCodeFacts facts = {.path = source->path,
                          .module = module_deciding(&source->module, platform),
                          .linked = source->module.images,
                          .platform = *platform,
                          .fallback_off = settings.fallback == FALLBACK_OFF};
    GpuList gpus = driver_gpus();
    FOR_EACH (gpu, gpus) {
        LIST_PUSH(diagnosis->arena, &facts.others, platform_of(*gpu, platform->driver));
    }
    const Object *owner = gpu_code_owner(diagnosis, source);
    if (owner) {
        facts.path = path_resolve(diagnosis->arena, owner->path);
        facts.is_in_loaded_file = true;
        facts.needed = owner->needed;
        facts.stops_the_context = module_stops_the_context(&source->module, loader_of(diagnosis, owner), platform);
    }
    /* NVIDIA's libraries fail like this in healthy programs, which should not wait for the records to be read. */
    if (facts.path && !file_is_nvidias(facts.path)) {
        facts.owner = known_owner(diagnosis, facts.path);
    }
    return facts;
}

GpuCodeFacts gpu_code_facts(Diagnosis *diagnosis, const CodeSource *source) {
    Platform platform = driver_platform(diagnosis->arena);
    return facts_on(diagnosis, source, &platform);
}

Coverage gpu_code_coverage(Diagnosis *diagnosis, const Object *object, const Platform *platform, bool with_data) {
    CodeFile file = embedded_code_file(diagnosis->arena, object, platform, with_data);
    file.loader = loader_of(diagnosis, object);
    return judge_code_file(diagnosis->arena, &file, platform);
}

void gpu_code_judge_ahead(Diagnosis *diagnosis, const Object *object, const Platform *platform, Encounter met) {
    Coverage coverage = gpu_code_coverage(diagnosis, object, platform, met == MET_UNSEEN);
    CodeSource source = coverage.unfit ? embedded_source(diagnosis, coverage.culprit->unit->origin, AS_WHOLE)
                                       : (CodeSource){.is_gone = true};
    if (!source.is_gone) {
        GpuCodeFacts facts = facts_on(diagnosis, &source, platform);
        facts.met = met;
        facts.file = coverage;
        deliver(diagnosis, rule_refused_code(diagnosis->arena, &facts, &(DriverAnswer){0}), (Occasion){0});
    }
}

static JitCompiler examine_compiler(Diagnosis *diagnosis) {
    Host host = host_of_this_process(diagnosis->arena);
    JitCompiler facts = {.container = platform_detect(&host).container};
    ObjectList objects = diagnosis_objects(diagnosis);
    const Object *driver = object_named(objects, "libcuda.so");
    if (driver) {
        Loader *loader = process_loader(diagnosis);
        facts.driver = libcuda_find(loader, NULL, driver->path).used;
        facts.faulty = libcuda_faulty_compiler(loader, &facts.driver, loader->loaded.items[driver - objects.items]);
    }
    return facts;
}

static void add_kernels(Arena *arena, const Culprit *culprit, DriverAnswer *answer) {
    answer->kernels = culprit->loaded->kernels;
    if (culprit->loaded->address) {
        module_kernels(arena, &culprit->source.module, &answer->kernels);
    }
    if (!strings_contain(answer->kernels, culprit->kernel)) {
        answer->absent_kernel = culprit->kernel;
        FOR_EACH (name, answer->kernels) {
            LIST_PUSH(arena, &answer->demangled, name_cut(arena, kernel_readable(arena, *name)));
        }
    }
}

/* Where the driver's compiler refused the code or a fallback's copy, it is given that again, for its log. */
static DriverAnswer driver_answer(Diagnosis *diagnosis, const Call *call, const Culprit *culprit, GpuCodeFacts *facts) {
    Arena *arena = diagnosis->arena;
    const void *own_copy = culprit->loaded ? culprit->loaded->rescue.image : NULL;
    const void *copy = own_copy ? own_copy : repointed_refused_copy(arena, culprit->source.address);
    bool fits = fit_runs(fit_of(facts->module->images, &facts->platform));
    if (copy && !fits && call->result != cudaErrorInvalidValue) {
        facts->fallback_failed = trial_load(arena, copy, NULL, &facts->jit_log) != CUDA_SUCCESS;
    }
    DriverAnswer answer = {.result = call->result, .runs_as_a_copy = own_copy && !facts->fallback_failed};
    const void *image = call->result == cudaErrorInvalidPtx ? source_image(arena, &culprit->source) : NULL;
    if (image && (fits || answer.runs_as_a_copy) && !facts->module->damage) {
        trial_load(arena, image, NULL, &facts->jit_log);
        answer.compiler_refused = true;
    } else if (call->result == cudaErrorUnsupportedPtxVersion && fits) {
        /* A context that loads all code at once may have failed for another module. */
        image = source_image(arena, &culprit->source);
        answer.compiler_refused = image && trial_load(arena, image, NULL, NULL) == CUDA_ERROR_UNSUPPORTED_PTX_VERSION;
        answer.compiler = examine_compiler(diagnosis);
    } else if (call->result == cudaErrorJitCompilerNotFound) {
        answer.compiler = examine_compiler(diagnosis);
    } else if (call->result == cudaErrorSymbolNotFound && call->details.finds && call->details.name &&
               culprit->loaded && !culprit->source.wrapper.magic) {
        add_kernels(arena, culprit, &answer);
    }
    return answer;
}

static Encounter encounter_in(const Call *call, bool is_registered) {
    CallRole role = call->function->role;
    if (!is_registered) {
        /* Programs try names, so a missing one says nothing of the load. */
        return role == ROLE_LOOKUP && call->result != cudaErrorSymbolNotFound ? MET_IN_LOOKUP : MET_IN_CALL;
    }
    if (role == ROLE_LOAD || (call->details.finds == HANDLE_MODULE && !driver_loads_lazily())) {
        return call->outermost ? MET_AHEAD_OF_USE : MET_AHEAD_INSIDE_CALL;
    }
    return MET_IN_CALL;
}

const Finding *diagnose_gpu_code(Diagnosis *diagnosis, const Call *call) {
    Arena *arena = diagnosis->arena;
    bool is_load = call->function->role == ROLE_LOAD;
    if (!call_is_cudas(call) ||
        !(result_is_about_gpu_code(call->result) || (is_load && call->result == cudaErrorInvalidValue))) {
        return NULL;
    }
    if (call->result == cudaErrorUnsupportedPtxVersion) {
        trial_ptx_after_refusal(arena);
    }
    Platform platform = driver_platform(arena);
    Culprit culprit = platform.gpu.sm ? culprit_of(diagnosis, call, &platform) : (Culprit){0};
    const CodeSource *source = &culprit.source;
    if (!culprit.found) {
        return NULL;
    }
    if (source->error) {
        return rule_unreadable_module(arena, source->path, source->error, path_resolve(arena, "."));
    }
    const Object *owner = source->wrapper.magic ? gpu_code_owner(diagnosis, source) : NULL;
    GpuCodeFacts facts = facts_on(diagnosis, source, &platform);
    facts.kernel = kernel_readable(arena, culprit.kernel);
    facts.met = encounter_in(call, owner);
    if (owner && !fit_runs(module_fit(&source->module, &platform))) {
        facts.file = gpu_code_coverage(diagnosis, owner, &platform, file_is_nvidias(owner->path));
    }
    DriverAnswer answer = driver_answer(diagnosis, call, &culprit, &facts);
    return rule_refused_code(arena, &facts, &answer);
}
