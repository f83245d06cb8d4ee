/* The result codes of NVIDIA's libraries. The runtime's are those of 10.1 and later; before that they differed. */
#pragma once

#include "core/base/list.h"

#include <stdint.h>

typedef enum {
    API_RUNTIME,
    API_DRIVER,
    API_CUDNN,
    API_CUBLAS,
    API_NVRTC,
    API_NCCL,
    API_CUFFT,
    API_CUSOLVER,
    API_CUSPARSE,
    API_NVJITLINK,
    API_COUNT
} Api;

/* The runtime and the driver share their result codes; each library has its own. */
static inline bool api_is_cudas(Api api) {
    return api == API_RUNTIME || api == API_DRIVER;
}

/* Equal for results that mean the same. */
static inline uint64_t status_key(Api api, int result) {
    return (uint64_t)(api_is_cudas(api) ? API_RUNTIME : api) << 32 | (uint32_t)result;
}

/* Its strings are static. */
typedef struct {
    Api api;
    int number;
    const char *name; /* "cudaErrorNoDevice" */
    const char *text; /* "no CUDA-capable device is detected"; NULL where the library prints the name */
} Status;

typedef LIST_OF(Status) StatusList;

/* What the library's own error-string function says of this result, or its name; NULL if unknown.
 * cuDNN's two numberings do not overlap. The text is static. */
const char *status_meaning(Api api, int result);

/* Whether the library gives this when it cannot load a file that it needs. */
bool status_means_missing_file(Api api, int result);

enum {
    NCCL_IN_PROGRESS = 7 /* no failure: the work goes on in the background */
};

/* What a library's result says of the cause. */
typedef enum {
    BLAMES_NOTHING,
    BLAMES_ARGUMENTS,
    BLAMES_SUPPORT, /* the arguments are allowed, but the library has no code for them */
    BLAMES_MEMORY
} StatusBlame;

StatusBlame status_blame(Api api, int result);

/* Every known failure, by API and then by number. */
StatusList statuses_known(Arena *arena);

/* "CUDA runtime", "cuDNN". */
const char *api_name(Api api);
