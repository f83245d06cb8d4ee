/* NCCL's collectives and the types of their items. Results are static. */
#pragma once

#include <stdbool.h>

typedef enum {
    COLLECTIVE_ALL_REDUCE,
    COLLECTIVE_ALL_GATHER,
    COLLECTIVE_REDUCE_SCATTER,
    COLLECTIVE_ALL_TO_ALL,
    COLLECTIVE_BROADCAST,
    COLLECTIVE_REDUCE,
    COLLECTIVE_GATHER,
    COLLECTIVE_SCATTER,
    COLLECTIVE_KIND_COUNT
} CollectiveKind;

/* "all-reduce"; "collective" for one that is unknown. */
const char *collective_name(unsigned kind);

/* One that does not reduce only moves bytes, so its ranks need not agree on their type. */
bool collective_reduces(const char *name);

/* By NCCL's number: "float32"; "items" for one that is unknown. */
const char *nccl_type_name(unsigned type);

/* 0 if it is unknown. */
unsigned nccl_type_size(const char *name);
