// Device variables, which the runtime looks up by name in whichever image was loaded.
#include "runtime.cuh"

__constant__ int factor;
__device__ int offset = 7;
__device__ int threads_run;

__global__ void apply_variables(int *items) {
    items[threadIdx.x] = factor * items[threadIdx.x] + offset;
    atomicAdd(&threads_run, 1);
}

STEP(variables) {
    int *items = counting_numbers();
    int value = 11;
    CHECK(cudaMemcpyToSymbol(factor, &value, sizeof value));
    apply_variables<<<1, ITEMS>>>(items);
    finish("variables", items, 11, 7);
    CHECK(cudaMemcpyFromSymbol(&value, threads_run, sizeof value));
    report_checksum("threads", value, ITEMS);
}

STEP(symbol_address) {
    void *address = NULL;
    CHECK(cudaGetSymbolAddress(&address, offset));
}
