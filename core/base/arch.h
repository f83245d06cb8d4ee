/* GPU architectures, as compilers name them. */
#pragma once

#include "core/base/arena.h"

#include <stdbool.h>

typedef struct {
    int sm;      /* 86 for compute capability 8.6; 0 is unknown */
    char suffix; /* 'a' for this GPU alone, 'f' for its family, or 0 */
} Arch;

/* Like strcmp. */
static inline int arch_compare(Arch left, Arch right) {
    return left.sm != right.sm ? left.sm - right.sm : left.suffix - right.suffix;
}

static inline bool arch_equal(Arch left, Arch right) {
    return arch_compare(left, right) == 0;
}

/* Reads "sm_90a", "compute_86", "sm86", "86" or "8.6", in lower case. Unknown for anything else. */
Arch arch_parse(const char *text);

/* `prefix` is "sm" or "compute". */
const char *arch_text(Arena *arena, const char *prefix, Arch arch);

/* "8.6". */
const char *arch_dotted(Arena *arena, Arch arch);
