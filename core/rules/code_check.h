/* The findings of `cudawhy check`, which reads files before they run. */
#pragma once

#include "core/rules/gpu_code.h"

typedef enum {
    REQUIRE_SOME,
    REQUIRE_FULL,
    REQUIRE_NATIVE
} Requirement;

/* Whether there is nothing to say of it. */
bool file_meets_requirement(const char *path, Verdict verdict, Requirement requirement, bool wants_details);

/* For the culprit of the coverage of a file that does not.
 * `unfit` describes each fatbin that does not fit, and is given only if all details were asked for. */
Finding *rule_checked_file(Arena *arena, const GpuCodeFacts *facts, Requirement requirement, StringList unfit);

/* `may_go_uncalled` is for bindings in a jar, which import every function and are bound lazily. */
Finding *rule_checked_driver_function(Arena *arena, const char *path, const char *function,
                                      const Constraints *constraints, bool may_go_uncalled);

/* For a path that was required to hold GPU code. */
Finding *rule_no_gpu_code(Arena *arena, const char *path);

/* For a file built with `toolkit`, whose runtime or machine code the platform's driver is too old for. */
Finding *rule_toolkit_too_new(Arena *arena, const char *path, const Owner *owner, Version toolkit,
                              const Platform *platform, PlatformList others);

/* For a file or image for x86-64, and a GPU that comes only with an Arm processor. */
Finding *rule_gpu_needs_arm(Arena *arena, const char *path, Gpu gpu);

/* Makes an error a warning, for a file that its package can do without. Returns the finding. */
Finding *as_optional_part(Finding *finding);

/* For a finding that concerns only some GPUs of a fleet. */
void name_concerned_gpus(Finding *finding, StringList gpus);
