#include "core/facts/nvml.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>

/* The little of NVML's interface that is used, so that a build needs no nvml.h. */
enum {
    NVML_NO_PERMISSION = 4,
    NVML_FUNCTION_NOT_FOUND = 13,
    NVML_GPU_IS_LOST = 15,
    NVML_RESET_REQUIRED = 16,
    NVML_BLOCKED_BY_SYSTEM = 17,
    NVML_UNCORRECTED = 1,
    NVML_VOLATILE = 0
};

typedef struct {
    char short_text[16];
    unsigned domain;
    unsigned bus;
    unsigned device;
    unsigned ids[2];
    char text[32];
} NvmlPciInfo;

typedef struct {
    unsigned long long total;
    unsigned long long free;
    unsigned long long used;
} NvmlMemory;

typedef struct {
    unsigned pid;
    unsigned long long used; /* all ones if it is unknown */
} NvmlProcess;

const char *nvmlErrorString(int result);
int nvmlInit_v2(void);
int nvmlDeviceGetCount_v2(unsigned *count);
int nvmlDeviceGetHandleByIndex_v2(unsigned index, void **device);
int nvmlDeviceGetPciInfo_v3(void *device, NvmlPciInfo *pci);
int nvmlDeviceGetName(void *device, char *name, unsigned size);
int nvmlDeviceGetCudaComputeCapability(void *device, int *major, int *minor);
int nvmlDeviceGetMinorNumber(void *device, int *minor);
int nvmlDeviceGetMemoryInfo(void *device, NvmlMemory *memory);
/* The first forms, since drivers disagree about the records of the later ones. */
int nvmlDeviceGetComputeRunningProcesses(void *device, unsigned *count, NvmlProcess *processes);
int nvmlDeviceGetGraphicsRunningProcesses(void *device, unsigned *count, NvmlProcess *processes);
int nvmlDeviceGetTotalEccErrors(void *device, int kind, int counter, unsigned long long *count);
int nvmlDeviceGetRemappedRows(void *device, unsigned *corrected, unsigned *uncorrected, unsigned *pending,
                              unsigned *failed);
int nvmlDeviceGetRetiredPagesPendingStatus(void *device, int *pending);

/* Any call may be the one that finds the GPU gone. */
static bool note_result(NvmlNotes *notes, int result) {
    notes->result = result;
    notes->gpus[notes->count].is_lost |= result == NVML_GPU_IS_LOST;
    notes->gpus[notes->count].needs_reset |= result == NVML_RESET_REQUIRED;
    return result == 0;
}

#define ASK(name, ...)                                                                                                 \
    ({                                                                                                                 \
        notes->function = #name;                                                                                       \
        __typeof__(&(name)) found_ = (__typeof__(&(name)))dlsym(nvml, #name);                                          \
        note_result(notes, found_ ? found_(__VA_ARGS__) : NVML_FUNCTION_NOT_FOUND);                                    \
    })

/* A process that both computes and draws is in both of NVML's lists, with the same figure. */
static void add_users(GpuMemory *memory, const NvmlProcess *processes, unsigned count) {
    for (unsigned i = 0; i < count && i < MOST_GPU_USERS && memory->count < MOST_GPU_USERS; i++) {
        GpuShare share = {processes[i].pid, processes[i].used == ULLONG_MAX ? 0 : processes[i].used};
        if (!FIND_AMONG(known, memory->shares, memory->count, known->pid == share.pid && known->size == share.size)) {
            memory->shares[memory->count++] = share;
        }
    }
}

static void ask_memory(void *nvml, NvmlNotes *notes, void *device) {
    GpuMemory *memory = &notes->gpus[notes->count].memory;
    NvmlMemory sizes = {0};
    NvmlProcess processes[MOST_GPU_USERS];
    unsigned count = MOST_GPU_USERS;
    if (ASK(nvmlDeviceGetMemoryInfo, device, &sizes)) {
        memory->total = sizes.total;
        memory->free = sizes.free;
    }
    memory->has_shares = ASK(nvmlDeviceGetComputeRunningProcesses, device, &count, processes);
    add_users(memory, processes, memory->has_shares ? count : 0);
    count = MOST_GPU_USERS;
    if (ASK(nvmlDeviceGetGraphicsRunningProcesses, device, &count, processes)) {
        add_users(memory, processes, count);
    }
}

static void ask_gpu(void *nvml, NvmlNotes *notes, void *device) {
    GpuHealth *gpu = &notes->gpus[notes->count];
    NvmlPciInfo pci = {0};
    if (ASK(nvmlDeviceGetPciInfo_v3, device, &pci)) {
        snprintf(gpu->bus, sizeof gpu->bus, "%04x:%02x:%02x", pci.domain, pci.bus, pci.device);
    }
    if (!notes->only_bus || strcmp(notes->only_bus, gpu->bus) == 0) {
        ask_memory(nvml, notes, device);
    }
    if (notes->only_bus) {
        return;
    }
    (void)ASK(nvmlDeviceGetName, device, gpu->name, sizeof gpu->name - 1);
    if (notes->only_use) {
        int parts[2] = {0};
        gpu->sm = ASK(nvmlDeviceGetCudaComputeCapability, device, &parts[0], &parts[1]) ? parts[0] * 10 + parts[1] : 0;
        gpu->minor = ASK(nvmlDeviceGetMinorNumber, device, &parts[0]) ? parts[0] : -1;
        return;
    }
    unsigned long long errors = 0;
    gpu->has_ecc = ASK(nvmlDeviceGetTotalEccErrors, device, NVML_UNCORRECTED, NVML_VOLATILE, &errors);
    gpu->uncorrected_errors = gpu->has_ecc ? errors : 0;
    unsigned rows[2] = {0};
    unsigned pending = 0;
    unsigned failed = 0;
    gpu->remaps_rows = ASK(nvmlDeviceGetRemappedRows, device, &rows[0], &rows[1], &pending, &failed);
    gpu->remap_is_pending = gpu->remaps_rows && pending;
    gpu->remap_has_failed = gpu->remaps_rows && failed;
    int retiring = 0;
    gpu->retires_pages = ASK(nvmlDeviceGetRetiredPagesPendingStatus, device, &retiring);
    gpu->retirement_is_pending = gpu->retires_pages && retiring;
}

static void note_reason(void *nvml, NvmlNotes *notes) {
    __typeof__(&nvmlErrorString) describe = (__typeof__(&nvmlErrorString))dlsym(nvml, "nvmlErrorString");
    const char *reason = describe ? describe(notes->result) : NULL;
    if (reason) {
        snprintf(notes->reason, sizeof notes->reason, " (%.60s)", reason);
    }
}

void nvml_ask(NvmlNotes *notes) {
    notes->function = "dlopen";
    void *nvml = dlopen("libnvidia-ml.so.1", RTLD_NOW);
    if (!nvml) {
        notes->outcome = NVML_ABSENT;
        return;
    }
    unsigned count = 0;
    if (!ASK(nvmlInit_v2) || !ASK(nvmlDeviceGetCount_v2, &count)) {
        notes->outcome = NVML_FAILED;
        note_reason(nvml, notes);
        return;
    }
    for (unsigned index = 0; index < count && index < NVML_MOST_GPUS; index++) {
        void *device = NULL;
        if (ASK(nvmlDeviceGetHandleByIndex_v2, index, &device)) {
            ask_gpu(nvml, notes, device);
        }
        /* The count includes the GPUs of other jobs. */
        notes->count += device || (notes->result != NVML_NO_PERMISSION && notes->result != NVML_BLOCKED_BY_SYSTEM);
    }
    notes->outcome = NVML_ANSWERED;
}
