/* Which image of a module the driver takes for a GPU, and why none if none. */
#pragma once

#include "core/facts/platform.h"
#include "core/formats/module.h"

/* Best first. */
typedef enum {
    FIT_NATIVE,
    FIT_JIT,
    FIT_PTX_TOO_NEW,
    FIT_COMPRESSION_TOO_NEW,
    FIT_JIT_DISABLED,
    FIT_JIT_FORCED, /* machine code fits, but only PTX is allowed */
    FIT_NONE,
} FitKind;

typedef struct {
    FitKind kind;
    const Image *image; /* the one that the driver picks, in the list judged; NULL if it picks none */
} Fit;

/* With any driver, and with one of that CUDA level. They differ for Orin. */
bool image_runs_on(const Image *image, int sm);
bool image_runs_with(const Image *image, int sm, Version driver);

Fit fit_of(ImageList images, const Platform *platform);

/* The module on which it depends whether this one runs: itself or, if it does not fit, the worst of its parts. */
const Module *module_deciding(const Module *module, const Platform *platform);
Fit module_fit(const Module *module, const Platform *platform);

/* How much PTX the driver is given to compile. */
uint64_t module_ptx_bytes(const Module *module, const Platform *platform);

static inline bool fit_runs(Fit fit) {
    return fit.kind == FIT_NATIVE || fit.kind == FIT_JIT;
}

/* Whether there is code that is labelled for the GPU, and that the driver then refuses. */
static inline bool fit_is_refused(Fit fit) {
    return fit.image && !fit_runs(fit);
}

/* Whether a rewritten copy may run: what CUDAWHY_FALLBACK=auto tries. */
static inline bool fit_has_fallback(Fit fit) {
    return fit.kind == FIT_PTX_TOO_NEW || fit.kind == FIT_COMPRESSION_TOO_NEW;
}

/* The PTX for a newer GPU that CUDAWHY_FALLBACK=retarget would try, or NULL. */
const Image *fit_retargetable(ImageList images, const Platform *platform);

bool platform_reads_ptx(const Platform *platform, Version ptx);
