/* usage: load_module CALL FILE [KERNEL [other-thread]]
 * Loads FILE with the driver call named CALL, and runs its saxpy kernel. */
#include "steps.h"

#include <cuda.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum {
    ITEMS = 256
};

static void check(CUresult result, const char *call) {
    if (result != CUDA_SUCCESS) {
        report_failure(call, (int)result);
        exit(1);
    }
}
#define CHECK(call) check(call, #call)

/* Ends the contents with a zero byte, as PTX needs. They are never freed, since a lazy load reads them later. */
static const void *contents_of(const char *path) {
    static char *contents;
    struct stat status;
    FILE *file = fopen(path, "rb");
    if (!file || fstat(fileno(file), &status) != 0 || !(contents = calloc(status.st_size + 1, 1)) ||
        fread(contents, 1, status.st_size, file) != (size_t)status.st_size) {
        perror(path);
        exit(2);
    }
    fclose(file);
    return contents;
}

/* Only a real driver has a linker. */
#pragma weak cuLinkCreate_v2
#pragma weak cuLinkAddData_v2
#pragma weak cuLinkAddFile_v2
#pragma weak cuLinkComplete

static const void *linked(const char *call, const char *path) {
    CUlinkState link = NULL;
    void *cubin = NULL;
    CHECK(cuLinkCreate(0, NULL, NULL, &link));
    if (strcmp(call, "cuLinkAddFile") == 0) {
        CHECK(cuLinkAddFile(link, CU_JIT_INPUT_PTX, path, 0, NULL, NULL));
    } else {
        const char *ptx = contents_of(path);
        CHECK(cuLinkAddData(link, CU_JIT_INPUT_PTX, (void *)ptx, strlen(ptx) + 1, "saxpy", 0, NULL, NULL));
    }
    CHECK(cuLinkComplete(link, &cubin, &(size_t){0}));
    return cubin;
}

static CUmodule load_module(const char *call, const char *path) {
    CUmodule module = NULL;
    if (strcmp(call, "cuModuleLoad") == 0) {
        CHECK(cuModuleLoad(&module, path));
    } else if (strstr(call, "Link")) {
        CHECK(cuModuleLoadData(&module, linked(call, path)));
    } else if (strcmp(call, "cuModuleLoadData") == 0) {
        CHECK(cuModuleLoadData(&module, contents_of(path)));
    } else if (strcmp(call, "cuModuleLoadFatBinary") == 0) {
        CHECK(cuModuleLoadFatBinary(&module, contents_of(path)));
    } else {
        char log[4096] = "";
        CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
        void *values[] = {log, (void *)sizeof log};
        CUresult result = cuModuleLoadDataEx(&module, contents_of(path), 2, options, values);
        printf("the compiler's log is %s\n", log[0] ? "filled" : "empty");
        check(result, "cuModuleLoadDataEx");
    }
    return module;
}

static CUlibrary load_library(const char *call, const char *path) {
    CUlibrary library = NULL;
    if (strcmp(call, "cuLibraryLoadFromFile") == 0) {
        CHECK(cuLibraryLoadFromFile(&library, path, NULL, NULL, 0, NULL, NULL, 0));
    } else {
        CHECK(cuLibraryLoadData(&library, contents_of(path), NULL, NULL, 0, NULL, NULL, 0));
    }
    return library;
}

typedef struct {
    CUfunction function;
    CUdeviceptr items;
} Launch;

static void *launch_saxpy(void *argument) {
    Launch *launch = argument;
    int a = 2;
    void *parameters[] = {&a, &launch->items, &launch->items};
    CHECK(cuLaunchKernel(launch->function, 1, 1, 1, ITEMS, 1, 1, 0, NULL, parameters, NULL));
    return NULL;
}

static void run_saxpy(CUfunction function, int from_other_thread) {
    int numbers[ITEMS];
    for (int i = 0; i < ITEMS; i++) {
        numbers[i] = i;
    }
    Launch launch = {.function = function};
    CHECK(cuMemAlloc(&launch.items, sizeof numbers));
    CHECK(cuMemcpyHtoD(launch.items, numbers, sizeof numbers));
    if (from_other_thread) {
        pthread_t thread;
        pthread_create(&thread, NULL, launch_saxpy, &launch);
        pthread_join(thread, NULL);
    } else {
        launch_saxpy(&launch);
    }
    CHECK(cuCtxSynchronize());
    CHECK(cuMemcpyDtoH(numbers, launch.items, sizeof numbers));
    long long sum = 0;
    for (int i = 0; i < ITEMS; i++) {
        sum += numbers[i];
    }
    report_checksum("saxpy", sum, 3 * ITEMS * (ITEMS - 1) / 2);
}

int main(int argc, char **argv) {
    if (argc < 3) {
        fputs("usage: load_module CALL FILE [KERNEL [other-thread]]\n", stderr);
        return 2;
    }
    const char *name = argc > 3 ? argv[3] : "_Z5saxpyiPKiPi";
    CUdevice device = 0;
    CUcontext context = NULL;
    CHECK(cuInit(0));
    CHECK(cuDeviceGet(&device, 0));
    CHECK(cuDevicePrimaryCtxRetain(&context, device));
    CHECK(cuCtxSetCurrent(context));

    if (strstr(argv[1], "Library")) {
        CUlibrary library = load_library(argv[1], argv[2]);
        CUkernel kernel = NULL;
        CHECK(cuLibraryGetKernel(&kernel, library, name));
        run_saxpy((CUfunction)kernel, argc > 4);
        CHECK(cuLibraryUnload(library));
    } else {
        CUmodule module = load_module(argv[1], argv[2]);
        CUfunction function = NULL;
        CHECK(cuModuleGetFunction(&function, module, name));
        run_saxpy(function, argc > 4);
        CHECK(cuModuleUnload(module));
    }
    return 0;
}
