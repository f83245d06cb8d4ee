/* Questions about a device, and each thread's stack of contexts. */
#include "crash.h"
#include "dump_settings.h"

#include <stdio.h>

enum {
    MAX_CONTEXT_DEPTH = 16,
    KIB = 1024
};

static _Thread_local Gpu *contexts[MAX_CONTEXT_DEPTH];
static _Thread_local int top;

static CUresult device_state(CUdevice device) {
    RETURN_IF_FAILED(driver_state());
    return visible_gpu(device) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
    RETURN_IF_FAILED(device_state(ordinal));
    *device = ordinal;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int size, CUdevice device) {
    RETURN_IF_FAILED(device_state(device));
    snprintf(name, size, "%s", visible_gpu(device)->name);
    return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice device) {
    RETURN_IF_FAILED(device_state(device));
    *bytes = visible_gpu(device)->memory;
    return CUDA_SUCCESS;
}

/* The limits are those of an H100, whatever the GPU is called. */
CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
    RETURN_IF_FAILED(device_state(device));
    const Gpu *gpu = visible_gpu(device);
    const int values[CU_DEVICE_ATTRIBUTE_MAX] = {
        [CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR] = gpu->sm / 10,
        [CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR] = gpu->sm % 10,
        [CU_DEVICE_ATTRIBUTE_INTEGRATED] = gpu->integrated,
        [CU_DEVICE_ATTRIBUTE_PCI_BUS_ID] = 1 + gpu->ordinal,
        [CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK] = 1024,
        [CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X] = 1024,
        [CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y] = 1024,
        [CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z] = 64,
        [CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X] = 0x7fffffff,
        [CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y] = 65535,
        [CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z] = 65535,
        [CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK] = 48 * KIB,
        [CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN] = 227 * KIB,
        [CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK] = 65536,
        [CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR] = 2048,
        [CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT] = 132,
        [CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH] = 1,
        [CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED] = 1,
        [CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY] = 1,
        [CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED] = 1,
        [CU_DEVICE_ATTRIBUTE_WARP_SIZE] = 32,
    };
    if (attribute >= CU_DEVICE_ATTRIBUTE_MAX) {
        return CUDA_ERROR_INVALID_VALUE;
    }
    *value = values[attribute];
    return CUDA_SUCCESS;
}

Gpu *current_gpu(void) {
    return contexts[top];
}

CUresult known_context_state(void) {
    RETURN_IF_FAILED(driver_state());
    return contexts[top] ? contexts[top]->fault : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult context_state(void) {
    RETURN_IF_FAILED(known_context_state());
    return meet_prompt_crash(contexts[top]);
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
    RETURN_IF_FAILED(device_state(device));
    *context = visible_gpu(device);
    fix_dump_settings(*context);
    return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *context) {
    RETURN_IF_FAILED(driver_state());
    *context = contexts[top];
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context) {
    RETURN_IF_FAILED(driver_state());
    contexts[top] = context;
    return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext context) {
    RETURN_IF_FAILED(driver_state());
    if (!context || top + 1 == MAX_CONTEXT_DEPTH) {
        return CUDA_ERROR_INVALID_VALUE;
    }
    contexts[++top] = context;
    return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext *context) {
    RETURN_IF_FAILED(driver_state());
    if (!contexts[top]) {
        return CUDA_ERROR_INVALID_CONTEXT;
    }
    if (context) {
        *context = contexts[top];
    }
    contexts[top] = NULL;
    top -= top > 0;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *device) {
    RETURN_IF_FAILED(driver_state());
    if (!contexts[top]) {
        return CUDA_ERROR_INVALID_CONTEXT;
    }
    *device = contexts[top]->ordinal;
    return CUDA_SUCCESS;
}
