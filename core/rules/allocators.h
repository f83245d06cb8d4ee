/* What the allocators of frameworks do when the GPU refuses them memory. */
#pragma once

#include "core/knowledge/packages.h"

typedef struct {
    bool can_do_without; /* it asked for workspace, and has other ways to do the work */
    bool is_persistent;  /* these two are as in core/knowledge/packages.h */
    bool gives_up_with_a_query;
    const Package *package; /* NULL if it is no known allocator */
} AllocatorHabits;

typedef struct {
    const char *file;
    const char *function; /* mangled; NULL if it is not known */
} Frame;

typedef LIST_OF(Frame) FrameList;

/* Whether the names of this file's functions bear on the habits. */
bool allocator_needs_names(const char *file);

/* `frames` are the calls that led to the request, innermost first. */
AllocatorHabits allocator_habits(FrameList frames);
