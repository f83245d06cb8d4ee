/* Talking to cudawhy from the program that it watches. There is nothing to link but -ldl (before glibc 2.34), and every
 * function is harmless when libcudawhy.so is not preloaded. All may be called from any thread. */
#ifndef CUDAWHY_CUDAWHY_H
#define CUDAWHY_CUDAWHY_H

#include <dlfcn.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>

/* Stores the shim's function of that name in `function`, or NULL. Like any dlsym, it clears dlerror. */
static inline void cudawhy_look_up(const char *name, void *function) {
    void *address = dlsym(NULL /* RTLD_DEFAULT, which needs _GNU_SOURCE */, name);
    dlerror();
    memcpy(function, &address, sizeof address);
}

/* Declares the versions that the program was compiled against, in the syntax of CUDAWHY_EXPECT, which overrides it:
 * "cudnn=8.9.7,nccl=2.18". Call it before the first use of those libraries.
 * Returns 1 if they were taken, 0 if cudawhy is absent, and -1 if the text is not understood. */
static inline int cudawhy_expect(const char *versions) {
    int (*expect)(const char *);
    cudawhy_look_up("cudawhy_shim_expect", &expect);
    return expect ? expect(versions) : 0;
}

/* cudawhy_expect for those of cuda_runtime.h, cudnn.h and nccl.h that were included before this header. */
static inline int cudawhy_expect_headers(void) {
    char versions[96] = "";
#ifdef CUDART_VERSION
    snprintf(versions + strlen(versions), sizeof versions / 3, "cuda=%d,", CUDART_VERSION);
#endif
#ifdef CUDNN_MAJOR
    snprintf(versions + strlen(versions), sizeof versions / 3, "cudnn=%d.%d.%d,", CUDNN_MAJOR, CUDNN_MINOR,
             CUDNN_PATCHLEVEL);
#endif
#ifdef NCCL_MAJOR
    snprintf(versions + strlen(versions), sizeof versions / 3, "nccl=%d.%d.%d,", NCCL_MAJOR, NCCL_MINOR, NCCL_PATCH);
#endif
    return cudawhy_expect(versions);
}

/* Copies the newest error or warning of this process into `buffer`, as it was logged: text, or a line of JSON.
 * Like snprintf, it cuts the copy to fit and returns the whole length. That is 0 if there is none, or cudawhy is
 * absent. */
static inline size_t cudawhy_last_finding(char *buffer, size_t size) {
    size_t (*last_finding)(char *, size_t);
    cudawhy_look_up("cudawhy_shim_last_finding", &last_finding);
    if (size > 0) {
        buffer[0] = '\0';
    }
    return last_finding ? last_finding(buffer, size) : 0;
}

#endif
