/* The names that GPUs are sold under. */
#pragma once

#include "core/base/text.h"
#include "core/knowledge/gpus.h"

/* Reads a product name as people type it ("gtx1070") or as nvidia-smi prints it ("NVIDIA A100-SXM4-80GB").
 * The result has the table's spelling of the name; its sm is 0 if the name is unknown. */
Gpu product_named(Arena *arena, const char *typed);

/* Up to `most` known names that are spelled like it. */
StringList products_near(Arena *arena, const char *typed, size_t most);

typedef enum {
    MARKET_UNKNOWN,
    MARKET_GEFORCE,
    MARKET_TITAN,
    MARKET_WORKSTATION,
    MARKET_DATA_CENTRE,
    MARKET_JETSON
} GpuMarket;

/* By its name or, for a compute capability that only one market has, by that. */
GpuMarket gpu_market(Gpu gpu);

/* The words that NVIDIA's container toolkit may have for its brand, which also depends on the driver and on whether the
 * GPU is virtual. NULL if that is unknown. */
const char *gpu_brands(Gpu gpu);
