#include "cli/doctor/occupancy.h"

#include "cli/probe.h"

#include <cuda.h>

static Occupancy as_nvml_has_it(Arena *arena, const CudaDevice *device, const NvmlReport *nvml) {
    const GpuHealth *gpu = LIST_FIND(known, nvml->gpus, strcmp(known->bus, device->bus) == 0);
    if (!gpu || !gpu_memory_matches(&gpu->memory, device->memory)) {
        return (Occupancy){0};
    }
    return (Occupancy){true, false, gpu->memory.free, gpu->memory.has_shares, gpu_users_of(arena, &gpu->memory)};
}

Occupancies occupancies_of(Arena *arena, const DriverTrial *trial, const NvmlReport *nvml, int seconds) {
    Occupancies all = {0};
    FOR_EACH (device, trial->devices) {
        LIST_PUSH(arena, &all, as_nvml_has_it(arena, device, nvml));
    }
    /* A context takes memory from the programs that are running, so it is the last resort. */
    if (nvml->outcome == NVML_HUNG || !LIST_FIND(one, all, !one->is_known)) {
        return all;
    }
    DriverTrial again = probe_driver(arena, seconds, CONTEXTS_FOR_MEMORY);
    for (size_t i = 0; i < all.count && i < again.devices.count; i++) {
        const CudaDevice *device = &again.devices.items[i];
        bool has_no_room = device->context_result == CUDA_ERROR_OUT_OF_MEMORY;
        if (!all.items[i].is_known) {
            all.items[i] = (Occupancy){device->knows_free || has_no_room, has_no_room, .free = device->free};
        }
    }
    return all;
}
