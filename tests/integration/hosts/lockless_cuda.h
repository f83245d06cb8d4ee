/* A runtime and a driver in one file, which never wait and never allocate. So any hang is the shim's.
 * The driver is for CUDA 12.4 and has one sm_90 GPU. */
#pragma once

#include <stddef.h>

/* Called whenever the driver is asked for its version, which the shim does in the middle of a diagnosis. */
extern void (*when_asked)(void);

int cuDriverGetVersion(int *out);
int cuDeviceGetCount(int *out);
int cuDeviceGetAttribute(int *out, int attribute);
int cuModuleLoadData(void **out, const void *image);
int cuModuleGetFunction(void **out, void *module, const char *name);
int cuModuleUnload(void *module);

/* Fails with the number in the size's last three digits. */
int cudaMalloc(void **out, size_t size);
