/* All that is known about why the driver does or does not start. Everything belongs to the host's arena. */
#pragma once

#include "core/facts/devices.h"
#include "core/facts/driver_trial.h"
#include "core/facts/libcuda.h"
#include "core/facts/module_files.h"
#include "core/facts/owner.h"
#include "core/facts/sandbox.h"

typedef struct {
    DriverTrial trial;
    HostPlatform platform;
    bool kernel_visible; /* /proc or /sys has something to say, which those of a bare image do not */
    Bus bus;
    KernelModule module;
    ModuleFiles on_disk; /* read only if the module is not loaded, or differs from libcuda */
    DeviceNodes nodes;
    bool has_wsl_device;
    unsigned uvm_major; /* the module's, if its node exists and the driver did not start; else 0 */
    int uvm_error;      /* from opening its node, which is tried only after an unknown error */
    bool uvm_uses_hmm;  /* read only after error 3 */
    Sandbox sandbox;    /* looked into only after the driver has said that a system call failed */
    LibcudaFacts libcuda;
    GpuRoster roster;
    VisibleDevices visible;
    bool visible_is_in_doubt;      /* the caller sets it, if the driver may have read an earlier value */
    const char *capabilities;      /* NVIDIA_DRIVER_CAPABILITIES, or NULL */
    const char *container_devices; /* NVIDIA_VISIBLE_DEVICES, or NULL */
    const char *slurm_gpus;        /* the host's numbers of the job's GPUs, or NULL */
    bool lacks_fabric_manager;     /* read only after error 802, outside a container */
    const char *preload;           /* LD_PRELOAD, or NULL */
    bool has_old_triton;      /* from before it looked along LD_LIBRARY_PATH; read only if the cache lacks the driver */
    bool triton_knows_driver; /* TRITON_LIBCUDA_PATH is set */
    Version runtime;          /* the caller sets these two, if it knows the CUDA runtime in use */
    const char *runtime_file;
    const char *runtime_user; /* the file that needs that runtime, if the driver is too old for it; or NULL */
    Owner runtime_owner;      /* of that file */
} Machine;

Machine machine_read(const Host *host, Loader *loader, DriverTrial trial);

static inline bool driver_failed_with(const Machine *facts, int result) {
    return facts->trial.outcome == TRIAL_FAILED && facts->trial.result == result;
}

static inline bool uvm_node_is_stale(const Machine *facts) {
    return facts->uvm_major && facts->uvm_major != facts->nodes.uvm.major;
}

/* Whether the bus is visible, and neither it nor anything else shows an NVIDIA GPU. */
static inline bool machine_lacks_gpu(const Machine *facts) {
    return facts->bus.visible && !facts->bus.gpus.count && !facts->module.version && !facts->nodes.gpus.count &&
           !facts->platform.wsl && !facts->platform.jetson && facts->trial.outcome != TRIAL_STARTED;
}

/* Without a GPU no copy would help, so they are not gathered. That keeps a mere probe for CUDA cheap. */
static inline bool other_libcudas_matter(const Machine *facts) {
    return facts->libcuda.used.path || !machine_lacks_gpu(facts);
}
