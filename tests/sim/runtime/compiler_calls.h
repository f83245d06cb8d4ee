/* The runtime's functions that only code written by nvcc calls. Its public header does not declare them. */
#ifndef SIM_COMPILER_CALLS_H
#define SIM_COMPILER_CALLS_H

#include <cuda_runtime_api.h>

void **__cudaRegisterFatBinary(void *wrapper);
void __cudaRegisterFatBinaryEnd(void **handle);
void __cudaUnregisterFatBinary(void **handle);
/* nvcc passes further arguments to these two, which the simulator has no use for. */
void __cudaRegisterFunction(void **handle, const char *host_address, const char *device_address, const char *name);
void __cudaRegisterVar(void **handle, const char *host_address, const char *device_address, const char *name);

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared, cudaStream_t stream);
cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared, cudaStream_t *stream);
cudaError_t __cudaGetKernel(cudaKernel_t *kernel, const void *host_address);

#endif
