/* What the kernel has mapped at an address of this process. */
#pragma once

#include "core/base/text.h"

typedef struct {
    bool exists;
    bool is_writable;
    const char *path; /* absolute; NULL unless a file is mapped there. It belongs to the arena */
} Mapping;

Mapping mapping_at(Arena *arena, uint64_t address);
