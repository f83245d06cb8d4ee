/* GPUs, and what is known of each compute capability. One that the table lacks is unknown, not wrong. */
#pragma once

#include "core/base/list.h"
#include "core/base/version.h"

typedef struct {
    const char *name; /* "NVIDIA H100 80GB HBM3"; NULL if only the architecture is known */
    int sm;
} Gpu;

typedef LIST_OF(Gpu) GpuList;

typedef struct {
    int sm;
    int renumbered_as;      /* the number that later toolkits give the same GPU, or 0 */
    const char *generation; /* "Pascal" */
    Version first_toolkit;
    Version last_toolkit;   /* unknown while toolkits still target it */
    int last_driver_branch; /* 0 while drivers still support it */
    bool tegra;
    bool only_for_data_centres;
    Version shares_code_since; /* the driver level from which this Tegra GPU runs its family's machine code */
    bool needs_open_module;
    bool needs_subnet_manager; /* its NVSwitch boards need NVLSM beside Fabric Manager, and hide their switches */
    struct {
        Version first;   /* of the releases that run on it; any of these may be unknown */
        Version advised; /* the first with machine code for it, where that is a later one */
        Version last;
        int least_cuda; /* the major release that the build must be for */
    } cudnn;
    const char *pci_ids;  /* ranges of device ids: "1e00-1fff 2180-21ff"; may be NULL */
    const char *products; /* the names that it is sold under, separated by commas; may be NULL */
} Capability;

/* Whether that toolkit has dropped these GPUs. */
static inline bool toolkit_is_too_new(Version toolkit, const Capability *capability) {
    return version_known(capability->last_toolkit) && version_compare(toolkit, capability->last_toolkit) > 0;
}

extern const Capability capabilities[];
extern const size_t capability_count;

/* NULL if unknown. */
const Capability *capability_of(int sm);
const Capability *capability_of_pci_id(unsigned id);

/* "the NVIDIA H100 (sm_90)", or "sm_90" for a GPU without a name. */
const char *gpu_text(Arena *arena, Gpu gpu);
