#include "cli/probe.h"

#include "cli/child.h"
#include "core/facts/devices.h"

#include <cuda.h>
#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MOST_DEVICES = 128
};

typedef struct {
    char name[128];
    int major;
    int minor;
    size_t memory;
    CUuuid uuid;
    bool has_uuid;
    int compute_mode;
    int context_result;
    size_t free;
    bool knows_free;
    int address[3];
} DeviceNotes;

/* The child writes these in shared memory as it goes, so they tell how far it came. */
typedef struct {
    ContextTrial contexts;
    TrialOutcome outcome;
    const char *function; /* a literal, which the parent has at the same address */
    int result;
    int cuda;
    char library[PATH_MAX];
    char loader_message[PATH_MAX];
    int count;
    DeviceNotes devices[MOST_DEVICES];
} Notes;

/* `symbol` is the exported name, which cuda.h hides behind a macro for some functions. */
#define ASK_AS(symbol, name, ...)                                                                                      \
    ({                                                                                                                 \
        notes->function = #name;                                                                                       \
        __typeof__(&(name)) found_ = (__typeof__(&(name)))dlsym(driver, symbol);                                       \
        notes->result = found_ ? (int)found_(__VA_ARGS__) : CUDA_ERROR_NOT_FOUND;                                      \
        notes->result == CUDA_SUCCESS;                                                                                 \
    })
#define ASK(name, ...) ASK_AS(#name, name, __VA_ARGS__)

static bool ask_device(void *driver, Notes *notes, int ordinal) {
    DeviceNotes *gpu = &notes->devices[ordinal];
    CUdevice device = 0;
    if (!ASK(cuDeviceGet, &device, ordinal) || !ASK(cuDeviceGetName, gpu->name, sizeof gpu->name - 1, device) ||
        !ASK(cuDeviceGetAttribute, &gpu->major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device) ||
        !ASK(cuDeviceGetAttribute, &gpu->minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device)) {
        return false;
    }
    (void)ASK_AS("cuDeviceTotalMem_v2", cuDeviceTotalMem, &gpu->memory, device);
    (void)ASK(cuDeviceGetAttribute, &gpu->compute_mode, CU_DEVICE_ATTRIBUTE_COMPUTE_MODE, device);
    gpu->has_uuid = ASK(cuDeviceGetUuid, &gpu->uuid, device);
    static const CUdevice_attribute address[] = {CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID, CU_DEVICE_ATTRIBUTE_PCI_BUS_ID,
                                                 CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID};
    for (size_t i = 0; i < COUNT_OF(address); i++) {
        (void)ASK(cuDeviceGetAttribute, &gpu->address[i], address[i], device);
    }
    CUcontext context = NULL;
    bool is_restricted = notes->contexts == CONTEXTS_IF_RESTRICTED && gpu->compute_mode != CU_COMPUTEMODE_DEFAULT;
    bool wants_memory = notes->contexts == CONTEXTS_FOR_MEMORY;
    if ((is_restricted || wants_memory) && !ASK(cuDevicePrimaryCtxRetain, &context, device)) {
        gpu->context_result = notes->result;
    }
    size_t total = 0;
    gpu->knows_free = wants_memory && context && ASK(cuCtxSetCurrent, context) &&
                      ASK_AS("cuMemGetInfo_v2", cuMemGetInfo, &gpu->free, &total);
    return true;
}

static TrialOutcome try_driver(Notes *notes) {
    notes->function = "dlopen";
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    struct link_map *file = NULL;
    if (!driver || dlinfo(driver, RTLD_DI_LINKMAP, &file) != 0) {
        snprintf(notes->loader_message, sizeof notes->loader_message, "%s", dlerror());
        return TRIAL_NOT_LOADED;
    }
    snprintf(notes->library, sizeof notes->library, "%s", file->l_name);
    (void)ASK(cuDriverGetVersion, &notes->cuda);
    int count = 0;
    if (!ASK(cuInit, 0) || !ASK(cuDeviceGetCount, &count)) {
        return TRIAL_FAILED;
    }
    for (; notes->count < count && notes->count < MOST_DEVICES; notes->count++) {
        if (!ask_device(driver, notes, notes->count)) {
            return TRIAL_FAILED;
        }
    }
    notes->function = NULL;
    notes->result = CUDA_SUCCESS;
    return TRIAL_STARTED;
}

static const char *uuid_text(Arena *arena, CUuuid uuid) {
    Text text = {.arena = arena};
    text_add(&text, "GPU");
    for (size_t i = 0; i < sizeof uuid.bytes; i++) {
        bool starts_group = i == 0 || (i >= 4 && i <= 10 && i % 2 == 0);
        text_add(&text, "%s%02x", starts_group ? "-" : "", (uint8_t)uuid.bytes[i]);
    }
    return text_string(&text);
}

static DriverTrial read_notes(Arena *arena, const Notes *notes) {
    DriverTrial trial = {.outcome = notes->outcome,
                         .library = *notes->library ? text_copy(arena, notes->library) : NULL,
                         .cuda = version_of_cuda(notes->cuda),
                         .function = notes->function,
                         .result = notes->outcome == TRIAL_FAILED ? notes->result : 0,
                         .detail = *notes->loader_message ? text_copy(arena, notes->loader_message) : NULL};
    for (int i = 0; notes->outcome == TRIAL_STARTED && i < notes->count; i++) {
        const DeviceNotes *gpu = &notes->devices[i];
        LIST_PUSH(arena, &trial.devices,
                  (CudaDevice){.gpu = {text_copy(arena, gpu->name), gpu->major * 10 + gpu->minor},
                               .memory = gpu->memory,
                               .uuid = gpu->has_uuid ? uuid_text(arena, gpu->uuid) : NULL,
                               .compute_mode = gpu->compute_mode,
                               .context_result = gpu->context_result,
                               .bus = bus_text(arena, gpu->address[0], gpu->address[1], gpu->address[2]),
                               .free = gpu->free,
                               .knows_free = gpu->knows_free});
    }
    return trial;
}

static void try_in_child(void *memory) {
    Notes *notes = memory;
    setenv("CUDA_LOG_FILE", "stderr", true);
    notes->outcome = try_driver(notes);
}

DriverTrial probe_driver(Arena *arena, int seconds, ContextTrial contexts) {
    Notes *notes = ARENA_NEW(arena, Notes);
    notes->contexts = contexts;
    ChildEnd end = child_run(arena, seconds, try_in_child, notes, sizeof *notes);
    if (!end.started) {
        return (DriverTrial){.detail = end.detail};
    }
    DriverTrial trial = read_notes(arena, notes);
    trial.log = text_split(arena, end.output, "\n");
    if (trial.outcome == TRIAL_NOT_MADE) {
        trial.outcome = end.ended ? TRIAL_CRASHED : TRIAL_HUNG;
        trial.detail = end.detail;
    }
    return trial;
}
