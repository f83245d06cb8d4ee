/* A hook for each row of functions.def. Every API's result is an int. */
#pragma once

#include <cuda.h>
#include <cuda_runtime_api.h>
#include <cudnn.h>

typedef struct {
    char bytes[128];
} NcclUniqueId;

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define HAND(api, name, since, role)
#define NOTE(api, name, since, role, parameters, ...) int hook_##name parameters;
#include "shim/interpose/functions.def"
/* NOLINTEND(bugprone-macro-parentheses) */

/* error_text.c */
const char *hook_cudaGetErrorString(int result);
const char *hook_cudaGetErrorName(int result);
int hook_cuGetErrorString(int result, const char **out);
int hook_cuGetErrorName(int result, const char **out);
const char *hook_cudnnGetErrorString(int result);
const char *hook_ncclGetErrorString(int result);
const char *hook_cublasGetStatusString(int result);
const char *hook_cublasGetStatusName(int result);

/* libraries.c */
int hook_cudnnCreate(cudnnHandle_t *out);
size_t hook_cudnnGetVersion(void);
int hook_cudnnGetProperty(libraryPropertyType property, int *out);
void hook_cudnnGetLastErrorString(char *out, size_t size);

/* nccl.c */
int hook_ncclCommGetAsyncError(void *communicator, int *out);
int hook_ncclGetVersion(int *out);
int hook_ncclCommInitAll(void **out, int count, const int *devices);
int hook_ncclCommInitRank(void **out, int count, NcclUniqueId id, int rank);
int hook_ncclCommInitRankConfig(void **out, int count, NcclUniqueId id, int rank, void *config);
int hook_ncclCommInitRankScalable(void **out, int count, int rank, int id_count, NcclUniqueId *ids, void *config);
int hook_ncclCommSplit(void *parent, int colour, int key, void **out, void *config);
int hook_ncclCommDestroy(void *communicator);
int hook_ncclCommAbort(void *communicator);
int hook_ncclGroupEnd(void);

/* contexts.c */
int hook_cuGetProcAddress(const char *name, void **out, int version, cuuint64_t flags);
int hook_cuGetProcAddress_v2(const char *name, void **out, int version, cuuint64_t flags, void *status);
int hook_cuDriverGetVersion(int *out);
int hook_cuInit(unsigned flags);
int hook_cuDevicePrimaryCtxRetain(CUcontext *out, CUdevice device);
int hook_cuCtxCreate_v2(CUcontext *out, unsigned flags, CUdevice device);
int hook_cuCtxCreate_v3(CUcontext *out, void *affinities, int count, unsigned flags, CUdevice device);
int hook_cuCtxCreate_v4(CUcontext *out, void *parameters, unsigned flags, CUdevice device);

/* captures.c */
int hook_cuStreamEndCapture(CUstream stream, CUgraph *out);

/* links.c */
int hook_cuLinkAddData_v2(CUlinkState link, CUjitInputType type, void *data, size_t size, const char *name,
                          unsigned count, CUjit_option *options, void **values);
int hook_cuLinkAddFile_v2(CUlinkState link, CUjitInputType type, const char *path, unsigned count,
                          CUjit_option *options, void **values);

/* modules.c */
int hook_cuModuleLoad(CUmodule *out, const char *path);
int hook_cuModuleLoadData(CUmodule *out, const void *image);
int hook_cuModuleLoadFatBinary(CUmodule *out, const void *image);
int hook_cuModuleLoadDataEx(CUmodule *out, const void *image, unsigned count, CUjit_option *options, void **values);
int hook_cuLibraryLoadData(CUlibrary *out, const void *image, CUjit_option *jit_options, void **jit_values,
                           unsigned jit_count, CUlibraryOption *options, void **values, unsigned count);
int hook_cuLibraryLoadFromFile(CUlibrary *out, const char *path, CUjit_option *jit_options, void **jit_values,
                               unsigned jit_count, CUlibraryOption *options, void **values, unsigned count);
int hook_cuModuleUnload(CUmodule module);
int hook_cuLibraryUnload(CUlibrary library);
int hook_cuFuncGetAttribute(int *out, CUfunction_attribute attribute, CUfunction function);
int hook_cuKernelGetAttribute(int *out, CUfunction_attribute attribute, CUkernel kernel, CUdevice device);
