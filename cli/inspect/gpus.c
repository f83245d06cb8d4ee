/* Which GPUs a process uses. Nothing here makes a context, which would take memory from the job. */
#include "cli/inspect/inspection.h"
#include "cli/nvml_probe.h"
#include "cli/probe.h"
#include "core/facts/devices.h"
#include "core/facts/file.h"
#include "core/knowledge/gpu_names.h"

enum {
    PATIENCE_SECONDS = 3 /* the driver is running already, so it answers at once or has hung */
};

static bool has_node(const RunningProcess *process, int minor) {
    SCOPED_ARENA(scratch);
    return strings_contain(process->devices, text_format(&scratch, "/dev/nvidia%d", minor));
}

static GpuInUse gpu_of(Arena *arena, const GpuHealth *gpu) {
    int sm = gpu->sm ? gpu->sm : product_named(arena, gpu->name).sm;
    return (GpuInUse){{*gpu->name ? gpu->name : NULL, sm}, .bus = gpu->bus};
}

/* Starting CUDA opens every visible GPU, so the ones on which it holds memory tell more. */
static void ask_nvml(Arena *arena, Inspected *one, const NvmlReport *nvml) {
    const RunningProcess *process = one->subject->process;
    FOR_EACH (gpu, nvml->gpus) {
        const GpuShare *share =
            FIND_AMONG(user, gpu->memory.shares, gpu->memory.count, user->pid == (uint32_t)process->pid);
        if (share) {
            LIST_PUSH(arena, &one->gpus, (GpuInUse){gpu_of(arena, gpu).gpu, gpu->bus, share->size != 0, share->size});
        }
    }
    for (size_t i = 0, held = one->gpus.count; i < nvml->gpus.count && !held; i++) {
        if (has_node(process, nvml->gpus.items[i].minor)) {
            LIST_PUSH(arena, &one->gpus, gpu_of(arena, &nvml->gpus.items[i]));
        }
    }
}

static void ask_module(Arena *arena, Inspected *one) {
    Host host = host_of_this_process(arena);
    KernelModule module = {0};
    kernel_module_add_gpus(&host, &module);
    FOR_EACH (gpu, module.gpus) {
        if (gpu->model && has_node(one->subject->process, gpu->minor)) {
            LIST_PUSH(arena, &one->gpus,
                      (GpuInUse){{gpu->model, product_named(arena, gpu->model).sm}, .bus = gpu->address});
        }
    }
}

/* Without NVIDIA's kernel module, as in WSL or on a Jetson, only the driver knows the GPU. It speaks for another
 * process only if that has the same driver, and there is no other GPU to choose. */
static void ask_driver(Arena *arena, Inspected *one, const DriverTrial *trial) {
    const LoadedFile *driver = running_file(one->subject->process, "libcuda.so*");
    if (trial->outcome == TRIAL_STARTED && trial->devices.count == 1 && trial->library &&
        strcmp(path_resolve(arena, trial->library), driver->path) == 0) {
        LIST_PUSH(arena, &one->gpus, (GpuInUse){trial->devices.items->gpu, .bus = trial->devices.items->bus});
        one->cuda = trial->cuda;
    }
}

void add_gpus(Arena *arena, InspectedList processes) {
    NvmlReport nvml = {0};
    if (LIST_FIND(one, processes, !(*one)->is_a_peer && (*one)->subject->process->devices.count)) {
        nvml = probe_nvml(arena, PATIENCE_SECONDS, true);
    }
    Host host = host_of_this_process(arena);
    bool has_module = kernel_module_read(&host).version;
    DriverTrial trial = {0};
    FOR_EACH (each, processes) {
        Inspected *one = *each;
        const RunningProcess *process = one->subject->process;
        one->uses_a_gpu = process->devices.count || one->sighting.has_started_cuda;
        if (one->is_a_peer || nvml.outcome == NVML_HUNG) {
            continue;
        }
        if (process->devices.count) {
            ask_nvml(arena, one, &nvml);
        }
        if (!one->gpus.count && process->devices.count && has_module) {
            ask_module(arena, one);
        } else if (!one->gpus.count && !has_module && running_file(process, "libcuda.so*")) {
            trial = trial.outcome ? trial : probe_driver(arena, PATIENCE_SECONDS, NO_CONTEXTS);
            ask_driver(arena, one, &trial);
        }
    }
}
