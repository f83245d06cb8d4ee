/* Findings that read NCCL's own reason for a failure. */
#pragma once

#include "core/report/finding.h"

typedef struct {
    FailedCall call;
    const char *words;     /* its last warning, which may be older than this failure; NULL if there is none */
    bool repeats_a_device; /* in the list given to ncclCommInitAll, for which NCCL gives no reason */
    int visible_gpus;      /* 0 if unknown */
    int local_ranks;       /* on this machine, by the launcher's variables; 0 if unknown */
    const char *visible_devices;
    const char *socket_interface; /* NCCL_SOCKET_IFNAME, or NULL */
    StringList interfaces;        /* that are up and have an address */
    uint64_t shm_size;            /* 0 if unknown */
    uint64_t shm_free;
    uint64_t locked_limit; /* UINT64_MAX if there is none */
    bool in_pytorch;
} NcclFacts;

/* NULL if the reason is none that is known to give this result. */
Finding *rule_nccl_failure(Arena *arena, const NcclFacts *facts);

/* Whether the reason is that a call of CUDA's, on whichever thread, found no memory on the GPU. */
bool nccl_lacked_memory(const NcclFacts *facts);
