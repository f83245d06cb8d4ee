/* How much of each GPU's memory is free, and who holds the rest. */
#pragma once

#include "core/facts/driver_trial.h"
#include "core/facts/health.h"

typedef struct {
    bool is_known;
    bool has_no_room; /* even for a context, so `free` could not be read */
    uint64_t free;
    bool knows_users;
    GpuUsers users;
} Occupancy;

typedef LIST_OF(Occupancy) Occupancies;

/* One for each of the trial's GPUs. If NVML has not told of them all, it tries the driver again, with contexts. */
Occupancies occupancies_of(Arena *arena, const DriverTrial *trial, const NvmlReport *nvml, int seconds);
