#include "shim/fallback/repointed.h"

#include "core/rules/jit.h"
#include "shim/cuda/driver.h"
#include "shim/cuda/trial.h"
#include "shim/diagnose/failure.h"
#include "shim/process/memory.h"

#include <stdatomic.h>
#include <stdlib.h>

typedef enum {
    IN_PLACE,
    REFUSED,
    UNLOADED
} State;

/* The list only grows, so it needs no lock. What is large is in the arena, and goes when the file does. */
typedef struct Repointed {
    struct Repointed *next;
    Wrapper *wrapper;
    Wrapper original;
    Wrapper changed;
    Arena arena;
    Rescue rescue;
    StringList kernels; /* only if retargeted */
    _Atomic State state;
    atomic_int tried_on_sm;
} Repointed;

static Repointed *_Atomic all;

#define FOR_EACH_REPOINTED(item) for (Repointed * (item) = all; item; (item) = (item)->next)

static void write_wrapper(const Object *object, Wrapper *wrapper, Wrapper contents) {
    uintptr_t words[sizeof contents / sizeof(uintptr_t)];
    memcpy(words, &contents, sizeof words);
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        object_write(object, (uintptr_t *)wrapper + i, words[i]);
    }
}

/* Takes over the draft's arena. */
static void put_in_place(const Object *object, const Source *source, Repointed *draft) {
    Repointed *repointed = malloc(sizeof *repointed);
    if (!repointed) {
        return;
    }
    memcpy(repointed, draft, sizeof *draft);
    draft->arena = (Arena){0};
    repointed->wrapper = (Wrapper *)source->address;
    repointed->original = source->wrapper;
    repointed->next = all;
    while (!atomic_compare_exchange_weak(&all, &repointed->next, repointed)) {
    }
    write_wrapper(object, repointed->wrapper, repointed->changed);
}

void repointed_set_aside(const Object *object, const Source *source) {
    /* As a plain wrapper it is only machine code for other GPUs, which does no harm until it is launched. */
    Wrapper plain = {WRAPPER_MAGIC, WRAPPER_PLAIN, source->wrapper.container, NULL};
    put_in_place(object, source, &(Repointed){.changed = plain, .rescue.steps = RESCUE_SET_ASIDE});
}

static void release_draft(void *draft) {
    arena_release(&((Repointed *)draft)->arena);
}

static void keep_kernel_names(Arena *scratch, Repointed *draft, const Source *source) {
    StringList names = {0};
    module_kernels(scratch, &source->module, &names);
    FOR_EACH (name, names) {
        LIST_PUSH(&draft->arena, &draft->kernels, text_copy(&draft->arena, *name));
    }
}

void repointed_rescue(Arena *scratch, const Object *object, const Source *source, PlatformList platforms) {
    Arena *work = arena_child(scratch);
    Repointed *draft = arena_defer(work, sizeof *draft, release_draft);
    draft->arena.out_of_memory = work->out_of_memory;
    draft->rescue = rescue_make(work, &draft->arena, source, platforms);
    if (draft->rescue.image) {
        draft->changed = *(const Wrapper *)draft->rescue.image;
        if (draft->rescue.retarget_count) {
            keep_kernel_names(work, draft, source);
        }
        put_in_place(object, source, draft);
    }
    arena_release(work);
}

static bool holds(const Wrapper *wrapper, const Wrapper *contents) {
    Wrapper now;
    return memory_read(wrapper, &now, sizeof now) && now.version == contents->version &&
           now.container == contents->container && now.parts == contents->parts;
}

static bool put_back(const Object *object, void *context) {
    Repointed *repointed = context;
    if (object_segment_at(object, repointed->wrapper) && holds(repointed->wrapper, &repointed->changed)) {
        write_wrapper(object, repointed->wrapper, repointed->original);
        repointed->state = REFUSED;
    }
    return true;
}

static void try_copy(Diagnosis *diagnosis, Repointed *repointed, const Platform *platform) {
    Arena *arena = diagnosis->arena;
    Source source = source_in_memory(arena, &repointed->original);
    source.address = repointed->wrapper;
    if (fit_runs(source_fit(&source, platform))) {
        return;
    }
    const void *copy = repointed->rescue.image;
    if (copy && result_is_about_gpu_code((int)trial_load(arena, copy, NULL, NULL))) {
        objects_visit(put_back, repointed);
    } else {
        rescue_announce(diagnosis, &source, repointed->rescue.steps);
    }
}

void repointed_try_copies(Diagnosis *diagnosis) {
    Platform platform = driver_platform(diagnosis->arena);
    FOR_EACH_REPOINTED(repointed) {
        if (repointed->state == IN_PLACE && holds(repointed->wrapper, &repointed->changed) &&
            atomic_exchange(&repointed->tried_on_sm, platform.gpu.sm) != platform.gpu.sm) {
            try_copy(diagnosis, repointed, &platform);
        }
    }
}

/* It runs as a visit, which keeps it apart from the changing of a wrapper and from readers of kernel names. */
static bool free_unloaded(const Object *unused, void *no_context) {
    (void)unused;
    (void)no_context;
    FOR_EACH_REPOINTED(repointed) {
        const Wrapper *expected = repointed->state == REFUSED ? &repointed->original : &repointed->changed;
        if (repointed->state != UNLOADED && !holds(repointed->wrapper, expected)) {
            repointed->state = UNLOADED;
            arena_release(&repointed->arena);
        }
    }
    return false;
}

void repointed_free_unloaded(void) {
    objects_visit(free_unloaded, NULL);
}

const void *repointed_refused_copy(const void *wrapper) {
    FOR_EACH_REPOINTED(repointed) {
        if (repointed->wrapper == wrapper && repointed->state == REFUSED) {
            return repointed->rescue.image;
        }
    }
    return NULL;
}

typedef struct {
    const char *kernel;
    int sm;
    int target;
} Search;

static bool search_kernels(const Object *unused, void *context) {
    (void)unused;
    Search *search = context;
    FOR_EACH_REPOINTED(repointed) {
        if (repointed->state == IN_PLACE && strings_contain(repointed->kernels, search->kernel)) {
            search->target = rescue_original_target(&repointed->rescue, search->sm);
        }
    }
    return false;
}

int repointed_original_target(const char *kernel, int sm) {
    Search search = {kernel, sm, 0};
    objects_visit(search_kernels, &search);
    return search.target;
}
