/* Whether a driver drives a GPU at all. */
#pragma once

#include "core/knowledge/gpus.h"
#include "core/report/finding.h"

/* `driver` is a CUDA level. True if either is unknown. */
bool driver_drives(Version driver, Gpu gpu);

/* NULL if it does. `named` follows "driver", as in "535.104" or "for CUDA 12.2". */
Finding *rule_driver_lacks_gpu(Arena *arena, Gpu gpu, Version driver, const char *named);
