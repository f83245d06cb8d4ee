/* What the simulated driver offers through cuGetProcAddress, and what the simulated runtime asks of it. */
#ifndef SIM_DRIVER_CALLS_H
#define SIM_DRIVER_CALLS_H

#include <cuda.h>

/* The name asked for, and the release that gave the function its present form. cuda.h adds any _v2 to the name. */
#define DRIVER_CALLS(CALL)                                                                                             \
    CALL(cuInit, 2000)                                                                                                 \
    CALL(cuDriverGetVersion, 2020)                                                                                     \
    CALL(cuGetExportTable, 3000)                                                                                       \
    CALL(cuDeviceGet, 2000)                                                                                            \
    CALL(cuDeviceGetCount, 2000)                                                                                       \
    CALL(cuDeviceGetName, 2000)                                                                                        \
    CALL(cuDeviceGetAttribute, 2000)                                                                                   \
    CALL(cuDeviceTotalMem, 3020)                                                                                       \
    CALL(cuDevicePrimaryCtxRetain, 7000)                                                                               \
    CALL(cuCtxGetCurrent, 4000)                                                                                        \
    CALL(cuCtxSetCurrent, 4000)                                                                                        \
    CALL(cuCtxPushCurrent, 4000)                                                                                       \
    CALL(cuCtxPopCurrent, 4000)                                                                                        \
    CALL(cuCtxGetDevice, 2000)                                                                                         \
    CALL(cuCtxSynchronize, 2000)                                                                                       \
    CALL(cuStreamSynchronize, 2000)                                                                                    \
    CALL(cuStreamCreate, 2000)                                                                                         \
    CALL(cuStreamCreateWithPriority, 5050)                                                                             \
    CALL(cuStreamGetFlags, 5050)                                                                                       \
    CALL(cuStreamDestroy, 4000)                                                                                        \
    CALL(cuStreamQuery, 2000)                                                                                          \
    CALL(cuStreamWaitEvent, 3020)                                                                                      \
    CALL(cuStreamBeginCapture, 10010)                                                                                  \
    CALL(cuStreamEndCapture, 10000)                                                                                    \
    CALL(cuStreamIsCapturing, 10000)                                                                                   \
    CALL(cuStreamGetCaptureInfo, 12030)                                                                                \
    CALL(cuEventCreate, 2000)                                                                                          \
    CALL(cuEventRecord, 2000)                                                                                          \
    CALL(cuEventRecordWithFlags, 11010)                                                                                \
    CALL(cuEventQuery, 2000)                                                                                           \
    CALL(cuEventSynchronize, 2000)                                                                                     \
    CALL(cuEventDestroy, 4000)                                                                                         \
    CALL(cuCoredumpGetAttributeGlobal, 12010)                                                                          \
    CALL(cuCoredumpSetAttributeGlobal, 12010)                                                                          \
    CALL(cuMemGetInfo, 3020)                                                                                           \
    CALL(cuMemAlloc, 3020)                                                                                             \
    CALL(cuMemAllocPitch, 3020)                                                                                        \
    CALL(cuMemAllocManaged, 6000)                                                                                      \
    CALL(cuMemAllocAsync, 11020)                                                                                       \
    CALL(cuMemFree, 3020)                                                                                              \
    CALL(cuMemHostRegister, 6050)                                                                                      \
    CALL(cuMemcpyHtoD, 3020)                                                                                           \
    CALL(cuMemcpyDtoH, 3020)                                                                                           \
    CALL(cuMemcpyAsync, 4000)                                                                                          \
    CALL(cuMemcpyDtoHAsync, 3020)                                                                                      \
    CALL(cuMemsetD8Async, 3020)                                                                                        \
    CALL(cuModuleLoad, 2000)                                                                                           \
    CALL(cuModuleLoadData, 2000)                                                                                       \
    CALL(cuModuleLoadDataEx, 2010)                                                                                     \
    CALL(cuModuleLoadFatBinary, 2000)                                                                                  \
    CALL(cuModuleGetLoadingMode, 11070)                                                                                \
    CALL(cuModuleUnload, 2000)                                                                                         \
    CALL(cuModuleGetFunction, 2000)                                                                                    \
    CALL(cuModuleGetGlobal, 3020)                                                                                      \
    CALL(cuLibraryLoadData, 12000)                                                                                     \
    CALL(cuLibraryLoadFromFile, 12000)                                                                                 \
    CALL(cuLibraryUnload, 12000)                                                                                       \
    CALL(cuLibraryGetKernel, 12000)                                                                                    \
    CALL(cuLibraryGetModule, 12000)                                                                                    \
    CALL(cuKernelGetFunction, 12000)                                                                                   \
    CALL(cuKernelGetAttribute, 12000)                                                                                  \
    CALL(cuKernelGetName, 12030)                                                                                       \
    CALL(cuKernelGetParamInfo, 12040)                                                                                  \
    CALL(cuFuncGetName, 12030)                                                                                         \
    CALL(cuFuncGetParamInfo, 12040)                                                                                    \
    CALL(cuFuncGetAttribute, 2020)                                                                                     \
    CALL(cuFuncSetAttribute, 9000)                                                                                     \
    CALL(cuLaunchKernel, 4000)                                                                                         \
    CALL(cuLaunchKernelEx, 11060)                                                                                      \
    CALL(cuLaunchCooperativeKernel, 9000)                                                                              \
    CALL(cuGraphCreate, 10000)                                                                                         \
    CALL(cuGraphAddKernelNode, 12000)                                                                                  \
    CALL(cuGraphInstantiateWithFlags, 11040)                                                                           \
    CALL(cuGraphInstantiateWithParams, 12000)                                                                          \
    CALL(cuGraphAddChildGraphNode, 10000)                                                                              \
    CALL(cuGraphClone, 10000)                                                                                          \
    CALL(cuGraphGetNodes, 10000)                                                                                       \
    CALL(cuGraphNodeGetType, 10000)                                                                                    \
    CALL(cuGraphKernelNodeGetParams, 12000)                                                                            \
    CALL(cuGraphChildGraphNodeGetGraph, 10000)                                                                         \
    CALL(cuGraphExecUpdate, 12000)                                                                                     \
    CALL(cuGraphExecKernelNodeSetParams, 12000)                                                                        \
    CALL(cuGraphDestroy, 10000)                                                                                        \
    CALL(cuGraphExecDestroy, 10000)                                                                                    \
    CALL(cuGraphLaunch, 10000)

/* An older form, which cuda.h no longer declares. */
CUresult cuStreamGetCaptureInfo_v2(CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id, CUgraph *graph,
                                   const CUgraphNode **dependencies, size_t *count);

/* The name under which a function of cuda.h is exported, such as "cuMemAlloc_v2" for cuMemAlloc. */
#define EXPORTED_NAME(function) #function

/* Gives a function a second name, as for its per-thread-stream form. */
#define ALSO_NAMED(function, other) extern __typeof__(function)(other) __attribute__((alias(EXPORTED_NAME(function))))

/* What cuGetExportTable hands to the runtimes whose loads cannot be seen. It is the simulator's own, not NVIDIA's. */
typedef struct {
    CUresult (*load)(CUmodule *module, const void *wrapper);
    CUresult (*unload)(CUmodule module);
} InvisibleLoader;

#define INVISIBLE_LOADER_ID "simulated loader"

#endif
