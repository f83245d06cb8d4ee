#include "shim/fallback/loads.h"

#include "core/base/clock.h"
#include "core/report/settings.h"
#include "core/rules/refused_code.h"
#include "shim/fallback/old_runtimes.h"
#include "shim/fallback/rescue.h"
#include "shim/gather/slow_jit.h"
#include "shim/process/ask_driver.h"
#include "shim/process/pointers.h"
#include "shim/process/trial_load.h"
#include "shim/record/waits.h"

#include <errno.h>

/* Larger code is not unpacked just to learn its kernels' names. */
enum {
    LARGEST_TO_NAME = 16 << 20
};

/* Until then no look-up has anything to announce. */
static atomic_bool some_library_is_compiled;

static CodeSource source_of(Arena *arena, const Load *load) {
    return load->path ? source_in_file(arena, load->path) : source_in_memory(arena, load->image);
}

static Arena *arena_of_load(Diagnosis *diagnosis, Loaded *loaded) {
    loaded->arena.out_of_memory = diagnosis->arena->out_of_memory;
    return &loaded->arena;
}

static void keep(Diagnosis *diagnosis, Loaded *loaded, const CodeSource *source, bool may_fail_later) {
    Arena *arena = arena_of_load(diagnosis, loaded);
    StringList kernels = {0};
    loaded->kept = may_fail_later ? source_copy(arena, source) : source_outline(arena, source);
    /* The program's buffer may come to lie inside a file that is loaded later. */
    loaded->kept.address = NULL;
    loaded->kept.wrapper = (Wrapper){0};
    if (source->module.images.count && source->module.images.items[0].size <= LARGEST_TO_NAME) {
        module_kernels(diagnosis->arena, &source->module, &kernels);
    }
    loaded->kernels = text_copy_all(arena, kernels);
}

static void announce_slow_jit(Diagnosis *diagnosis, Loaded *loaded, const CodeSource *source,
                              const Platform *platform) {
    CodeSource given = loaded->rescue.image ? source_in_memory(diagnosis->arena, loaded->rescue.image) : *source;
    loaded->ptx_bytes = module_ptx_bytes(&given.module, platform);
    slow_jit_before(diagnosis, source, loaded->ptx_bytes);
    if (loaded->ptx_bytes) {
        waits_note_compiling();
    }
}

static void prepare(Diagnosis *diagnosis, void *context) {
    Load *load = context;
    Arena *arena = diagnosis->arena;
    Loaded *loaded = load->loaded;
    CodeSource source = source_of(arena, load);
    if (load->is_library && settings.fallback != FALLBACK_OFF) {
        trial_ptx_before_load(arena, &source.module);
    }
    Platform platform = driver_platform(arena);
    PlatformList platforms = load->is_library ? rescue_platforms(arena, driver_gpus()) : (PlatformList){0};
    if (!loaded->address) {
        bool may_fail_later = false;
        FOR_EACH (each, platforms) {
            may_fail_later |= source.module.damage || module_fit(&source.module, each).kind != FIT_NATIVE;
        }
        keep(diagnosis, loaded, &source, may_fail_later);
    }
    loaded->rescue = rescue_make(arena, arena_of_load(diagnosis, loaded), &source, platforms);
    announce_slow_jit(diagnosis, loaded, &source, &platform);
    if (load->is_library && (loaded->ptx_bytes || loaded->rescue.image)) {
        some_library_is_compiled = true;
    }
}

Load load_begin(Load load) {
    int saved_errno = errno;
    Place place = load.path ? PLACE_ELSEWHERE : memory_place(load.image);
    /* NVIDIA's libraries try code that may not fit, and choose by the outcome. It must stay as they expect. */
    bool is_nvidias =
        place == PLACE_NVIDIAS_FILE || (place == PLACE_ELSEWHERE && memory_place(load.caller) == PLACE_NVIDIAS_FILE);
    if ((load.path || load.image) && (place != PLACE_ELSEWHERE || !is_nvidias)) {
        load.loaded = loaded_new();
    }
    if (load.loaded) {
        load.loaded->address = place == PLACE_ELSEWHERE ? NULL : load.image;
    }
    if (load.loaded && !is_nvidias) {
        diagnosis_run(prepare, &load);
    }
    load.began = clock_milliseconds();
    errno = saved_errno;
    return load;
}

const void *load_copy(const Load *load) {
    return load->loaded ? load->loaded->rescue.image : NULL;
}

void load_copy_refused(Load *load) {
    if (load_copy(load)) {
        load->loaded->rescue_refused = true;
    }
}

static void make_copy(Diagnosis *diagnosis, void *context) {
    const Load *load = context;
    Arena *arena = diagnosis->arena;
    Loaded *loaded = load->loaded;
    CodeSource source = source_of(arena, load);
    if (load->refusal == CUDA_ERROR_UNSUPPORTED_PTX_VERSION) {
        trial_ptx_after_refusal(arena);
    }
    Platform platform = driver_platform(arena);
    loaded->rescue = rescue_make(arena, arena_of_load(diagnosis, loaded), &source, (PlatformList){&platform, 1, 1});
    if (loaded->rescue.image) {
        announce_slow_jit(diagnosis, loaded, &source, &platform);
    }
}

static void try_copy(Diagnosis *diagnosis, void *context) {
    Load *load = context;
    make_copy(diagnosis, load);
    if (load_copy(load) && trial_load(diagnosis->arena, load_copy(load), &load->module_of_copy, NULL) != CUDA_SUCCESS) {
        load_copy_refused(load);
    }
}

static bool may_be_copied(const Load *load) {
    return load->loaded && memory_place(load->image) != PLACE_NVIDIAS_FILE;
}

const void *load_make_copy(Load *load) {
    load->refusal = CUDA_ERROR_UNSUPPORTED_PTX_VERSION;
    if (may_be_copied(load)) {
        diagnosis_run(make_copy, load);
    }
    return load_copy(load);
}

CUmodule load_module_copy(Load *load, int result) {
    load->refusal = result;
    if (result_is_about_gpu_code(result) && may_be_copied(load)) {
        diagnosis_run(try_copy, load);
    }
    return load->module_of_copy;
}

static void announce(Diagnosis *diagnosis, Loaded *loaded, uint64_t milliseconds, bool in_use) {
    int sm = driver_platform(diagnosis->arena).gpu.sm;
    bool first_use = in_use && atomic_exchange(&loaded->used_on_sm, sm) != sm;
    bool rescued = first_use && loaded->rescue.image && !loaded->rescue_refused;
    if (!rescued && !(milliseconds && loaded->ptx_bytes)) {
        return;
    }
    CodeSource source = loaded_source(diagnosis, loaded, AS_OUTLINE);
    if (source.is_gone) {
        return;
    }
    if (rescued) {
        rescue_announce(diagnosis, &source, loaded->rescue.steps);
    }
    slow_jit_after(diagnosis, &source, loaded->ptx_bytes, milliseconds);
}

static void announce_load(Diagnosis *diagnosis, void *context) {
    const Load *load = context;
    announce(diagnosis, load->loaded, clock_milliseconds() - load->began, !load->is_library);
}

void load_succeeded(Load *load, const void *handle) {
    int saved_errno = errno;
    if (load->loaded) {
        if (load->loaded->rescue.image || load->loaded->ptx_bytes) {
            diagnosis_run(announce_load, load);
        }
        if (handle) {
            handles_add_loaded(handle, load->loaded);
        }
    }
    errno = saved_errno;
}

void load_end(Load *load) {
    loaded_release(load->loaded);
}

typedef struct {
    const void *handle;
    uint64_t milliseconds;
} Use;

static void announce_use(Diagnosis *diagnosis, void *context) {
    const Use *use = context;
    Loaded *loaded = handles_find(diagnosis->arena, use->handle).loaded;
    if (loaded && (loaded->rescue.image || loaded->ptx_bytes)) {
        announce(diagnosis, loaded, use->milliseconds, true);
    }
}

static void note_if_compiled(Diagnosis *diagnosis, void *handle) {
    const Loaded *loaded = handles_find(diagnosis->arena, handle).loaded;
    if (loaded && loaded->ptx_bytes) {
        waits_note_compiling();
    }
}

uint64_t load_lookup_begins(const void *handle) {
    if (some_library_is_compiled) {
        diagnosis_run(note_if_compiled, (void *)handle);
    }
    return clock_milliseconds();
}

void load_looked_up(Details details, uint64_t began) {
    int saved_errno = errno;
    if (details.finds) {
        handles_add_found(*details.found, details.finds, details.module, details.name);
    }
    if (some_library_is_compiled) {
        diagnosis_run(announce_use, &(Use){details.module, clock_milliseconds() - began});
    }
    old_runtimes_context_ready(NULL);
    errno = saved_errno;
}

typedef struct {
    const void *handle;
    int value;
    const CUdevice *device; /* NULL for the active one */
} Question;

static void find_original_result(Diagnosis *diagnosis, void *context) {
    Question *question = context;
    const Loaded *loaded = handles_find(diagnosis->arena, question->handle).loaded;
    if (!loaded || !loaded->rescue.image || loaded->rescue_refused) {
        return;
    }
    CodeSource source = loaded_source(diagnosis, loaded, AS_OUTLINE);
    Platform platform = driver_platform(diagnosis->arena);
    FitKind fit = module_fit(&source.module, &platform).kind;
    if (fit == FIT_PTX_TOO_NEW) {
        question->value = CUDA_ERROR_UNSUPPORTED_PTX_VERSION;
    } else if (fit == FIT_COMPRESSION_TOO_NEW) {
        question->value = CUDA_ERROR_INVALID_IMAGE;
    } else if (fit == FIT_NONE && source.module.format == MODULE_FATBIN) {
        /* A link with nothing for the GPU loads, and is empty. */
        question->value = source.module.parts.count ? CUDA_ERROR_NOT_FOUND : CUDA_ERROR_NO_BINARY_FOR_GPU;
    }
}

int load_original_result(const Call *call) {
    Question question = {call->details.module ? call->details.module : call->details.kernel, call->result, NULL};
    if (call->result == CUDA_ERROR_INVALID_PTX && call->function->api == API_DRIVER && some_library_is_compiled) {
        diagnosis_run(find_original_result, &question);
    }
    return question.value;
}

static void find_original_target(Diagnosis *diagnosis, void *context) {
    Question *question = context;
    Handle kernel = handles_find(diagnosis->arena, question->handle);
    GpuList gpus = driver_gpus();
    size_t ordinal = (size_t)(question->device ? *question->device : driver_active_device());
    int sm = ordinal < gpus.count ? gpus.items[ordinal].sm : 0;
    int target = 0;
    if (kernel.loaded && !kernel.loaded->rescue_refused) {
        target = rescue_original_target(&kernel.loaded->rescue, sm);
    } else if (!kernel.loaded && kernel.name) {
        target = repointed_original_target(kernel.name, sm);
    }
    question->value = target ? target : question->value;
}

int load_original_target(const void *kernel, const CUdevice *device, int reported) {
    Question question = {kernel, reported, device};
    if (rescue_has_retargeted) {
        diagnosis_run(find_original_target, &question);
    }
    return question.value;
}
