/* Findings about GPU code that does not fit the GPU or the driver. */
#pragma once

#include "core/facts/constraints.h"
#include "core/facts/owner.h"
#include "core/report/finding.h"
#include "core/rules/coverage.h"

/* How the code came to be judged. */
typedef enum {
    MET_IN_CALL,           /* a call that needed it failed */
    MET_IN_LOOKUP,         /* a library's load succeeds whatever it is given, so the first look-up fails in its place */
    MET_AHEAD_OF_USE,      /* a runtime, which passes over what does not fit, loaded it in a call of its own */
    MET_AHEAD_INSIDE_CALL, /* the same, on the way to something else that the program asked for */
    MET_UNSEEN,            /* a static runtime that shows no failures is about to load it */
    MET_PASSED_OVER,       /* its package will not even try it on this GPU */
    MET_BY_READING         /* nothing ran */
} Encounter;

/* One module that may not run, and where it is. */
typedef struct {
    Encounter met;
    const char *path;     /* the file that owns it; NULL for code made in memory */
    const Module *module; /* the one behind the failure */
    ImageList linked;     /* of the whole fatbin, if `module` may be only a part of its device link */
    Platform platform;
    PlatformList others;    /* all of the machine's or the fleet's, which a fix must serve too; may be empty */
    Owner owner;            /* of the file; may be zeroed */
    Coverage file;          /* of all the code in that file, if it was counted */
    StringList needed;      /* the sonames that the file needs, which tell its package */
    Version toolkit;        /* that built it, for a module of which only the headers were read */
    const char *kernel;     /* demangled; may be NULL */
    StringList jit_log;     /* why the driver's compiler refused the PTX, or a fallback's copy of it */
    bool is_in_loaded_file; /* `path` is a library or the program, not a module file that it names */
    bool fallback_off;      /* the shim ran with CUDAWHY_FALLBACK=off */
    bool fallback_failed;   /* the shim tried a rewritten copy, in vain */
    bool stops_the_context; /* this module keeps the rest from running */
} GpuCodeFacts;

/* no-kernel-image, ptx-too-new, jit-unavailable or driver-too-old, as an error. NULL if the module runs. */
Finding *rule_gpu_code(Arena *arena, const GpuCodeFacts *facts);

/* "train/sm_75", for finding_new. `variant` goes in front, and may be NULL. */
const char *gpu_code_cause(Arena *arena, const GpuCodeFacts *facts, const char *variant);

/* "machine code for sm_35 and sm_70, and no PTX". The machine code is that of `linked`, unless that is empty. */
const char *images_text(Arena *arena, ImageList images, ImageList linked);

/* "libfoo.so", "part of libfoo.so" or "a module loaded from memory". */
const char *gpu_code_subject(Arena *arena, const GpuCodeFacts *facts);

/* Adds the file, the kernel and what the module contains. */
void gpu_code_describe(Finding *finding, const GpuCodeFacts *facts);
