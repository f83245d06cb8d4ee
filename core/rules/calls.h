/* Findings about a mistake in a call or a setting, and about a failure whose cause is unknown. */
#pragma once

#include "core/facts/user_line.h"
#include "core/report/settings.h"

typedef struct {
    int ordinal;
    int visible_count;
    const char *visible_devices; /* CUDA_VISIBLE_DEVICES, or NULL */
    bool under_slurm;
} OrdinalFacts;

/* NULL if the ordinal is that of a visible GPU. */
Finding *rule_bad_ordinal(Arena *arena, const OrdinalFacts *facts);

Finding *rule_fork_after_init(Arena *arena, int parent_pid, bool in_python);
Finding *rule_no_context(Arena *arena, const char *function, bool another_thread_has_one);

typedef struct {
    FailedCall reader;    /* cudaGetLastError or its like */
    const char *function; /* that had failed */
    UserLine line;
    const char *reason; /* may be NULL */
} LeftoverFacts;

Finding *rule_leftover_error(Arena *arena, const LeftoverFacts *facts);

/* `words` are the driver's or the library's own, or NULL. */
Finding *rule_unexplained(Arena *arena, FailedCall call, const char *words) __attribute__((returns_nonnull));

Finding *rule_bad_setting(Arena *arena, const BadSetting *setting);
