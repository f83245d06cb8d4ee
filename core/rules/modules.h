/* Findings about a module that is no usable GPU code, or lacks the kernel asked for. */
#pragma once

#include "core/rules/gpu_code.h"

/* `error` is the errno of opening it. */
Finding *rule_unreadable_module(Arena *arena, const char *path, int error, const char *working_directory);

/* NULL for sound GPU code. */
Finding *rule_bad_module(Arena *arena, const GpuCodeFacts *facts);

/* For a module that fits the GPU and that the driver still calls invalid. NULL if nothing wrong can be seen in it. */
Finding *rule_invalid_image(Arena *arena, const GpuCodeFacts *facts);

/* `kernels` are the module's mangled names and `demangled` the same, readable. `path` may be NULL. */
Finding *rule_kernel_not_found(Arena *arena, const char *path, const char *wanted, StringList kernels,
                               StringList demangled);
