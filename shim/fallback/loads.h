/* The life of GPU code whose load can be seen: remembering it, giving the driver a copy, and watching its JIT. */
#pragma once

#include "shim/record/call.h"
#include "shim/record/handles.h"

#include <cuda.h>

/* One call that loads a module or a library. */
typedef struct {
    const void *image;
    const char *path;
    const void *caller;
    bool is_library;
    Loaded *loaded; /* from here on, set by load_begin. NULL if there is nothing to remember */
    uint64_t began;
    int refusal; /* the result for the original, once a copy is wanted */
    CUmodule module_of_copy;
} Load;

Load load_begin(Load load);

/* The handle is NULL for a part of a link. */
void load_succeeded(Load *load, const void *handle);
void load_end(Load *load);

/* The copy to load in the original's place, or NULL. */
const void *load_copy(const Load *load);
void load_copy_refused(Load *load);

/* After the driver refused the original's PTX as too new: makes the copy. NULL if there is none. */
const void *load_make_copy(Load *load);

/* After the driver refused a module with `result`: makes a copy and loads it. NULL if that fails. */
CUmodule load_module_copy(Load *load, int result);

/* Before a look-up in a module or library, which returns the time, and after one that worked. */
uint64_t load_lookup_begins(const void *handle);
void load_looked_up(Details details, uint64_t began);

/* Where the driver's compiler refused a copy, the result that the original would have had; else the call's own. */
int load_original_result(const Call *call);

/* The PTX target to report for this kernel, of which the driver says `reported`. A NULL device is the active one. */
int load_original_target(const void *kernel, const CUdevice *device, int reported);
