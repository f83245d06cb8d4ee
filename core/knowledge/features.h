/* What some GPUs, drivers and systems lack. Results are static. */
#pragma once

#include "core/base/version.h"

typedef enum {
    FEATURE_POOLS,
    FEATURE_MULTICAST,
    FEATURE_VIRTUAL_MEMORY,
    FEATURE_FABRIC, /* handles that other machines can open */
    FEATURE_REGISTERING,
    FEATURE_READ_ONLY_REGISTERING,
    FEATURE_PINNING,
    FEATURE_PREFETCHING,
    FEATURE_MANAGED_MEMORY,
    FEATURE_IPC,
    FEATURE_PEER_ACCESS,
    FEATURE_COUNT
} FeatureId;

typedef struct {
    FeatureId id;
    const char *key;       /* for a finding's cause */
    const char *name;      /* completes "does not support" */
    const char *functions; /* patterns; NULL for one that only a call's arguments ask for */
    int attribute;         /* of the device; 0 if there is none */
    const char *attribute_name;
    Version first_cuda; /* of the driver */
    const char *instead;
} Feature;

const Feature *feature_of(FeatureId id);

/* NULL if the function needs none. */
const Feature *feature_needed_by(const char *function);
