/* A driver that does nothing, so that only the shim's cost is left. Unread arguments need no declaration. */
#include <stdio.h>

int cuFuncGetName(const char **name, void *kernel);
int cuLaunchKernel(void);
int cuStreamSynchronize(void);
int cuMemAlloc_v2(unsigned long *out);
int cuMemFree_v2(void);
int cublasGemmEx(void);

int cuFuncGetName(const char **name, void *kernel) {
    static __thread char text[256];
    snprintf(text, sizeof text, "%200p", kernel);
    *name = text;
    return 0;
}

int cuLaunchKernel(void) {
    return 0;
}

int cuStreamSynchronize(void) {
    return 0;
}

int cuMemAlloc_v2(unsigned long *out) {
    static __thread unsigned long next;
    next = (next ? next : (unsigned long)&next << 16) + 512;
    *out = next;
    return 0;
}

int cuMemFree_v2(void) {
    return 0;
}

/* Built again as libcublas, it stands for that. */
int cublasGemmEx(void) {
    return 0;
}
