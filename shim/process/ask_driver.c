#include "shim/process/ask_driver.h"

#include "core/base/text.h"
#include "shim/process/thread.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    GPU_NAME_SIZE = 96
};

static atomic_int initialised_by;
static atomic_bool made_a_context;
static atomic_int newest_ptx; /* 100 * major + minor; 0 unless it was measured */
static __thread CUdevice last_device;

/* Inside a wrapped call the program itself keeps the driver loaded. Only there do we make calls that may take long. */
PinnedFunction driver_function(const char *name) {
    PinnedFunction function = function_pin("libcuda.so", name);
    if (this_thread.outermost) {
        function_unpin(&function);
    }
    return function;
}

void *driver_function_kept(KeptFunction *kept, const char *name) {
    unsigned now = RELAXED_LOAD(listing_files_ended) + 1;
    if (__atomic_load_n(&kept->as_of, __ATOMIC_ACQUIRE) != now) {
        RELAXED_STORE(kept->address, loaded_function("libcuda.so", name));
        __atomic_store_n(&kept->as_of, now, __ATOMIC_RELEASE);
    }
    return RELAXED_LOAD(kept->address);
}

void driver_note_initialised(void) {
    atomic_compare_exchange_strong(&initialised_by, &(int){0}, getpid());
}

void driver_note_context(CUdevice device, bool made) {
    last_device = device;
    if (made) {
        made_a_context = true;
    }
}

void driver_note_newest_ptx(Version ptx) {
    newest_ptx = 100 * ptx.major + ptx.minor;
}

int driver_initialised_by(void) {
    return initialised_by;
}

bool driver_has_made_a_context(void) {
    return made_a_context;
}

Version driver_version(void) {
    int number = 0;
    return version_of_cuda(DRIVER(cuDriverGetVersion, &number) == CUDA_SUCCESS ? number : 0);
}

static int attribute_of(CUdevice device, CUdevice_attribute attribute) {
    int value = 0;
    return DRIVER(cuDeviceGetAttribute, &value, attribute, device) == CUDA_SUCCESS ? value : 0;
}

/* One block: the list, its items, then their names. */
static GpuList *ask_for_gpus(void) {
    int count = 0;
    if (DRIVER(cuDeviceGetCount, &count) != CUDA_SUCCESS || count <= 0) {
        return NULL;
    }
    GpuList *gpus = calloc(1, sizeof *gpus + (size_t)count * (sizeof(Gpu) + GPU_NAME_SIZE));
    if (!gpus) {
        return NULL;
    }
    *gpus = (GpuList){(Gpu *)(gpus + 1), (size_t)count, (size_t)count};
    char *name = (char *)(gpus->items + count);
    for (CUdevice device = 0; device < count; device++, name += GPU_NAME_SIZE) {
        gpus->items[device].name = DRIVER(cuDeviceGetName, name, GPU_NAME_SIZE - 1, device) ? NULL : name;
        gpus->items[device].sm = attribute_of(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) * 10 +
                                 attribute_of(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
    }
    return gpus;
}

GpuList driver_gpus(void) {
    static GpuList *_Atomic known;
    if (!known) {
        GpuList *asked = ask_for_gpus();
        if (!atomic_compare_exchange_strong(&known, &(GpuList *){NULL}, asked)) {
            free(asked);
        }
    }
    const GpuList *gpus = known;
    return gpus ? *gpus : (GpuList){0};
}

CUcontext driver_current_context(void) {
    CUcontext context = NULL;
    return DRIVER(cuCtxGetCurrent, &context) == CUDA_SUCCESS ? context : NULL;
}

CUdevice driver_active_device(void) {
    CUdevice device = 0;
    return driver_current_context() && DRIVER(cuCtxGetDevice, &device) == CUDA_SUCCESS ? device : last_device;
}

uint32_t driver_device_limit(CUdevice_attribute attribute) {
    return (uint32_t)attribute_of(driver_active_device(), attribute);
}

Platform driver_platform_of(Arena *arena, Gpu gpu) {
    Platform platform = platform_of(gpu, driver_version());
    platform.ptx = newest_ptx ? VERSION2(newest_ptx / 100, newest_ptx % 100) : platform.ptx;
    Host host = host_of_this_process(arena);
    platform_read_jit_settings(&host, &platform);
    return platform;
}

Platform driver_platform(Arena *arena) {
    GpuList gpus = driver_gpus();
    size_t ordinal = gpus.count > 1 ? (size_t)driver_active_device() : 0;
    return driver_platform_of(arena, ordinal < gpus.count ? gpus.items[ordinal] : (Gpu){0});
}

bool driver_loads_lazily(void) {
    CUmoduleLoadingMode mode = CU_MODULE_EAGER_LOADING;
    return DRIVER(cuModuleGetLoadingMode, &mode) == CUDA_SUCCESS && mode == CU_MODULE_LAZY_LOADING;
}

void driver_unload(CUmodule module) {
    DRIVER(cuModuleUnload, module);
}

bool driver_pointer(uint64_t address, DriverPointer *pointer) {
    CUpointer_attribute wanted[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
                                    CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE};
    void *answers[] = {&pointer->type, &pointer->device, &pointer->start, &pointer->size};
    *pointer = (DriverPointer){0};
    return QUICK_DRIVER(cuPointerGetAttributes, COUNT_OF(wanted), wanted, answers, address) == CUDA_SUCCESS;
}
