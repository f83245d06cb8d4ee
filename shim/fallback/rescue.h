/* A changed copy of GPU code that the driver would refuse. */
#pragma once

#include "shim/cuda/source.h"
#include "shim/diagnose/diagnosis.h"

typedef struct {
    const void *image;   /* in the original's form: a wrapper, a container or PTX. NULL if there is no copy */
    unsigned steps;      /* a set of RescueStep */
    int original_target; /* of retargeted PTX, which CUB must still be told */
} Rescue;

typedef LIST_OF(Platform) PlatformList;

PlatformList rescue_platforms(Arena *arena, GpuList gpus);

/* Obeys CUDAWHY_FALLBACK, and calls no CUDA function. The copy serves all the platforms, and belongs to `keeper`.
 * It may point into the original. */
Rescue rescue_make(Arena *scratch, Arena *keeper, const Source *source, PlatformList platforms);

/* Warns that the copy is in use, unless the active GPU would have run the original. */
void rescue_announce(Diagnosis *diagnosis, const Source *source, unsigned steps);

/* Whether anything was retargeted in this process. */
bool rescue_has_retargeted(void);
