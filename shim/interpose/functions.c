#include "shim/interpose/functions.h"

#include "core/base/text.h"
#include "shim/process/memo.h"

enum {
    MOST_GENERAL = 4096,
    NAME_SIZE = 72
};

typedef struct {
    Function function;
    char name[NAME_SIZE];
} GeneralFunction;

static GeneralFunction generals[MOST_GENERAL];
static unsigned general_count;
static Memo generals_by_name;

/* A race costs one spare entry. */
static const Function *general_function(const char *name, size_t length, const char *wanted_by) {
    const CallFamily *family = call_family(name);
    /* NVIDIA's libraries call private functions of each other, and open plug-ins. */
    if (!family || length >= NAME_SIZE || (!api_is_cudas(family->api) && file_is_a_watched_library(wanted_by))) {
        return NULL;
    }
    uint64_t key = hash_add(0, name, length);
    Remembered known;
    if (memo_get(&generals_by_name, key, &known)) {
        __atomic_thread_fence(__ATOMIC_ACQUIRE);
        return &generals[known.first].function;
    }
    unsigned index = __atomic_fetch_add(&general_count, 1, __ATOMIC_RELAXED);
    if (index >= MOST_GENERAL) {
        return NULL;
    }
    GeneralFunction *added = &generals[index];
    added->function = (Function){memcpy(added->name, name, length), (void *)general_hook, .api = family->api};
    __atomic_thread_fence(__ATOMIC_RELEASE);
    memo_put(&generals_by_name, key, (Remembered){index, 0});
    return &added->function;
}

bool name_is_per_thread(const char *name) {
    return text_ends_with(name, "_ptsz") || text_ends_with(name, "_ptds");
}

const Function *function_exported_as(const char *name, const char *wanted_by) {
    if (!name_may_be_cudas(name)) {
        return NULL;
    }
    size_t length = strlen(name) - (name_is_per_thread(name) ? strlen("_ptsz") : 0);
    for (size_t i = 0; i < wrapped_function_count; i++) {
        if (strncmp(wrapped_functions[i].name, name, length) == 0 && wrapped_functions[i].name[length] == '\0') {
            return &wrapped_functions[i];
        }
    }
    return general_function(name, length, wanted_by);
}

const Function *function_of_version(const char *name, int cuda_version) {
    size_t length = strlen(name);
    const Function *newest = NULL;
    for (size_t i = 0; i < wrapped_function_count; i++) {
        const Function *function = &wrapped_functions[i];
        if (function->api != API_DRIVER || function->since > cuda_version ||
            strncmp(function->name, name, length) != 0) {
            continue;
        }
        const char *rest = function->name + length;
        if ((!*rest || text_starts_with(rest, "_v")) && (!newest || function->since > newest->since)) {
            newest = function;
        }
    }
    return newest ? newest : general_function(name, length, "");
}
