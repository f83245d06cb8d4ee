/* Findings about GPU code that does not fit the GPU or the driver. */
#pragma once

#include "core/report/finding.h"
#include "core/rules/fit.h"

/* One module that will not run, and where it is. */
typedef struct {
    const char *path;     /* the file that owns it; NULL for code made in memory */
    const Module *module; /* the one behind the failure */
    Platform platform;
    size_t file_modules;    /* how many with kernels the file has; 0 if they were not counted */
    size_t file_uncovered;  /* how many of those will not run */
    StringList needed;      /* the sonames that the file needs, which tell its framework */
    Version toolkit;        /* that built it, for a module of which only the headers were read */
    const char *kernel;     /* demangled; may be NULL */
    StringList jit_log;     /* why the driver's compiler refused the PTX, or a fallback's copy of it */
    bool fallback_off;      /* the shim ran with CUDAWHY_FALLBACK=off */
    bool fallback_failed;   /* the shim tried a rewritten copy, in vain */
    bool without_shim;      /* nothing ran: a fallback is something to suggest */
    bool stops_the_context; /* a stripped fatbin under a runtime that cannot make a context with it */
} GpuCodeFacts;

/* no-kernel-image, ptx-too-new, jit-unavailable or driver-too-old, as an error. NULL if the module runs. */
Finding *rule_gpu_code(Arena *arena, const GpuCodeFacts *facts);

/* "machine code for sm_35 and sm_70, and no PTX". */
const char *images_text(Arena *arena, ImageList images);

/* "libfoo.so", "part of libfoo.so" or "a module loaded from memory". */
const char *gpu_code_subject(Arena *arena, const GpuCodeFacts *facts);

/* Adds the file, the kernel and what the module contains. */
void gpu_code_describe(Finding *finding, const GpuCodeFacts *facts);
