/* usage: finding LIBRARY ADDRESS
 * Times a failed look-up in the fatbin whose wrapper is at that hexadecimal address of the library. */
#include "paired.h"

#include <cuda.h>
#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>
#include <sys/resource.h>

static long megabytes_read(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_inblock * 512 / 1000000;
}

int main(int argc, char **argv) {
    const struct link_map *library = argc == 3 ? dlopen(argv[1], RTLD_LAZY) : NULL;
    CUcontext context = NULL;
    CUlibrary code = NULL;
    CUkernel kernel = NULL;
    if (!library || cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context) ||
        cuLibraryLoadData(&code, (void *)(library->l_addr + strtoul(argv[2], NULL, 16)), NULL, NULL, 0, NULL, NULL,
                          0)) {
        fprintf(stderr, "finding: %s\n", library ? "the driver did not take its fatbin" : dlerror());
        return 2;
    }
    long before = megabytes_read();
    double start = nanoseconds();
    CUresult result = cuLibraryGetKernel(&kernel, code, "any");
    printf("%3.0f ms and %ld MB read for error %d\n", (nanoseconds() - start) / 1e6, megabytes_read() - before, result);
    return 0;
}
