/* The wrapped functions: those of functions.def, which have hooks of their own, and the rest of NVIDIA's, which share
 * the general hook. */
#pragma once

#include "core/knowledge/calls.h"

typedef struct {
    const char *name;
    void *hook;
    int since;
    Api api;
    CallRole role; /* with the general hook, it is set at the first call */
} Function;

/* In assembly, as it knows no signature. */
void general_hook(void);

static inline bool function_is_general(const Function *function) {
    return function->hook == (void *)general_hook;
}

/* Defined with the hooks. */
extern const Function wrapped_functions[];
extern const size_t wrapped_function_count;

/* The newest CUDA whose signatures the list was checked against. */
enum {
    NEWEST_KNOWN_CUDA = 13000
};

/* Cheap, and calls nothing: it is safe before the C library has started. */
static inline bool name_may_be_cudas(const char *name) {
    const char *stem = name[0] == '_' && name[1] == '_' ? name + 2 : name;
    return (stem[0] == 'c' && stem[1] == 'u') || (stem[0] == 'n' && (stem[1] == 'c' || stem[1] == 'v'));
}

bool name_is_per_thread(const char *name);

/* NULL if the exported name is not wrapped for the file that wants it. A general function is known only by the look of
 * its name, which may be that of another maker's variable or kernel: check that before its address can be kept. */
const Function *function_exported_as(const char *name, const char *wanted_by);

/* What cuGetProcAddress means by this name and CUDA version; NULL if that is not wrapped. */
const Function *function_of_version(const char *name, int cuda_version);
