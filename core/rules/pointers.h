/* Findings about a pointer that a copy, a fill, a free or a registration was given. */
#pragma once

#include "core/facts/neighbour.h"
#include "core/report/finding.h"

typedef enum {
    POINTER_COPIED_TO,
    POINTER_COPIED_FROM,
    POINTER_FILLED,
    POINTER_SHARED, /* with another process */
    POINTER_FREED,
    POINTER_FREED_AS_PINNED,
    POINTER_REGISTERED,
    POINTER_UNREGISTERED
} PointerUse;

typedef struct {
    const char *function;
    PointerUse use;
    bool must_be_cudas; /* ordinary host memory will not do */
    uint64_t address;
    uint64_t size;    /* 0 for a call that takes none */
    Neighbour holder; /* live; for a registration it may only overlap the range */
    Neighbour freed;  /* these two only if there is no holder */
    Neighbour lost;   /* never freed, but the driver no longer knows it */
    UserLine freed_at;
    bool is_readable;  /* by the host; looked into only if there is no holder */
    bool is_read_only; /* and to be registered as writable */
    int own_gpu;       /* of this thread */
    int holders_gpu;
} PointerFacts;

/* NULL if nothing is seen to be wrong with it. */
Finding *rule_bad_pointer(Arena *arena, const PointerFacts *facts);

/* For when nothing else is. NULL unless it is on another GPU than the thread's. */
Finding *rule_other_gpus_pointer(Arena *arena, const PointerFacts *facts);
