/* Where GPU code is to run: a GPU, its driver, and the variables that steer the driver's compiler. */
#pragma once

#include "core/facts/code_file.h"
#include "core/facts/host.h"
#include "core/knowledge/gpus.h"

typedef struct {
    Gpu gpu;
    Version driver;           /* its CUDA level, such as 13.0; may be unknown */
    Version ptx;              /* the newest that the driver reads; if unknown, it is taken to read any */
    const char *jit_disabled; /* the setting that forbids PTX, such as "CUDA_DISABLE_PTX_JIT=1", or NULL */
    const char *jit_forced;   /* the setting that forbids machine code, or NULL */
} Platform;

typedef LIST_OF(Platform) PlatformList;

Platform platform_of(Gpu gpu, Version driver);

/* Sets `jit_disabled` and `jit_forced` from the host's variables. Its arena owns the strings. */
void platform_read_jit_settings(const Host *host, Platform *platform);

/* By the value of CUDA_MODULE_LOADING, which may be NULL. */
Loading loading_named(const char *value);
