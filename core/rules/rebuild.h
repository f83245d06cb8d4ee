/* The lasting fixes for GPU code that does not fit: another release, a rebuild, or a newer driver. */
#pragma once

#include "core/knowledge/toolkits.h"
#include "core/rules/gpu_code.h"

/* Another release first, in the terms of the file's installer, and a rebuild last; or how to avoid code that is written
 * for other GPUs, and then it returns false. Never advises a toolkit that cannot target the GPU. */
bool fix_by_building_for_gpu(Finding *finding, const GpuCodeFacts *facts);

/* Adds nothing if no driver that new supports the GPU. `needed` is NULL for one newer than the tables. */
void fix_by_newer_driver(Finding *finding, const Toolkit *needed, Gpu gpu);

/* The toolkit that made the module, or unknown. */
Version module_toolkit(Arena *arena, const Module *module);

/* The releases whose builds run on this platform, and on as many of the others as can be: "CUDA 11.8 or a later 11.x".
 */
const char *toolkits_serving(Arena *arena, const Platform *platform, PlatformList others);
