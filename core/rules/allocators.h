/* What the allocators of frameworks do when the GPU refuses them memory. */
#pragma once

#include "core/base/list.h"

typedef struct {
    bool can_do_without;        /* it asked for scratch space, and has other ways to do the work */
    bool retries_after_text;    /* it reads the error's text, and may still go on to get the memory */
    bool gives_up_with_a_query; /* after a refusal it asks how much is free only to word its exception */
} AllocatorHabits;

/* `files` are those of the calls that led to the request, innermost first. */
AllocatorHabits allocator_habits(StringList files);
