/* Stands in for the runtime as TensorFlow's stubs do: exports its names, and opens RUNTIME_SONAME at first use. */
#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#ifndef RUNTIME_SONAME
#define RUNTIME_SONAME "libcudart.so.10.1"
#endif

static void *real(const char *name) {
    static void *runtime;
    if (!runtime) {
        runtime = dlopen(RUNTIME_SONAME, RTLD_NOW);
    }
    void *function = runtime ? dlsym(runtime, name) : NULL;
    if (!function) {
        fprintf(stderr, "%s\n", dlerror());
        exit(2);
    }
    return function;
}

#define STUB(type, name, parameters, ...)                                                                              \
    __attribute__((visibility("default"))) type name parameters;                                                       \
    type name parameters {                                                                                             \
        return ((__typeof__(name) *)real(#name))(__VA_ARGS__);                                                         \
    }

/* NOLINTBEGIN(readability-redundant-declaration): the header declares only some of these. */
STUB(cudaError_t, cudaMalloc, (void **memory, size_t size), memory, size)
STUB(cudaError_t, cudaFree, (void *memory), memory)
STUB(cudaError_t, cudaMemcpy, (void *to, const void *from, size_t size, enum cudaMemcpyKind kind), to, from, size, kind)
STUB(cudaError_t, cudaDeviceSynchronize, (void))
STUB(cudaError_t, cudaGetLastError, (void))
STUB(cudaError_t, cudaPeekAtLastError, (void))
STUB(const char *, cudaGetErrorString, (cudaError_t error), error)
STUB(cudaError_t, cudaLaunchKernel,
     (const void *kernel, dim3 grid, dim3 block, void **parameters, size_t shared, cudaStream_t stream), kernel, grid,
     block, parameters, shared, stream)
STUB(unsigned, __cudaPushCallConfiguration, (dim3 grid, dim3 block, size_t shared, void *stream), grid, block, shared,
     stream)
STUB(cudaError_t, __cudaPopCallConfiguration, (dim3 * grid, dim3 *block, size_t *shared, void *stream), grid, block,
     shared, stream)
STUB(void **, __cudaRegisterFatBinary, (void *wrapper), wrapper)
STUB(void, __cudaRegisterFatBinaryEnd, (void **handle), handle)
STUB(void, __cudaUnregisterFatBinary, (void **handle), handle)
STUB(void, __cudaRegisterFunction,
     (void **handle, const char *host, char *device, const char *name, int limit, void *thread, void *block,
      void *block_size, void *grid_size, int *warp),
     handle, host, device, name, limit, thread, block, block_size, grid_size, warp)
/* NOLINTEND(readability-redundant-declaration) */
