// What the steps that use the CUDA runtime share.
#ifndef SCENARIO_RUNTIME_CUH
#define SCENARIO_RUNTIME_CUH

#include "steps.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    ITEMS = 256
};

// Ends the program as most do. The last error is printed so that a shim which changed it would change the output.
static inline void check(cudaError_t result, const char *call) {
    if (result != cudaSuccess) {
        report_failure(call, result);
        printf("%s; last error %d\n", cudaGetErrorString(result), cudaPeekAtLastError());
        exit(1);
    }
}
#define CHECK(call) check(call, #call)

// Returns device memory that holds 0, 1, 2 and so on. finish() frees it.
static inline int *counting_numbers() {
    int numbers[ITEMS];
    for (int i = 0; i < ITEMS; i++) {
        numbers[i] = i;
    }
    int *items = NULL;
    CHECK(cudaMalloc(&items, sizeof numbers));
    CHECK(cudaMemcpy(items, numbers, sizeof numbers, cudaMemcpyHostToDevice));
    return items;
}

// Checks the launch just made, which should have turned each i into factor * i + offset.
static inline void finish(const char *name, int *items, int factor, int offset) {
    CHECK(cudaGetLastError());
    CHECK(cudaDeviceSynchronize());
    int numbers[ITEMS];
    CHECK(cudaMemcpy(numbers, items, sizeof numbers, cudaMemcpyDeviceToHost));
    CHECK(cudaFree(items));
    long long from_gpu = 0;
    long long from_host = 0;
    for (int i = 0; i < ITEMS; i++) {
        from_gpu = (from_gpu * 31 + numbers[i]) % 1000000007;
        from_host = (from_host * 31 + factor * i + offset) % 1000000007;
    }
    report_checksum(name, from_gpu, from_host);
}

#endif
