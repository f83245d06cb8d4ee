/* The state of a machine's GPUs as hardware. An arena owns everything. */
#pragma once

#include "core/facts/gpu_users.h"
#include "core/facts/kernel_log.h"

/* It holds no pointer, as a child process fills it in. */
typedef struct {
    char bus[32]; /* as in an Xid; empty if the GPU does not answer */
    char name[96];
    int sm;    /* these two are read only for `cudawhy inspect`; 0 if it is unknown */
    int minor; /* of its node; -1 if it is unknown */
    bool is_lost;
    bool needs_reset;
    bool has_ecc;
    uint64_t uncorrected_errors; /* since the driver loaded */
    bool remaps_rows;            /* from the A100 on */
    bool remap_is_pending;
    bool remap_has_failed;
    bool retires_pages; /* before it */
    bool retirement_is_pending;
    GpuMemory memory;
} GpuHealth;

typedef enum {
    NVML_NOT_ASKED,
    NVML_ABSENT,
    NVML_FAILED,
    NVML_HUNG,
    NVML_ANSWERED
} NvmlOutcome;

typedef struct {
    NvmlOutcome outcome;
    const char *detail;      /* if it failed or hung: "nvmlInit_v2 returned 9 (Driver Not Loaded)" */
    LIST_OF(GpuHealth) gpus; /* those that this process may use, as far as NVML came */
} NvmlReport;

typedef struct {
    NvmlReport nvml;
    KernelLog log;
    StringList off_the_bus; /* addresses as in an Xid */
} Health;
