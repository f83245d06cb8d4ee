/* The NVIDIA_REQUIRE_* variables of an image, as NVIDIA's container toolkit tests them before it starts a container. */
#pragma once

#include "core/base/text.h"
#include "core/knowledge/gpus.h"

typedef struct {
    Gpu gpu;         /* may be zeroed */
    Version cuda;    /* the driver's level */
    Version release; /* the driver's own version, of which only the branch may be known */
} RequiredOf;

typedef enum {
    REQUIREMENT_MALFORMED,
    REQUIREMENT_UNMET,
    REQUIREMENT_MAY_BE_MET, /* it depends on something that is not known */
    REQUIREMENT_MET
} RequirementResult;

/* `value` is such as "cuda>=12.4 brand=tesla,driver>=470,driver<471": a space means "or", and a comma "and". */
RequirementResult requirement_test(Arena *arena, const char *value, RequiredOf host);

/* The CUDA level that the first alternative asks for, and the driver branches that the others admit for this GPU. */
Version requirement_least_cuda(Arena *arena, const char *value);
StringList requirement_branches(Arena *arena, const char *value, Gpu gpu);
