/* The functions that our exports stand in front of: the C library's, or another preloaded library's. */
#pragma once

#include <dlfcn.h>
#include <stdbool.h>

#define LIBC_FUNCTIONS(X)                                                                                              \
    X(dlopen, "dlopen")                                                                                                \
    X(dlsym, "dlsym")                                                                                                  \
    X(dlerror, "dlerror")                                                                                              \
    X(dladdr, "dladdr")                                                                                                \
    X(dladdr1, "dladdr1")                                                                                              \
    X(finalize, "__cxa_finalize")                                                                                      \
    X(abort, "abort")                                                                                                  \
    X(assert_fail, "__assert_fail")                                                                                    \
    X(exit_now, "_exit")

typedef struct {
    void *(*dlopen)(const char *name, int flags);
    void *(*dlsym)(void *handle, const char *name);
    char *(*dlerror)(void);
    int (*dladdr)(const void *address, Dl_info *info);
    int (*dladdr1)(const void *address, Dl_info *info, void **extra, int flags);
    void (*finalize)(void *file_handle);
    void (*abort)(void);
    void (*assert_fail)(const char *assertion, const char *file, unsigned line, const char *function);
    void (*exit_now)(int status);
    void *(*libcs_dlsym)(void *handle, const char *name); /* past any other preloaded library */
    bool is_musl;                                         /* the shim then only forwards */
} NextFunctions;

/* Safe before the C library has started, and from inside an allocator. */
const NextFunctions *next_functions(void);

typedef void *FunctionFinder(const char *name);

/* Only while no hook can be running. */
void next_functions_replace(FunctionFinder *finder);
