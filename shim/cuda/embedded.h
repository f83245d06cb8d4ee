/* The GPU code that nvcc embedded in a loaded file. Unless the caller is running that file's code, it may be unloaded
 * meanwhile: use object_inspect. */
#pragma once

#include "shim/cuda/source.h"
#include "shim/process/objects.h"

/* The wrappers that the file gives to its runtime. */
SourceList embedded_sources(Arena *arena, const Object *object);

/* How a file's code suits one GPU. Fatbins without kernels count neither for nor against. */
typedef struct {
    size_t with_kernels;
    SourceList uncovered;
    SourceList compiled; /* those that run from their PTX */
    uint64_t ptx_bytes;  /* of those */
} Cover;

/* Safe against unloading. */
Cover embedded_cover(Arena *arena, const Object *object, const Platform *platform);

/* Whether any fatbin in the file's data runs on the GPU. cuFFT keeps nearly all of its code there. */
bool embedded_data_covers(Arena *arena, const Object *object, const Platform *platform);
