#include "lockless_cuda.h"

#include <stdint.h>

enum {
    MAJOR_ATTRIBUTE = 75
};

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

int cuModuleLoadData(void **out, const void *image) {
    (void)image;
    static _Atomic uintptr_t last = 1;
    *out = (void *)(last++ % 64 * 4096 + 4096);
    return 0;
}

int cuModuleGetFunction(void **out, void *module, const char *name) {
    *out = (char *)module + name[0];
    return 0;
}

int cuModuleUnload(void *module) {
    (void)module;
    return 0;
}

int cudaMalloc(void **out, size_t size) {
    (void)out;
    return (int)(size % 1000);
}
