/* usage: steps NAME=VALUE...
 * Makes one driver call for each argument and prints its result. Ends with status 1 if the last one failed. */
#undef NDEBUG
#include <assert.h>
#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static CUmodule module;
static CUfunction function;

static CUresult use_device(int ordinal) {
    CUcontext context = NULL;
    cuDevicePrimaryCtxRetain(&context, ordinal);
    return cuCtxSetCurrent(context);
}

static CUresult load_library(const char *path) {
    CUlibrary library = NULL;
    CUkernel kernel = NULL;
    int target = 0;
    cuLibraryLoadFromFile(&library, path, NULL, NULL, 0, NULL, NULL, 0);
    CUresult result = cuLibraryGetKernel(&kernel, library, "work");
    if (!result && !cuKernelGetFunction(&function, kernel)) {
        cuFuncGetAttribute(&target, CU_FUNC_ATTRIBUTE_PTX_VERSION, function);
        printf("target %d\n", target);
    }
    return result;
}

static CUresult allocate(long mebibytes, int then_free) {
    CUdeviceptr memory = 0;
    CUresult result = cuMemAlloc(&memory, (size_t)mebibytes << 20);
    return result || !then_free ? result : cuMemFree(memory);
}

static CUresult step(const char *name, const char *value, CUresult last) {
    long number = strtol(value, NULL, 10);
    const char *text = NULL;
    if (strcmp(name, "device") == 0) {
        return use_device((int)number);
    }
    if (strcmp(name, "module") == 0) {
        return cuModuleLoad(&module, value);
    }
    if (strcmp(name, "library") == 0) {
        return load_library(value);
    }
    if (strcmp(name, "function") == 0) {
        return cuModuleGetFunction(&function, module, value);
    }
    if (strcmp(name, "threads") == 0 || strcmp(name, "shared") == 0) {
        return cuLaunchKernel(function, 1, 1, 1, *name == 't' ? number : 1, 1, 1, *name == 't' ? 0 : number, NULL, NULL,
                              NULL);
    }
    if (strcmp(name, "allocate") == 0 || strcmp(name, "borrow") == 0) {
        return allocate(number, *name == 'b');
    }
    assert(strcmp(name, "assert") != 0 || last == CUDA_SUCCESS);
    return cuGetErrorString(last, &text);
}

int main(int argc, char **argv) {
    CUresult result = cuInit(0) ? CUDA_ERROR_NOT_INITIALIZED : use_device(0);
    for (int i = 1; i < argc; i++) {
        const char *name = strsep(&argv[i], "=");
        result = step(name, argv[i] ? argv[i] : "", result);
        printf("%s: %d\n", name, result);
    }
    return result != CUDA_SUCCESS;
}
