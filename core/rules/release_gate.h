/* Findings that come from reading files before they run. */
#pragma once

#include "core/rules/gpu_code.h"

/* For a path that was required to hold GPU code. */
Finding *rule_no_gpu_code(Arena *arena, const char *path);

/* For a module that runs only by JIT, where machine code was required. */
Finding *rule_machine_code_required(Arena *arena, const GpuCodeFacts *facts);

/* For a file built with `toolkit`, whose runtime or machine code the platform's driver is too old for. */
Finding *rule_toolkit_too_new(Arena *arena, const char *path, Version toolkit, const Platform *platform);
