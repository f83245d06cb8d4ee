/* Asking NVML about the GPUs. It loads a library that can hang or crash, so it is for a process of its own. */
#pragma once

#include "core/facts/health.h"

enum {
    NVML_MOST_GPUS = 128
};

/* Written as it goes, so they tell how far it came. */
typedef struct {
    const char *only_bus; /* if not NULL, only that GPU's memory is read, and no GPU's health */
    bool only_use;        /* what the GPUs are and who uses them, and not their health, which takes longer */
    NvmlOutcome outcome;
    const char *function; /* a literal, which the parent has at the same address */
    int result;
    char reason[64];
    int count;
    GpuHealth gpus[NVML_MOST_GPUS];
} NvmlNotes;

void nvml_ask(NvmlNotes *notes);
