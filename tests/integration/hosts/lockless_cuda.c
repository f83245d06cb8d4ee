/* A runtime and a driver in one file, which never wait and never allocate. So any hang is the shim's.
 * The driver is for CUDA 12.4 and has one sm_90 GPU. */
#include <stddef.h>
#include <stdint.h>

enum {
    MAJOR_ATTRIBUTE = 75
};

/* Called whenever the driver is asked for its version, which the shim does in the middle of a diagnosis. */
void (*when_asked)(void);

int cuDriverGetVersion(int *out) {
    if (when_asked) {
        when_asked();
    }
    *out = 12040;
    return 0;
}

int cuDeviceGetCount(int *out) {
    *out = 1;
    return 0;
}

int cuDeviceGetAttribute(int *out, int attribute) {
    *out = attribute == MAJOR_ATTRIBUTE ? 9 : 0;
    return 0;
}

int cuModuleLoadData(void **out) {
    static _Atomic uintptr_t last = 1;
    *out = (void *)(last++ % 64 * 4096 + 4096);
    return 0;
}

int cuModuleGetFunction(void **out, char *module, const char *name) {
    *out = module + name[0];
    return 0;
}

int cuModuleUnload(void) {
    return 0;
}

/* Fails with the number in the size's last three digits. */
int cudaMalloc(void **out, size_t size) {
    (void)out;
    return (int)(size % 1000);
}
