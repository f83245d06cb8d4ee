/* With no GPU to judge by: which GPUs the files support, and what they need. Results belong to the arena. */
#pragma once

#include "cli/check/units.h"

typedef struct {
    StringList gpus[VERDICT_COUNT]; /* such as "sm_86", by their verdict */
    const char *least_driver;       /* such as "525.60.13"; NULL if unknown */
    Version least_cuda;             /* that driver's level */
    StringList libraries;           /* the sonames of CUDA's that are linked or opened */
} Support;

/* Of the files together: for each GPU, the worst of their verdicts. */
Support support_of(Arena *arena, InventoryList files, const Request *request);

/* Raises the least driver to what this file needs. */
void support_add_driver(Support *support, const Inventory *file);
