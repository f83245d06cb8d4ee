/* Allocation and copying. */
#include "runtime.h"

cudaError_t cudaMalloc(void **memory, size_t size) {
    *memory = NULL;
    return AFTER(enter_context(), size ? driver.cuMemAlloc((CUdeviceptr *)memory, size) : CUDA_SUCCESS);
}

cudaError_t cudaMallocAsync(void **memory, size_t size, cudaStream_t stream) {
    return AFTER(enter_context(), driver.cuMemAllocAsync((CUdeviceptr *)memory, size, stream));
}
ALSO_NAMED(cudaMallocAsync, cudaMallocAsync_ptsz);

cudaError_t cudaMallocManaged(void **memory, size_t size, unsigned flags) {
    return AFTER(enter_context(), driver.cuMemAllocManaged((CUdeviceptr *)memory, size, flags));
}

cudaError_t cudaMallocPitch(void **memory, size_t *pitch, size_t width, size_t height) {
    return AFTER(enter_context(), driver.cuMemAllocPitch((CUdeviceptr *)memory, pitch, width, height, sizeof(int)));
}

cudaError_t cudaFree(void *memory) {
    return AFTER(enter_context(), memory ? driver.cuMemFree((CUdeviceptr)memory) : CUDA_SUCCESS);
}

cudaError_t cudaHostRegister(void *memory, size_t size, unsigned flags) {
    return AFTER(enter_context(), driver.cuMemHostRegister(memory, size, flags));
}

cudaError_t cudaMemGetInfo(size_t *available, size_t *total) {
    return AFTER(enter_context(), driver.cuMemGetInfo(available, total));
}

cudaError_t cudaMemcpy(void *to, const void *from, size_t size, enum cudaMemcpyKind kind) {
    return AFTER(enter_context(), kind == cudaMemcpyDeviceToHost ? driver.cuMemcpyDtoH(to, (CUdeviceptr)from, size)
                                                                 : driver.cuMemcpyHtoD((CUdeviceptr)to, from, size));
}
ALSO_NAMED(cudaMemcpy, cudaMemcpy_ptds);

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t size, enum cudaMemcpyKind kind, cudaStream_t stream) {
    return AFTER(enter_context(), kind == cudaMemcpyDeviceToHost
                                      ? driver.cuMemcpyDtoHAsync(to, (CUdeviceptr)from, size, stream)
                                      : driver.cuMemcpyAsync((CUdeviceptr)to, (CUdeviceptr)from, size, stream));
}
ALSO_NAMED(cudaMemcpyAsync, cudaMemcpyAsync_ptsz);

cudaError_t cudaMemsetAsync(void *memory, int value, size_t size, cudaStream_t stream) {
    return AFTER(enter_context(), driver.cuMemsetD8Async((CUdeviceptr)memory, (unsigned char)value, size, stream));
}
ALSO_NAMED(cudaMemsetAsync, cudaMemsetAsync_ptsz);

cudaError_t cudaGetSymbolAddress(void **address, const void *symbol) {
    return remember(find_variable(symbol, (CUdeviceptr *)address));
}

cudaError_t cudaMemcpyToSymbol(const void *symbol, const void *from, size_t size, size_t offset,
                               enum cudaMemcpyKind kind) {
    CUdeviceptr address = 0;
    return AFTER(find_variable(symbol, &address), cudaMemcpy((void *)(address + offset), from, size, kind));
}

cudaError_t cudaMemcpyFromSymbol(void *to, const void *symbol, size_t size, size_t offset, enum cudaMemcpyKind kind) {
    CUdeviceptr address = 0;
    return AFTER(find_variable(symbol, &address), cudaMemcpy(to, (void *)(address + offset), size, kind));
}
