/* Asking the driver that the program loaded. Nothing here initialises it, makes a context or touches the runtime,
 * so before the program has started CUDA every answer is "unknown". */
#pragma once

#include "core/facts/platform.h"
#include "shim/process/live_tables.h"

#include <cuda.h>
#include <errno.h>

/* By exported name, such as "cuMemGetInfo_v2". Never a thunk. Unpin it after the call. */
PinnedFunction driver_function(const char *name);

#define DRIVER_NAME_OF(function) #function

/* Calls a function of cuda.h; CUDA_ERROR_NOT_SUPPORTED if this driver lacks it. */
#define DRIVER(function, ...)                                                                                          \
    ({                                                                                                                 \
        __attribute__((cleanup(function_unpin))) PinnedFunction found_ = driver_function(DRIVER_NAME_OF(function));    \
        found_.address ? ((__typeof__(function) *)found_.address)(__VA_ARGS__) : CUDA_ERROR_NOT_SUPPORTED;             \
    })

typedef struct {
    void *address;
    unsigned as_of; /* one more than listing_files_ended was */
} KeptFunction;

void *driver_function_kept(KeptFunction *kept, const char *name);

/* DRIVER without the search, and keeping errno. Only inside a wrapped call, which keeps the driver loaded. */
#define QUICK_DRIVER(function, ...)                                                                                    \
    ({                                                                                                                 \
        static KeptFunction kept_;                                                                                     \
        int errno_ = errno;                                                                                            \
        __typeof__(function) *found_ = (__typeof__(function) *)driver_function_kept(&kept_, DRIVER_NAME_OF(function)); \
        CUresult result_ = found_ ? found_(__VA_ARGS__) : CUDA_ERROR_NOT_SUPPORTED;                                    \
        errno = errno_;                                                                                                \
        result_;                                                                                                       \
    })

void driver_note_initialised(void);
void driver_note_context(CUdevice device, bool made);
void driver_note_newest_ptx(Version ptx);

/* The process in which cuInit succeeded, which a forked child inherits; 0 if none. */
int driver_initialised_by(void);
bool driver_has_made_a_context(void);

/* Its CUDA level, or unknown. */
Version driver_version(void);

/* The visible GPUs, by ordinal. They last for the whole process. */
GpuList driver_gpus(void);

/* Of this thread's context, or else the one that it last tried to make a context on. */
CUdevice driver_active_device(void);
CUcontext driver_current_context(void);

/* 0 if unknown. */
uint32_t driver_device_limit(CUdevice_attribute attribute);

/* For that GPU, or the active one. The latter has sm 0 if it is unknown. */
Platform driver_platform_of(Arena *arena, Gpu gpu);
Platform driver_platform(Arena *arena);

bool driver_loads_lazily(void);
void driver_unload(CUmodule module);

typedef struct {
    unsigned type; /* a CUmemorytype; 0 for an address that the driver does not know */
    int device;
    uint64_t start;
    uint64_t size;
} DriverPointer;

/* False if the driver cannot say. Only inside a wrapped call. */
bool driver_pointer(uint64_t address, DriverPointer *pointer);
