/* Findings about something that the GPU, the driver or the system cannot do. */
#pragma once

#include "core/facts/host.h"
#include "core/knowledge/gpus.h"
#include "core/knowledge/packages.h"
#include "core/report/finding.h"

typedef struct {
    FailedCall call;
    const Feature *feature; /* may be NULL */
    const char *words;      /* the driver's, or NULL */
    Gpu gpu;
    int ordinal;
    Version driver;
    HostPlatform platform;
    int attribute;          /* the feature's; -1 if the driver does not tell */
    StringList unreachable; /* the numbers of the GPUs to which this one has no peer access */
    bool is_its_own_peer;
    bool lacks_imex_channel;   /* which fabric handles need */
    uint64_t descriptor_limit; /* only if the process can open no more */
    const Package *asker;      /* the innermost on the stack that can do without the feature, or NULL */
} FeatureFacts;

/* Whether a call that needs a missing feature, or has met a limit, can give this. */
bool result_may_be_feature(int result);

/* NULL if the facts explain nothing. */
Finding *rule_missing_feature(Arena *arena, const FeatureFacts *facts);
