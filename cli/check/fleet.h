/* The GPUs that `check` judges for, each with its driver, as people type them. Everything is in the arena given.
 * A function that returns false has complained. */
#pragma once

#include "core/base/text.h"
#include "core/facts/platform.h"

/* Zeroed if none was given. */
typedef struct {
    Version cuda;     /* its level */
    Version release;  /* such as 535.104, or just 535; unknown if only the level was given */
    const char *text; /* "535.104.05" or "for CUDA 12.2" */
    bool is_newer;    /* than the tables, whose newest `cuda` then is */
} GivenDriver;

typedef struct {
    Gpu gpu;
    GivenDriver driver;
    GivenDriver newest; /* of the same branch, if the fleet has several releases of it */
} FleetGpu;

typedef LIST_OF(FleetGpu) Fleet;

/* Zeroed if the text is no driver. `gpu` may be zeroed. */
GivenDriver driver_named(Arena *arena, const char *typed, Gpu gpu);
bool driver_read(Arena *arena, const char *typed, Gpu gpu, GivenDriver *driver);

/* By its product or its compute capability; zeroed if it is neither. */
Gpu gpu_named(Arena *arena, const char *name);

/* Why gpu_named refuses the name, and what to give instead. */
const char *gpu_refusal(Arena *arena, const char *name);

/* Adds those of a list such as "T4@470, gtx 1070". */
bool fleet_add_list(Arena *arena, Fleet *fleet, const char *list);

/* Adds those in the saved output of nvidia-smi; "-" is standard input. A line that cannot be read gets a complaint and
 * is counted in `unread_lines`, and the rest is still read. */
bool fleet_add_file(Arena *arena, Fleet *fleet, const char *path, size_t *unread_lines);

/* Gives `usual` to those without a driver, and keeps one for each GPU and driver branch, with its oldest release. */
Fleet fleet_settle(Arena *arena, Fleet fleet, GivenDriver usual);

/* The GPU under that driver or, if none was given, under the newest that supports it. */
Platform fleet_platform(Gpu gpu, GivenDriver driver);

/* "Tesla T4 (sm_75)", for a heading. */
const char *gpu_heading(Arena *arena, Gpu gpu);

/* "Tesla T4 (sm_75), driver 470". */
const char *fleet_gpu_text(Arena *arena, FleetGpu given);
