// usage: launches [COPY COPY]
// Times empty-kernel launches. Given two copies of libcudart.so.13, it keeps the shim out of the first, so that bare
// and hooked batches take turns in one process and one context. Without them it makes one plain measurement.
#include "paired.h"

#include <cuda.h>
#include <cupti.h>
#include <dlfcn.h>
#include <stdlib.h>

enum {
    LAUNCHES = 250,
    ROUNDS = 1500
};

typedef __typeof__(cudaLaunchKernelExC) Launch;

__global__ void empty() {
}

static double time_of_one(Launch *launch, const void *kernel) {
    cudaLaunchConfig_t configuration = {1, 1};
    double start = nanoseconds();
    for (int i = 0; i < LAUNCHES; i++) {
        if (launch(&configuration, kernel, NULL)) {
            fputs("launches: a launch failed\n", stderr);
            exit(2);
        }
    }
    cudaDeviceSynchronize();
    return (nanoseconds() - start) / LAUNCHES;
}

static void ignore(void *, CUpti_CallbackDomain, CUpti_CallbackId, const void *) {
}

int main(int argc, char **argv) {
    cudaKernel_t kernel;
    cudaFree(NULL);
    cudaGetKernel(&kernel, empty);
    time_of_one(cudaLaunchKernelExC, kernel);
    if (argc < 3) {
        printf("%.0f ns a launch\n", time_of_one(cudaLaunchKernelExC, kernel));
        return 0;
    }
    // With RTLD_DEEPBIND a copy finds glibc's dlsym and not the shim's, so it gets the driver's own functions.
    void *without = dlopen(argv[1], RTLD_NOW | RTLD_DEEPBIND);
    Launch *bare = (Launch *)dlvsym(without, "cudaLaunchKernelExC", "libcudart.so.13");
    Launch *hooked = (Launch *)dlsym(dlopen(argv[2], RTLD_NOW), "cudaLaunchKernelExC");
    time_of_one(bare, kernel);
    time_of_one(hooked, kernel);
    Pairs shim = {}, callback = {};
    for (int round = 0; round < ROUNDS; round++) {
        double before = time_of_one(bare, kernel);
        double twice = time_of_one(hooked, kernel) + time_of_one(hooked, kernel);
        pairs_add(&shim, (before + time_of_one(bare, kernel)) / 2, twice / 2);
    }
    CUpti_SubscriberHandle subscriber;
    if (cuptiSubscribe(&subscriber, ignore, NULL) != CUPTI_SUCCESS) {
        return 2;
    }
    for (int round = 0; round < ROUNDS; round++) {
        double before = time_of_one(bare, kernel);
        cuptiEnableDomain(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API);
        double called_back = time_of_one(bare, kernel);
        cuptiEnableDomain(0, subscriber, CUPTI_CB_DOMAIN_DRIVER_API);
        pairs_add(&callback, before, called_back);
    }
    pairs_print(&shim, "launch, through the second copy", "ns");
    pairs_print(&callback, "launch, with a CUPTI callback", "ns");
}
